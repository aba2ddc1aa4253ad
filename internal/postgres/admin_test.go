package postgres

import (
	"net/url"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/holdfast-db/holdfast/internal/fault"
)

const adminURI = "postgresql://boss:hunter2@db.example"

func TestAdminURIIsParsed(t *testing.T) {
	for uri, want := range map[string][]string{
		adminURI: {"db.example", "5432", "require", "hunter2", "postgres", ""},
		"postgres://boss:a%40%2F+b@[2001:db8::1]:6432/main?sslmode=disable&options=-c%20a%3Db": {"2001:db8::1", "6432", "disable", "a@/+b", "main", "-c a=b"},
	} {
		var a administrator
		require.NoError(t, a.parse(uri))
		require.Equal(t, want, []string{a.host, a.port, a.sslMode, a.config.Password, a.config.Database, a.config.RuntimeParams["options"]})
		require.Empty(t, a.config.Fallbacks)
		require.Positive(t, a.config.ConnectTimeout)
	}
}

func TestAdminsAuthorityVerifiesTheServer(t *testing.T) {
	authority, _, err := cert.GenerateSelfSignedCertKey("db.example", nil, nil)
	require.NoError(t, err)
	a := administrator{address: address{authority: authority}}
	require.NoError(t, a.parse(adminURI))
	require.False(t, a.config.TLSConfig.InsecureSkipVerify)
	require.Equal(t, "db.example", a.config.TLSConfig.ServerName)
	require.NotNil(t, a.config.TLSConfig.RootCAs)

	a.authority = []byte("prose")
	require.ErrorContains(t, a.parse(adminURI), "key ca.crt of the admin's Secret")
}

func TestBadAdminURIIsRefusedAndNeverRepeated(t *testing.T) {
	const form, invalid, unknown = "needs the key uri", "is not valid", "can have only the parameters"
	cases := map[string]string{
		"":                                       form,
		"host=db.example password=hunter2":       form,
		"mysql://boss:hunter2@db.example":        form,
		"postgres://boss:hunter2@/main":          form,
		"postgres://db.example?password=hunter2": form,
		"postgres://boss:hunter2%zz@db.example":  form,
		"postgres://boss:hunter2/@db.example":    form,
		adminURI + ":99999":                      invalid,
		adminURI + "?sslmode=hunter2":            invalid,
		adminURI + "?connect_timeout=soon":       invalid,
		adminURI + "?hunter2":                    unknown,
	}
	for _, key := range []string{"sslrootcert", "sslcert", "sslkey", "passfile", "servicefile", "service", "host", "%70assfile"} {
		cases[adminURI+"?"+key+"="+url.QueryEscape(filepath.Join(t.TempDir(), "file"))] = unknown
	}
	for uri, want := range cases {
		err := new(administrator).parse(uri)
		require.ErrorContains(t, err, want, uri)
		require.True(t, fault.IsFinal(err))
		require.NotRegexp(t, "boss|hunter2|db.example", err.Error())
	}
}

func TestMalformedParameterDoesNotTurnVerificationOff(t *testing.T) {
	for _, query := range []string{"?sslmode=verify-full;connect_timeout=9", "?sslmode=verify-full%"} {
		var a administrator
		err := a.parse(adminURI + query)
		require.Error(t, err, "%s is taken as sslmode=%s", query, a.sslMode)
	}
}
