// Package certs makes a cluster's certificate authority and the certificates that it signs.
package certs

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"slices"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	validity  = 10 * 365 * 24 * time.Hour
	clockSkew = time.Hour
)

// Pair is a certificate and its key, in PEM.
type Pair struct{ Cert, Key []byte }

// NewAuthority makes a self-signed certificate authority.
func NewAuthority(name string) (Pair, error) {
	return sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
}

// Issue signs a certificate that serves the hosts and, if one is named, logs in as the user.
func (ca Pair) Issue(user string, hosts []string) (Pair, error) {
	signer, err := tls.X509KeyPair(ca.Cert, ca.Key)
	if err != nil {
		return Pair{}, err
	}
	uses := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if user != "" {
		uses = append(uses, x509.ExtKeyUsageClientAuth)
	}
	return sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: cmp.Or(user, "server")}, DNSNames: hosts, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: uses,
	}, &signer)
}

// Issued reports whether leaf is a valid certificate of this authority for exactly these hosts.
func (ca Pair) Issued(leaf Pair, hosts []string) bool {
	config, err := leaf.Client(ca.Cert, "")
	if err != nil {
		return false
	}
	parsed := config.Certificates[0].Leaf
	_, err = parsed.Verify(x509.VerifyOptions{Roots: config.RootCAs})
	return err == nil && slices.Equal(parsed.DNSNames, hosts)
}

// Client is the configuration that presents the pair to the named server, and trusts only the given authority.
func (p Pair) Client(authority []byte, serverName string) (*tls.Config, error) {
	own, ownErr := tls.X509KeyPair(p.Cert, p.Key)
	roots, rootsErr := cert.NewPoolFromBytes(authority)
	return &tls.Config{Certificates: []tls.Certificate{own}, RootCAs: roots, ServerName: serverName}, errors.Join(ownErr, rootsErr)
}

// sign makes a key for the template. Without a signer the certificate signs itself.
func sign(template *x509.Certificate, signer *tls.Certificate) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-clockSkew), time.Now().Add(validity)
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return Pair{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return Pair{Cert: pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der}), Key: keyPEM}, err
}
