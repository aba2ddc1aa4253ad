package postgres

import (
	"context"
	"crypto/tls"
	"fmt"

	"github.com/jackc/pgx/v5"
	"k8s.io/client-go/util/cert"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/k8s"
)

// The SQLSTATEs of a login that is turned away by pg_hba.conf, and for its password.
const (
	invalidAuthorization = "28000"
	invalidPassword      = "28P01"
)

func (d *database) Login(ctx context.Context) error {
	login, err := d.Read(ctx, d.Cluster.AppSecret())
	for _, key := range []string{engine.KeyHost, engine.PoolerPrefix + engine.KeyHost} {
		if host := string(login[key]); err == nil && host != "" {
			err = d.as(ctx, d.Cluster.AppSecret(), host, `BEGIN READ WRITE; SELECT pg_catalog.pg_current_xact_id(); COMMIT`)
		}
	}
	return err
}

// TryLogin commits nothing, so that an idle cluster writes no WAL.
func (d *database) TryLogin(ctx context.Context, secret, service string) error {
	return d.as(ctx, secret, d.Cluster.Host(service), `BEGIN READ WRITE; COMMIT`)
}

// as runs a statement with a published login. A server that turns it away will go on doing so.
func (d *database) as(ctx context.Context, secret, host, statement string) error {
	login, err := d.Read(ctx, secret)
	if err != nil {
		return err
	}
	roots, err := cert.NewPoolFromBytes(login[engine.KeyAuthority])
	if err != nil {
		return err
	}
	config, err := connection(host, &tls.Config{RootCAs: roots, ServerName: string(login[engine.KeyHost])})
	if err != nil {
		return err
	}
	config.User, config.Password, config.Database = string(login[engine.KeyUser]), string(login[engine.KeyPassword]), string(login[engine.KeyDatabase])
	session, err := pgx.ConnectConfig(ctx, config)
	if err == nil {
		defer session.Close(ctx)
		_, err = session.Exec(ctx, statement)
	}
	if err == nil {
		return nil
	}
	pending := k8s.Waiting("the login in Secret %s does not work at %s: %s", secret, host, cause(err))
	if pending.Broken = codeOf(err) == invalidAuthorization; codeOf(err) == invalidPassword {
		return fmt.Errorf("%w (%w)", pending, engine.ErrWrongPassword)
	}
	return pending
}
