package secrets

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/certs"
	"github.com/holdfast-db/holdfast/internal/engine"
)

// The keys of OldCASecret. They are stored, so they are never renamed.
const (
	// keyOwn has the cluster's own earlier authorities, and keyServers the user's.
	keyOwn     = "own.crt"
	keyServers = "servers.crt"
	// keyVouched leads from the present authority to the earlier ones.
	keyVouched = "vouched.crt"
	keyUntil   = "until"
)

func pair(d data) certs.Pair {
	return certs.Pair{Cert: d[corev1.TLSCertKey], Key: d[corev1.TLSPrivateKeyKey]}
}

// trust is the authorities of a cluster at one moment.
type trust struct {
	engine.Blueprint
	signer    certs.Pair
	next, old data
}

// find reads Secrets that need not exist.
func (s Store) find(ctx context.Context, wanted ...string) ([]data, error) {
	all := make([]data, len(wanted))
	for i, name := range wanted {
		var secret corev1.Secret
		if _, err := s.Kube.Find(ctx, s.Cluster.Key(name), &secret); err != nil {
			return all, err
		}
		if s.Cluster.Owns(&secret) {
			all[i] = secret.Data
		}
	}
	return all, nil
}

func until(old data) time.Time {
	at, _ := time.Parse(time.RFC3339, string(old[keyUntil])) // Without one, the grace period is over.
	return at
}

// putAuthority also drops the earlier ones once their grace period is over.
func (s Store) putAuthority(ctx context.Context, b engine.Blueprint, more func(data) error) (trust, error) {
	found, err := s.find(ctx, s.Cluster.TLSSecret(), s.Cluster.NextCASecret(), s.Cluster.OldCASecret())
	t := trust{Blueprint: b, next: found[1], old: found[2]}
	if err == nil && t.old != nil && !time.Now().Before(until(t.old)) {
		t.old, err = nil, s.remove(ctx, s.Cluster.OldCASecret())
	}
	if err != nil {
		return t, err
	}
	_, err = s.put(ctx, s.Cluster.CASecret(), func(d data) (err error) {
		// An authority whose key was deleted serves on with its certificate, which running pods and clients trust.
		if t.signer = pair(d); t.signer.Key == nil {
			if t.signer.Cert = certs.Bundle(found[0][keySigner]); !t.signer.Issued(pair(found[0]), s.Cluster.Hosts()) {
				t.signer, err = certs.NewAuthority(s.Cluster.Name)
			}
		}
		d[corev1.TLSCertKey], d[corev1.TLSPrivateKeyKey] = t.signer.Cert, t.signer.Key
		return cmp.Or(err, more(d))
	})
	return t, err
}

func (s Store) remove(ctx context.Context, name string) error {
	var secret corev1.Secret
	if _, err := s.Kube.Find(ctx, s.Cluster.Key(name), &secret); err != nil || !s.Cluster.Owns(&secret) {
		return err
	}
	if s.instead != nil {
		s.instead(name, "has had its grace period")
		return nil
	}
	return s.Kube.Remove(ctx, &secret)
}

// MakeNext makes the authority that is to take over, unless there is one. Put then has everyone trust it.
func (s Store) MakeNext(ctx context.Context) error {
	_, err := s.put(ctx, s.Cluster.NextCASecret(), func(d data) error {
		if pair(d).Key != nil {
			return nil
		}
		next, err := certs.NewAuthority(s.Cluster.Name)
		d[corev1.TLSCertKey], d[corev1.TLSPrivateKeyKey] = next.Cert, next.Key
		return err
	})
	return err
}

// Promote puts the next authority, if there is one, in the place of the present one. That vouches for it, and loses its key.
func (s Store) Promote(ctx context.Context, grace time.Duration) error {
	found, err := s.find(ctx, s.Cluster.CASecret(), s.Cluster.NextCASecret())
	present, next := pair(found[0]), pair(found[1])
	if err != nil || next.Key == nil {
		return err
	}
	if !bytes.Equal(present.Cert, next.Cert) {
		err = s.retire(ctx, grace, func(old data) error {
			if old[keyOwn] = certs.Bundle(present.Cert, old[keyOwn]); present.Key == nil {
				return nil
			}
			vouched, err := present.Vouch(next)
			if certs.First(old[keyVouched]).Subject.CommonName != certs.First(next.Cert).Subject.CommonName {
				old[keyVouched] = certs.Bundle(vouched, old[keyVouched])
			}
			return err
		})
	}
	if err == nil {
		_, err = s.put(ctx, s.Cluster.CASecret(), func(d data) error {
			d[corev1.TLSCertKey], d[corev1.TLSPrivateKeyKey] = next.Cert, next.Key
			return nil
		})
	}
	if err != nil {
		return err
	}
	return s.remove(ctx, s.Cluster.NextCASecret())
}

func (s Store) retire(ctx context.Context, grace time.Duration, add func(old data) error) error {
	_, err := s.put(ctx, s.Cluster.OldCASecret(), func(old data) error {
		old[keyUntil] = []byte(time.Now().Add(grace).UTC().Format(time.RFC3339))
		return add(old)
	})
	return err
}

// DropOld ends the grace period.
func (s Store) DropOld(ctx context.Context) error { return s.remove(ctx, s.Cluster.OldCASecret()) }

// Dates are a cluster's certificates'.
type Dates struct {
	// Expiry is the earliest of those that are in use.
	Expiry time.Time
	// Renewal is when Put next has something to do.
	Renewal time.Time
	// Rotation is when the authority is to be replaced.
	Rotation time.Time
}

// Dates reads them. An authority that has lost its key is replaced as soon as it would have to sign.
func (s Store) Dates(ctx context.Context, b engine.Blueprint) (Dates, error) {
	found, err := s.find(ctx, s.Cluster.TLSSecret(), s.Cluster.ServerSecret(), s.Cluster.CASecret(), s.Cluster.OldCASecret())
	own, server, signer := pair(found[0]), pair(found[1]), pair(found[2])
	earliest := func(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
	dates := Dates{
		Expiry:  earliest(certs.First(own.Cert).NotAfter, certs.First(server.Cert).NotAfter, certs.First(signer.Cert).NotAfter),
		Renewal: certs.RenewAt(own.Cert), Rotation: certs.RenewAt(signer.Cert),
	}
	if b.Spec.TLS.SecretName == "" {
		dates.Renewal = earliest(dates.Renewal, certs.RenewAt(server.Cert))
	}
	if signer.Key == nil {
		dates.Rotation = dates.Renewal
	}
	if found[3] != nil {
		dates.Renewal = earliest(dates.Renewal, until(found[3]))
	}
	return dates, err
}
