package postgres

import (
	"context"
	"crypto/tls"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"k8s.io/client-go/util/cert"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/k8s"
)

// invalidAuthorization is the SQLSTATE of a login that pg_hba.conf turns away.
const invalidAuthorization = "28000"

func (d *database) Login(ctx context.Context) error {
	return d.asApplication(ctx, d.Cluster.Host(d.Cluster.ReadWrite()), `BEGIN READ WRITE; SELECT pg_catalog.pg_current_xact_id(); COMMIT`)
}

// asApplication runs a statement with the published login. A server that turns it away will go on doing so.
func (d *database) asApplication(ctx context.Context, host, statement string) error {
	login, err := d.Read(ctx, d.Cluster.AppSecret())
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
	pending := k8s.Waiting("the login in Secret %s does not work at %s: %s", d.Cluster.AppSecret(), host, cause(err))
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	pending.Broken = refused && refusal.Code == invalidAuthorization
	return pending
}
