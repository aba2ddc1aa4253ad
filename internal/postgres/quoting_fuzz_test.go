package postgres

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
)

func FuzzAdminURI(f *testing.F) {
	for _, seed := range []string{"db.example", "[2001:db8::1]:6432/main?sslmode=disable&options=-c%20a%3Db", "db.example:port", "db.example?sslrootcert=ca.crt", "db.example/%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, server string) {
		const password = "hunter2"
		var a administrator
		if err := a.parse("postgresql://boss:" + password + "@" + server); err != nil {
			require.True(t, fault.IsFinal(err))
			require.NotContains(t, err.Error(), password)
			return
		}
		published, err := pgconn.ParseConfig(string(a.Publish(engine.Credential{User: "app", Password: "secret"}, "app")[engine.KeyURI]))
		require.NoError(t, err, "the users get a URI that does not work")
		require.Equal(t, []any{a.config.Host, a.config.Port}, []any{published.Host, published.Port}, "the users are sent to another server than the admin's")
	})
}

func FuzzLoginIsQuoted(f *testing.F) {
	f.Add("app", "secret", "app")
	f.Add(`a "b"`, `p";x=1@/?#%+ `, "d;b/é")
	f.Fuzz(func(t *testing.T, user, password, database string) {
		if user == "" || password == "" || database == "" || strings.ContainsRune(user+password+database, 0) {
			t.Skip("PostgreSQL has no such login")
		}
		data := address{host: "db.example", port: "5432", sslMode: "disable"}.Publish(engine.Credential{User: user, Password: password}, database)
		config, err := pgconn.ParseConfig(string(data[engine.KeyURI]))
		require.NoError(t, err)
		require.Equal(t, []string{"db.example", user, password, database}, []string{config.Host, config.User, config.Password, config.Database})

		var statements script
		statements.add("%s", user)
		inside := strings.TrimSuffix(strings.TrimPrefix(statements[0], `"`), `"`)
		require.NotContains(t, strings.ReplaceAll(inside, `""`, ""), `"`, "the identifier ends early")
		require.Equal(t, user, strings.ReplaceAll(inside, `""`, `"`))
	})
}
