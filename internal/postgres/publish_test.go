package postgres

import (
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/holdfast-db/holdfast/internal/engine"
)

func TestAnyLoginSurvivesItsURIs(t *testing.T) {
	text := rapid.OneOf(rapid.StringOfN(rapid.RuneFrom([]rune(`a/:@?#%&=+ '"\,;[]é`)), 1, -1, 63), rapid.StringN(1, -1, 63)).
		Filter(func(s string) bool { return !strings.ContainsRune(s, 0) })
	rapid.Check(t, func(t *rapid.T) {
		user, password, database := text.Draw(t, "user"), text.Draw(t, "password"), text.Draw(t, "database")
		a := address{host: rapid.SampledFrom([]string{"db.example", "2001:db8::1"}).Draw(t, "host"), pooler: "pooler.example", port: "6432", sslMode: "require"}
		data := a.Publish(engine.Credential{User: user, Password: password}, database)
		for prefix, host := range map[string]string{"": a.host, engine.PoolerPrefix: a.pooler} {
			want := []any{host, user, password, database}
			config, err := pgconn.ParseConfig(string(data[prefix+engine.KeyURI]))
			require.NoError(t, err)
			require.Equal(t, want, []any{config.Host, config.User, config.Password, config.Database})
			require.EqualValues(t, 6432, config.Port)

			jdbc, err := url.Parse(strings.TrimPrefix(string(data[prefix+engine.KeyJDBC]), "jdbc:"))
			require.NoError(t, err)
			require.Equal(t, want, []any{jdbc.Hostname(), jdbc.Query().Get("user"), jdbc.Query().Get("password"), jdbc.Path[1:]})
		}
	})
}

func TestPublishQuotesForDotnetAndEmptiesThePoolersKeys(t *testing.T) {
	data := address{host: "db.example", port: "5432", sslMode: "verify-full"}.Publish(engine.Credential{User: "a b", Password: `p";x=1`}, "d;b")
	require.Equal(t, `Host=db.example;Port=5432;Database="d;b";Username="a b";Password="p"";x=1";SSL Mode=VerifyFull`, string(data[engine.KeyDotnet]))
	for _, key := range []string{engine.KeyHost, engine.KeyURI, engine.KeyJDBC, engine.KeyDotnet} {
		require.Contains(t, data, engine.PoolerPrefix+key)
		require.Empty(t, data[engine.PoolerPrefix+key])
	}
}
