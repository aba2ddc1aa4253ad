package postgres

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/jackc/pgx/v5"
	"golang.org/x/text/secure/precis"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/pgbouncer"
)

func (d *database) PutUsers(ctx context.Context, spec *v1alpha1.ClusterSpec) error {
	initdb := spec.Postgres.Initdb
	verifiers := map[string]string{}
	for _, login := range (Engine{}).Logins(engine.Blueprint{Cluster: d.Cluster, Spec: spec}) {
		secret, err := d.Read(ctx, login.Secret)
		if err != nil {
			return err
		}
		user := string(login.Data("", nil)[engine.KeyUser])
		if verifiers[user], err = verifier(d.Cluster.Host(d.Cluster.ReadWrite()), user, string(secret[engine.KeyPassword])); err != nil {
			return err
		}
	}
	return d.withPrimary(ctx, func(session *pgx.Conn) error {
		// The server does the quoting, and picks the statements that are needed.
		var statements []string
		err := session.QueryRow(ctx, `SELECT array(SELECT format('CREATE ROLE %I', key) FROM jsonb_each_text($1) WHERE key NOT IN (SELECT rolname FROM pg_roles))
			|| array(SELECT format('ALTER ROLE %I LOGIN PASSWORD %L VALID UNTIL ''infinity''', rolname, $1 ->> rolname) FROM (
				SELECT jsonb_object_keys($1) UNION SELECT rolname FROM pg_roles WHERE rolname IN ($4, $5)) logins (rolname))
			|| array(SELECT format('CREATE DATABASE %I OWNER %I', $2::text, $3::text) WHERE $2 NOT IN (SELECT datname FROM pg_database))
			|| array(SELECT format('REVOKE ALL ON DATABASE %I FROM PUBLIC', $2) WHERE $2 NOT IN (SELECT datname FROM pg_database WHERE datacl IS NOT NULL))`,
			verifiers, initdb.Database, initdb.Owner, superuser, pgbouncer.User).Scan(&statements)
		if spec.Pooler != nil {
			statements = append(statements, pgbouncer.Lookup)
		}
		for _, statement := range statements {
			if err == nil {
				_, err = session.Exec(ctx, statement)
			}
		}
		return err
	})
}

// verifier is what the server stores for a password, so that it never receives the password itself. It is the same
// each time: a pooler can open no server connection for a client that logged in with another salt.
// See https://www.postgresql.org/docs/current/catalog-pg-authid.html and RFC 5802.
func verifier(host, user, password string) (string, error) {
	if prepared, err := precis.OpaqueString.String(password); err == nil { // As in libpq, any other is used as it is.
		password = prepared
	}
	const iterations = 4096
	unique := sha256.Sum256([]byte(host + " " + user))
	salt := unique[:16]
	salted, err := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	key := func(purpose string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(purpose))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(key("Client Key")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, encode(salt), encode(stored[:]), encode(key("Server Key"))), err
}
