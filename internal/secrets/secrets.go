// Package secrets keeps a cluster's Secrets. Their content is made once and read back, and is never recorded elsewhere.
package secrets

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/internal/certs"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// Store is one cluster's Secrets.
type Store struct {
	Kube    *k8s.Client
	Cluster names.Cluster
	// Epoch labels the Secrets that are created, so that an undo can tell them from those that were retained.
	Epoch string
	// instead, if set, hears of each Secret that would be written, and none is.
	instead func(name string, drift k8s.Drift)
}

type data = map[string][]byte

// put creates a Secret, or changes the one that is there. Of two that run at once, one fails and is tried again.
func (s Store) put(ctx context.Context, name string, fill func(data) error) (changed bool, err error) {
	var secret corev1.Secret
	exists, err := s.Kube.Find(ctx, s.Cluster.Key(name), &secret)
	if err != nil {
		return false, err
	}
	if !exists {
		secret.ObjectMeta = s.Cluster.Meta(name, labels.Set{names.LabelEpoch: s.Epoch})
	}
	if !s.Cluster.Owns(&secret) {
		return false, fault.Final("Secret %s is not Holdfast's; remove it, or choose another name for the cluster", name)
	}
	before := secret.Data
	secret.Data = data{}
	maps.Copy(secret.Data, before)
	if err := fill(secret.Data); err != nil || equality.Semantic.DeepEqual(before, secret.Data) {
		return false, err
	}
	switch {
	case s.instead != nil && exists:
		s.instead(name, k8s.Edited)
		return false, nil
	case s.instead != nil:
		s.instead(name, k8s.Missing)
		return false, nil
	case exists:
		return true, s.Kube.Update(ctx, &secret)
	}
	return true, s.Kube.Create(ctx, &secret)
}

func pair(d data) certs.Pair {
	return certs.Pair{Cert: d[corev1.TLSCertKey], Key: d[corev1.TLSPrivateKeyKey]}
}

// Put makes the certificates and the logins. It keeps every key and password that exists.
func (s Store) Put(ctx context.Context, logins []engine.Login) error {
	var served corev1.Secret
	if _, err := s.Kube.Find(ctx, s.Cluster.Key(s.Cluster.TLSSecret()), &served); err != nil {
		return err
	}
	var (
		authority certs.Pair
		leaf      = pair(served.Data)
		passwords = make([]string, len(logins))
	)
	_, err := s.put(ctx, s.Cluster.CASecret(), func(d data) (err error) {
		// An authority whose key was deleted serves on with its certificate, which running pods and clients trust.
		if authority = pair(d); authority.Key == nil {
			if authority.Cert = served.Data[engine.KeyAuthority]; !authority.Issued(leaf, s.Cluster.Hosts()) {
				authority, err = certs.NewAuthority("Holdfast " + s.Cluster.Name)
			}
		}
		if d[corev1.TLSCertKey] = authority.Cert; authority.Key != nil {
			d[corev1.TLSPrivateKeyKey] = authority.Key
		}
		for i, login := range logins {
			if err == nil {
				passwords[i], err = s.password(ctx, login.Secret, d)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	issue := func(secret, user string) error {
		_, err := s.put(ctx, secret, func(d data) (err error) {
			leaf := pair(d)
			if !authority.Issued(leaf, s.Cluster.Hosts()) {
				leaf, err = authority.Issue(user, s.Cluster.Hosts())
			}
			d[corev1.TLSCertKey], d[corev1.TLSPrivateKeyKey], d[engine.KeyAuthority] = leaf.Cert, leaf.Key, authority.Cert
			return err
		})
		return err
	}
	err = cmp.Or(issue(s.Cluster.TLSSecret(), engine.CertificateUser), issue(s.Cluster.ServerSecret(), ""))
	for i, login := range logins {
		if err != nil {
			break
		}
		_, err = s.put(ctx, login.Secret, func(d data) error {
			maps.Copy(d, login.Data(cmp.Or(string(d[engine.KeyPassword]), passwords[i]), authority.Cert))
			maps.DeleteFunc(d, func(_ string, value []byte) bool { return value == nil })
			return nil
		})
	}
	return err
}

// password is the one in a login's Secret. It is also kept in spare, so that deleting that Secret locks no client out.
func (s Store) password(ctx context.Context, secret string, spare data) (string, error) {
	var login corev1.Secret
	_, err := s.Kube.Find(ctx, s.Cluster.Key(secret), &login)
	key := secret + "." + engine.KeyPassword
	spare[key] = []byte(cmp.Or(string(login.Data[engine.KeyPassword]), string(spare[key]), rand.Text()))
	return string(spare[key]), err
}

// Drift describes the last Secret that Put would write, which is the one that its user knows. It is empty if there is none.
func (s Store) Drift(ctx context.Context, logins []engine.Login) (found string, err error) {
	s.instead = func(name string, drift k8s.Drift) { found = "Secret " + name + " " + string(drift) }
	err = s.Put(ctx, logins)
	return found, err
}

// Read returns a Secret's content.
func (s Store) Read(ctx context.Context, name string) (map[string][]byte, error) {
	var secret corev1.Secret
	err := s.Kube.Resolve(ctx, s.Cluster.Namespace, k8s.Reference{Object: &secret, Name: name})
	return secret.Data, err
}

// ClientTLS logs in to any of the cluster's pods with the cluster's certificate.
func (s Store) ClientTLS(ctx context.Context) (*tls.Config, error) {
	d, err := s.Read(ctx, s.Cluster.TLSSecret())
	if err != nil {
		return nil, err
	}
	return pair(d).Client(d[engine.KeyAuthority], s.Cluster.Host(s.Cluster.ReadWrite()))
}
