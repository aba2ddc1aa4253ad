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
	if exists {
		return true, s.Kube.Update(ctx, &secret)
	}
	return true, s.Kube.Create(ctx, &secret)
}

func pair(d data) certs.Pair {
	return certs.Pair{Cert: d[corev1.TLSCertKey], Key: d[corev1.TLSPrivateKeyKey]}
}

// Put makes the certificates and the logins. It keeps every key and password that exists.
func (s Store) Put(ctx context.Context, logins []engine.Login) error {
	var authority certs.Pair
	_, err := s.put(ctx, s.Cluster.CASecret(), func(d data) (err error) {
		if authority = pair(d); authority.Key == nil {
			authority, err = certs.NewAuthority("Holdfast " + s.Cluster.Name)
		}
		d[corev1.TLSCertKey], d[corev1.TLSPrivateKeyKey] = authority.Cert, authority.Key
		return err
	})
	if err != nil {
		return err
	}
	_, err = s.put(ctx, s.Cluster.TLSSecret(), func(d data) (err error) {
		leaf := pair(d)
		if !authority.Issued(leaf, s.Cluster.Hosts()) {
			leaf, err = authority.Issue(engine.CertificateUser, s.Cluster.Hosts())
		}
		d[corev1.TLSCertKey], d[corev1.TLSPrivateKeyKey], d[engine.KeyAuthority] = leaf.Cert, leaf.Key, authority.Cert
		return err
	})
	for _, login := range logins {
		if err != nil {
			break
		}
		_, err = s.put(ctx, login.Secret, func(d data) error {
			maps.Copy(d, login.Data(cmp.Or(string(d[engine.KeyPassword]), rand.Text()), authority.Cert))
			return nil
		})
	}
	return err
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
