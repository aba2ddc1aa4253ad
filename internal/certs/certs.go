// Package certs makes a cluster's certificate authority and the certificates that it signs.
package certs

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"slices"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	authorityLife = 10 * 365 * 24 * time.Hour
	leafLife      = 365 * 24 * time.Hour
	clockSkew     = time.Hour
)

// Pair is a certificate, any that lead from it to an authority, and its key, in PEM.
type Pair struct{ Cert, Key []byte }

// NewAuthority makes a self-signed certificate authority. Each has a name of its own, by which some clients tell two apart.
func NewAuthority(name string) (Pair, error) {
	return sign(&x509.Certificate{
		Subject: pkix.Name{Organization: organization, CommonName: name + " " + rand.Text()[:8]}, NotAfter: time.Now().Add(authorityLife),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
}

// IsOwn reports whether NewAuthority has made the certificate.
func IsOwn(authority []byte) bool {
	return slices.Equal(First(authority).Subject.Organization, organization)
}

var organization = []string{"Holdfast"}

// Issue signs a certificate that serves the hosts and, if one is named, logs in as the user.
func (ca Pair) Issue(user string, hosts []string) (Pair, error) {
	signer, err := tls.X509KeyPair(ca.Cert, ca.Key)
	if err != nil {
		return Pair{}, err
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: cmp.Or(user, "server")}, NotAfter: time.Now().Add(leafLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if leaf.DNSNames, leaf.IPAddresses = split(hosts); user != "" {
		leaf.ExtKeyUsage = append(leaf.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	return sign(leaf, &signer)
}

func split(hosts []string) (names []string, addresses []net.IP) {
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			addresses = append(addresses, address)
		} else {
			names = append(names, host)
		}
	}
	return names, addresses
}

// Vouch signs another authority's certificate, so that a client that knows only this one accepts what the other issues.
func (ca Pair) Vouch(other Pair) ([]byte, error) {
	signer, err := tls.X509KeyPair(ca.Cert, ca.Key)
	if err != nil {
		return nil, err
	}
	template := First(other.Cert)
	template.SerialNumber = nil
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, template.PublicKey, signer.PrivateKey)
	return encode(der), err
}

// Issued reports whether leaf is a valid certificate of this authority for exactly these hosts.
func (ca Pair) Issued(leaf Pair, hosts []string) bool {
	names, addresses := split(hosts)
	parsed := First(leaf.Cert)
	return leaf.Check(ca.Cert) == nil && parsed.CheckSignatureFrom(First(ca.Cert)) == nil &&
		slices.Equal(parsed.DNSNames, names) && slices.EqualFunc(parsed.IPAddresses, addresses, net.IP.Equal)
}

// Check says why a client that trusts the authorities would not accept the pair as a server, at each of the hosts.
func (p Pair) Check(authorities []byte, hosts ...string) error {
	config, err := p.Client(authorities, "")
	if err != nil {
		return err
	}
	leaf, options := config.Certificates[0].Leaf, x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
	options.Intermediates.AppendCertsFromPEM(p.Cert)
	_, err = leaf.Verify(options)
	for _, host := range hosts {
		err = cmp.Or(err, leaf.VerifyHostname(host))
	}
	return err
}

// Client is the configuration that presents the pair to the named server, and trusts only the given authority.
func (p Pair) Client(authority []byte, serverName string) (*tls.Config, error) {
	own, ownErr := tls.X509KeyPair(p.Cert, p.Key)
	roots, rootsErr := cert.NewPoolFromBytes(authority)
	return &tls.Config{Certificates: []tls.Certificate{own}, RootCAs: roots, ServerName: serverName}, errors.Join(ownErr, rootsErr)
}

// First is the first certificate, or an empty one.
func First(certificates []byte) *x509.Certificate {
	all, _ := cert.ParseCertsPEM(certificates) // Then there is none.
	return append(all, &x509.Certificate{})[0]
}

// Leaf is the first certificate, in PEM.
func Leaf(certificates []byte) []byte { return encode(First(certificates).Raw) }

// RenewAt is when two thirds of the first certificate's life have passed.
func RenewAt(certificates []byte) time.Time {
	first := First(certificates)
	return first.NotAfter.Add(-first.NotAfter.Sub(first.NotBefore) / 3)
}

// Bundle has each certificate once, in order.
func Bundle(certificates ...[]byte) (bundle []byte) {
	for _, text := range certificates {
		all, _ := cert.ParseCertsPEM(text) // It may be empty.
		for _, one := range all {
			if !bytes.Contains(bundle, encode(one.Raw)) {
				bundle = append(bundle, encode(one.Raw)...)
			}
		}
	}
	return bundle
}

func encode(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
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
	template.NotBefore = time.Now().Add(-clockSkew)
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return Pair{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return Pair{Cert: encode(der), Key: keyPEM}, err
}
