package certs_test

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/certs"
)

var hosts = []string{"db-rw.shop.svc", "*.db-pods.shop.svc"}

func issue(t *testing.T) (authority, leaf certs.Pair) {
	t.Helper()
	authority, err := certs.NewAuthority("Holdfast db")
	require.NoError(t, err)
	leaf, err = authority.Issue("holdfast", hosts)
	require.NoError(t, err)
	return authority, leaf
}

func TestCertificateServesItsHostsAndLogsIn(t *testing.T) {
	authority, leaf := issue(t)
	config, err := leaf.Client(authority.Cert, hosts[0])
	require.NoError(t, err)
	require.Equal(t, hosts[0], config.ServerName)
	parsed := config.Certificates[0].Leaf
	require.Equal(t, "holdfast", parsed.Subject.CommonName)
	require.False(t, parsed.IsCA)
	for name, c := range map[string]struct {
		options x509.VerifyOptions
		valid   bool
	}{
		"the Service":            {x509.VerifyOptions{DNSName: "db-rw.shop.svc"}, true},
		"a pod":                  {x509.VerifyOptions{DNSName: "db-1-0.db-pods.shop.svc"}, true},
		"a client":               {x509.VerifyOptions{KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}, true},
		"a clock that is behind": {x509.VerifyOptions{CurrentTime: time.Now().Add(-30 * time.Minute)}, true},
		"another host":           {x509.VerifyOptions{DNSName: "other-rw.shop.svc"}, false},
	} {
		c.options.Roots = config.RootCAs
		_, err := parsed.Verify(c.options)
		require.Equal(t, c.valid, err == nil, "%s: %v", name, err)
	}
}

func TestIssuedIsFalseForWhatHasToBeReplaced(t *testing.T) {
	authority, leaf := issue(t)
	_, foreign := issue(t)
	require.True(t, authority.Issued(leaf, hosts))
	require.False(t, authority.Issued(leaf, hosts[:1]), "other hosts")
	require.False(t, authority.Issued(foreign, hosts), "another authority of the same name")
	require.False(t, authority.Issued(certs.Pair{Cert: leaf.Cert, Key: foreign.Key}, hosts), "another key")
	require.False(t, authority.Issued(certs.Pair{}, hosts), "nothing")
}

func TestDamagedAuthorityIsAnError(t *testing.T) {
	authority, leaf := issue(t)
	_, err := certs.Pair{Cert: authority.Cert, Key: []byte("damaged")}.Issue("holdfast", hosts)
	require.Error(t, err)
	_, err = leaf.Client([]byte("damaged"), hosts[0])
	require.Error(t, err)
}
