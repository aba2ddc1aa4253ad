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
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// More keys of TLSSecret and ServerSecret. They are stored, so they are never renamed.
const (
	// keySigner is the authority of the certificate beside it.
	keySigner = "signer.crt"
	// keyRenewal is the Token of the last renewal that was asked for.
	keyRenewal = "renewal"
)

// Renewal says how far Put may go.
type Renewal struct {
	// Swap lets clients see a certificate of another authority. Every pod has to trust that one already, or not run.
	Swap bool
	// Token, if it is new, renews the cluster's own certificates however fresh they are.
	Token string
}

// Theirs reads the user's own certificate and its authority. One that the cluster could not use is a final error.
func (s Store) Theirs(ctx context.Context, b engine.Blueprint) (certs.Pair, []byte, error) {
	secret := &corev1.Secret{}
	keys := []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey, engine.KeyAuthority}
	if err := s.Kube.Resolve(ctx, s.Cluster.Namespace, k8s.Reference{Object: secret, Name: b.Spec.TLS.SecretName, Keys: keys}); err != nil {
		return certs.Pair{}, nil, err
	}
	if err := pair(secret.Data).Check(secret.Data[engine.KeyAuthority], append([]string{b.PrimaryHost()}, s.Hosts...)...); err != nil {
		return certs.Pair{}, nil, fault.Final("the certificate in Secret %s cannot be used: %w", secret.Name, err)
	}
	return pair(secret.Data), certs.Bundle(secret.Data[engine.KeyAuthority]), nil
}

// renew gives a Secret a certificate of the cluster's own, unless it has a good one. An authority without its key can give none.
func (t trust) renew(d data, user string, hosts []string, token string, force bool) (err error) {
	leaf, vouched := pair(d), t.old[keyVouched]
	whole := bytes.Equal(leaf.Cert, certs.Bundle(certs.Leaf(leaf.Cert), vouched))
	serves := t.signer.Issued(leaf, hosts) && cmp.Or(token, string(d[keyRenewal])) == string(d[keyRenewal])
	switch {
	case serves && (t.signer.Key == nil || whole && !force && time.Now().Before(certs.RenewAt(leaf.Cert))):
		return nil
	case t.signer.Key == nil:
		return fault.Final("Secret %s has lost its key; to make another: holdfast rotate %s --ca", t.Cluster.CASecret(), t.Cluster.Name)
	case token != "":
		d[keyRenewal] = []byte(token)
	}
	leaf, err = t.signer.Issue(user, hosts)
	d[corev1.TLSCertKey], d[corev1.TLSPrivateKeyKey], d[keySigner] = slices.Concat(leaf.Cert, vouched), leaf.Key, t.signer.Cert
	return err
}

// putCertificates returns the authorities that a client is to trust. The user's never admits a client: it could sign for any name.
func (s Store) putCertificates(ctx context.Context, t trust, renewal Renewal, key string) (servers []byte, err error) {
	var (
		theirs certs.Pair
		issuer []byte
	)
	if t.Spec.TLS.SecretName != "" { // While it is missing or unusable, the copy serves on.
		if theirs, issuer, err = s.Theirs(ctx, t.Blueprint); err != nil && !fault.IsFinal(err) {
			return nil, err
		}
	}
	unusable, own := err, certs.Bundle(t.signer.Cert, pair(t.next).Cert, t.old[keyOwn])
	_, err = s.put(ctx, s.Cluster.ServerSecret(), func(d data) (err error) {
		had := d[keySigner]
		wasOwn := had == nil || certs.IsOwn(had)
		stays := pair(d).Check(had) == nil && !renewal.Swap
		switch servers = certs.Bundle(own, issuer, had, t.old[keyServers]); {
		case unusable != nil && had == nil:
			return unusable
		case unusable != nil || stays && !bytes.Equal(had, issuer) && (issuer != nil || !wasOwn):
			return nil
		case issuer != nil:
			d[corev1.TLSCertKey], d[corev1.TLSPrivateKeyKey], d[keySigner] = theirs.Cert, theirs.Key, issuer
		default:
			err = t.renew(d, "", t.ServerHosts(), renewal.Token, false)
		}
		if wasOwn || bytes.Equal(had, d[keySigner]) {
			servers = certs.Bundle(own, d[keySigner], t.old[keyServers])
			return err
		}
		return cmp.Or(err, s.retire(ctx, t.Spec.TLS.Grace(), func(old data) error {
			old[keyServers] = certs.Bundle(had, old[keyServers])
			return nil
		}))
	})
	if err != nil {
		return nil, err
	}
	// A pod gets a Secret's files all at once. So a new certificate on the wire shows that it has the new authorities too.
	_, err = s.put(ctx, s.Cluster.TLSSecret(), func(d data) error {
		changed := !bytes.Equal(d[engine.KeyAuthority], own) || !bytes.Equal(d[engine.KeyServerAuthority], servers)
		d[engine.KeyAuthority], d[engine.KeyServerAuthority], d[engine.KeyPassword] = own, servers, []byte(key)
		return t.renew(d, engine.CertificateUser, s.Cluster.Hosts(), renewal.Token, changed)
	})
	return servers, err
}

// Abrupt reports whether the next swap gives clients a certificate that no authority vouches for that they knew before.
func (s Store) Abrupt(ctx context.Context, b engine.Blueprint) (bool, error) {
	found, err := s.find(ctx, s.Cluster.ServerSecret(), s.Cluster.CASecret(), s.Cluster.NextCASecret())
	had := found[0][keySigner]
	switch {
	case err != nil || pair(found[0]).Check(had) != nil: // They have nothing to lose.
		return false, err
	case found[2] != nil && pair(found[1]).Key == nil:
		return true, nil
	case b.Spec.TLS.SecretName == "":
		return !certs.IsOwn(had), nil
	}
	_, issuer, err := s.Theirs(ctx, b)
	if fault.IsFinal(err) {
		return false, nil
	}
	return !bytes.Equal(had, issuer), err
}

// Certificates is what the pods are to have loaded.
func (s Store) Certificates(ctx context.Context) (engine.Certificates, error) {
	found, err := s.find(ctx, s.Cluster.TLSSecret(), s.Cluster.ServerSecret())
	return engine.Certificates{
		Own: certs.First(pair(found[0]).Cert), Server: certs.First(pair(found[1]).Cert),
		Trust: names.Hash(slices.Concat(found[0][engine.KeyAuthority], found[0][engine.KeyServerAuthority])),
	}, err
}
