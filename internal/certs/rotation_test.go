package certs_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/certs"
)

func TestVouchedChainSatisfiesAClientOfAnyOneAuthority(t *testing.T) {
	present, _ := issue(t)
	stranger, _ := issue(t)
	var earlier [][]byte
	var chain []byte
	for range 2 {
		next, leaf := issue(t)
		vouched, err := present.Vouch(next)
		require.NoError(t, err)
		earlier, chain, present = append(earlier, present.Cert), slices.Concat(vouched, chain), next
		served := certs.Pair{Cert: slices.Concat(leaf.Cert, chain), Key: leaf.Key}
		for _, authority := range earlier {
			require.NoError(t, served.Check(authority, hosts[0]))
			require.Error(t, leaf.Check(authority), "without the chain")
		}
		require.NoError(t, served.Check(next.Cert, hosts[0]))
		require.Error(t, served.Check(stranger.Cert))
		require.True(t, next.Issued(served, hosts))
		require.False(t, certs.Pair{Cert: earlier[0]}.Issued(served, hosts), "to vouch is not to issue")
		require.Equal(t, leaf.Cert, certs.Leaf(served.Cert))
	}
	_, err := certs.Pair{Cert: present.Cert}.Vouch(stranger)
	require.Error(t, err, "without a key")
}

func TestRenewAtLeavesAThirdOfTheFirstCertificatesLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authority, leaf := issue(t)
		start, year := time.Now().Add(-time.Hour), 365*24*time.Hour
		require.WithinDuration(t, start.Add((year+time.Hour)/3*2), certs.RenewAt(slices.Concat(leaf.Cert, authority.Cert)), 0)
		require.WithinDuration(t, start.Add((10*year+time.Hour)/3*2), certs.RenewAt(authority.Cert), 0)
		require.Zero(t, certs.RenewAt([]byte("damaged")), "it is due at once")
	})
}

func TestBundleHasEachCertificateOnceAndNothingElse(t *testing.T) {
	a, b := issue(t)
	for name, c := range map[string]struct {
		parts [][]byte
		want  []byte
	}{
		"nothing":        {[][]byte{nil, []byte("damaged")}, nil},
		"in order":       {[][]byte{b.Cert, nil, a.Cert}, slices.Concat(b.Cert, a.Cert)},
		"repeats":        {[][]byte{a.Cert, slices.Concat(b.Cert, a.Cert, b.Cert)}, slices.Concat(a.Cert, b.Cert)},
		"a key and text": {[][]byte{slices.Concat([]byte("subject=a\n"), a.Key, a.Cert)}, a.Cert},
	} {
		require.Equal(t, c.want, certs.Bundle(c.parts...), name)
	}
}

func TestCertificateServesAddressesAsWellAsNames(t *testing.T) {
	authority, _ := issue(t)
	all := []string{"192.0.2.1", "db.example", "2001:db8::1"}
	leaf, err := authority.Issue("", all)
	require.NoError(t, err)
	require.Equal(t, []string{"db.example"}, certs.First(leaf.Cert).DNSNames)
	require.NoError(t, leaf.Check(authority.Cert, all...))
	require.ErrorContains(t, leaf.Check(authority.Cert, "192.0.2.2", "db.example"), "192.0.2.2")
	require.True(t, authority.Issued(leaf, []string{"192.0.2.1", "db.example", "2001:DB8:0::1"}), "another spelling")
	require.False(t, authority.Issued(leaf, all[1:]), "an address less")
}
