// Package secrets keeps a cluster's Secrets. Their content is made once and read back, and is never recorded elsewhere.
package secrets

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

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
	// Hosts are the names that a certificate of the user's needs, besides the primary's.
	Hosts []string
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
	err = fill(secret.Data)
	maps.DeleteFunc(secret.Data, func(_ string, value []byte) bool { return value == nil })
	if err != nil || equality.Semantic.DeepEqual(before, secret.Data) {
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

// Put makes the certificates and the logins. It keeps every password that exists, and each certificate that needs no renewal.
func (s Store) Put(ctx context.Context, b engine.Blueprint, logins []engine.Login, renewal Renewal) error {
	passwords := map[string]string{}
	t, err := s.putAuthority(ctx, b, func(spare data) (err error) {
		for _, login := range append(logins, engine.Login{Secret: s.Cluster.TLSSecret()}) {
			if err == nil {
				passwords[login.Secret], err = s.password(ctx, login.Secret, spare)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	trusted, err := s.putCertificates(ctx, t, renewal, passwords[s.Cluster.TLSSecret()])
	for _, login := range logins {
		if err != nil {
			break
		}
		_, err = s.put(ctx, login.Secret, func(d data) error {
			maps.Copy(d, login.Data(cmp.Or(string(d[engine.KeyPassword]), passwords[login.Secret]), trusted))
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
func (s Store) Drift(ctx context.Context, b engine.Blueprint, logins []engine.Login) (found string, err error) {
	s.instead = func(name string, drift k8s.Drift) { found = "Secret " + name + " " + string(drift) }
	err = s.Put(ctx, b, logins, Renewal{Swap: true})
	return found, err
}

// Read returns a Secret's content.
func (s Store) Read(ctx context.Context, name string) (map[string][]byte, error) {
	var secret corev1.Secret
	err := s.Kube.Resolve(ctx, s.Cluster.Namespace, k8s.Reference{Object: &secret, Name: name})
	return secret.Data, err
}

// Server is the way into the cluster's own pods. Its Login is left to the caller.
func (s Store) Server(ctx context.Context) (server engine.Server, err error) {
	d, err := s.Read(ctx, s.Cluster.TLSSecret())
	if err == nil {
		server.Cluster, server.Key = s.Cluster, string(d[engine.KeyPassword])
		server.TLS, err = pair(d).Client(d[engine.KeyServerAuthority], s.Cluster.Host(s.Cluster.ReadWrite()))
	}
	return server, err
}

// Keyring has a Store's Server. It reads that again every few seconds, as certificates are renewed, and outlasts the API server.
type Keyring struct {
	Store
	server engine.Server
	readAt time.Time
}

// Own is the Server.
func (k *Keyring) Own(ctx context.Context) (engine.Server, error) {
	if k.server.TLS != nil && time.Since(k.readAt) < 2*time.Second {
		return k.server, nil
	}
	if k.server.TLS != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
	}
	server, err := k.Server(ctx)
	if k.readAt = time.Now(); err == nil {
		k.server = server
	} else if k.server.TLS == nil {
		return server, err
	}
	return k.server, nil
}
