package postgres

import (
	"fmt"
	"net"
	"strconv"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/pgbouncer"
)

// Logins implements engine.Engine.
func (Engine) Logins(b engine.Blueprint) []engine.Login {
	c, options := b.Cluster, b.Spec.Postgres
	direct := address{host: c.Host(c.ReadWrite()), port: strconv.Itoa(Port), sslMode: "require"}
	pooled := direct
	if b.Spec.Pooler != nil {
		pooled.pooler = c.Host(c.Pooler())
	}
	logins := []engine.Login{pooled.login(c.AppSecret(), options.Initdb.Owner, options.Initdb.Database)}
	if options.SuperuserLogin {
		logins = append(logins, direct.login(c.SuperuserSecret(), superuser, options.Initdb.Database))
	}
	if b.Spec.Pooler != nil {
		logins = append(logins, direct.login(c.Pooler(), pgbouncer.User, pgbouncer.Database))
	}
	return logins
}

// address is how clients reach a server. Pooler is a host with the same port, or empty.
type address struct {
	host, pooler, port, sslMode string
	authority                   []byte
}

func (a address) login(secret, user, database string) engine.Login {
	return engine.Login{Secret: secret, Data: func(password string, authority []byte) map[string][]byte {
		a.authority = authority
		return a.Publish(engine.Credential{User: user, Password: password}, database)
	}}
}

// dotnetModes spells libpq's as Npgsql does.
var dotnetModes = map[string]string{
	"disable": "Disable", "allow": "Allow", "prefer": "Prefer", "require": "Require", "verify-ca": "VerifyCA", "verify-full": "VerifyFull",
}

// Publish implements engine.Admin.
func (a address) Publish(login engine.Credential, database string) map[string][]byte {
	data := map[string][]byte{
		engine.KeyPort: []byte(a.port), engine.KeyUser: []byte(login.User), engine.KeyPassword: []byte(login.Password),
		engine.KeyDatabase: []byte(database), engine.KeyAuthority: a.authority,
	}
	user, password, path := engine.URLEscape(login.User), engine.URLEscape(login.Password), engine.URLEscape(database)
	for prefix, host := range map[string]string{"": a.host, engine.PoolerPrefix: a.pooler} {
		server := net.JoinHostPort(host, a.port)
		for key, value := range map[string]string{
			engine.KeyHost: host,
			engine.KeyURI:  fmt.Sprintf("postgresql://%s:%s@%s/%s?sslmode=%s", user, password, server, path, a.sslMode),
			engine.KeyJDBC: fmt.Sprintf("jdbc:postgresql://%s/%s?user=%s&password=%s&sslmode=%s", server, path, user, password, a.sslMode),
			engine.KeyDotnet: fmt.Sprintf("Host=%s;Port=%s;Database=%s;Username=%s;Password=%s;SSL Mode=%s",
				host, a.port, quote(database), quote(login.User), quote(login.Password), dotnetModes[a.sslMode]), // ADO.NET quotes as SQL does.
		} {
			if data[prefix+key] = nil; host != "" {
				data[prefix+key] = []byte(value)
			}
		}
	}
	return data
}
