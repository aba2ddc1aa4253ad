package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"k8s.io/client-go/util/cert"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/k8s"
)

// administrator implements engine.Admin. It needs CREATEDB and CREATEROLE, and need not be a superuser.
type administrator struct {
	address
	config *pgx.ConnConfig
	// session is in the admin's own database.
	session   *pgx.Conn
	superuser bool
	// appUser and appDatabase are those of the cluster's own Secret.
	appUser, appDatabase string
	evict                func(context.Context, []string)
}

// Administer implements engine.Engine.
func (Engine) Administer(ctx context.Context, server engine.Server) (_ engine.Admin, err error) {
	login := func(key string) string { return string(server.Login[key]) }
	a := &administrator{address: address{authority: server.Login[engine.KeyAuthority]}, evict: func(context.Context, []string) {}}
	if server.TLS == nil {
		err = a.parse(strings.TrimSpace(login(engine.KeyURI)))
	} else if a.config, err = connection(login(engine.KeyHost), server.TLS); err == nil {
		a.host, a.pooler, a.port, a.sslMode = login(engine.KeyHost), login(engine.PoolerPrefix+engine.KeyHost), login(engine.KeyPort), "require"
		a.appUser, a.appDatabase = login(engine.KeyUser), login(engine.KeyDatabase)
		if a.pooler != "" {
			a.evict = server.Evict
		}
		a.config.User, a.config.Database, a.config.RuntimeParams = admin, "postgres", maps.Clone(unlogged)
	}
	if err != nil {
		return nil, err
	}
	a.config.RequireAuth, a.config.DefaultQueryExecMode = "!password", pgx.QueryExecModeExec // That method sends it in clear.
	maps.Copy(a.config.RuntimeParams, immune())
	// A statement that queues for a lock makes the applications queue behind it. With thousands of roles, the catalog's
	// queries look costly enough to be compiled, which takes longer than they do.
	maps.Copy(a.config.RuntimeParams, map[string]string{"role": "none", "lock_timeout": "2s", "jit": "off"})
	if a.session, err = pgx.ConnectConfig(ctx, a.config); err != nil {
		return nil, k8s.Waiting("%s", cause(err))
	}
	a.superuser = a.session.PgConn().ParameterStatus("is_superuser") == "on"
	if _, err := a.session.PgConn().EscapeString(""); err != nil {
		a.Close()
		return nil, fault.Final("the admin's session cannot be used: %w", err)
	}
	return a, nil
}

// uriKeys leaves out those that would read the worker's own files.
var uriKeys = []string{
	"host", "port", "user", "password", "database", "dbname", "sslmode", "sslnegotiation", "channel_binding", "connect_timeout", "application_name", "options",
}

// parse never repeats the URI in an error.
func (a *administrator) parse(text string) error {
	uri, err := url.Parse(text)
	if err != nil || uri.Scheme != "postgresql" && uri.Scheme != "postgres" || uri.Hostname() == "" || uri.User == nil {
		return fault.Final("the admin's Secret needs the key uri, as postgresql://USER:PASSWORD@HOST:PORT/DATABASE with special characters percent-encoded")
	}
	query, err := url.ParseQuery(uri.RawQuery)
	if err != nil || slices.ContainsFunc(slices.Collect(maps.Keys(query)), func(key string) bool { return !slices.Contains(uriKeys[6:], key) }) {
		return fault.Final("the admin's uri can have only the parameters %s, with & between them; an authority goes in the key %s", strings.Join(uriKeys[6:], ", "), engine.KeyAuthority)
	}
	a.host, a.port, a.sslMode = uri.Hostname(), cmp.Or(uri.Port(), strconv.Itoa(Port)), cmp.Or(query.Get("sslmode"), "require")
	if query.Set("sslmode", a.sslMode); a.authority != nil && a.sslMode == "require" {
		query.Set("sslmode", "verify-full")
	}
	query.Set("connect_timeout", cmp.Or(query.Get("connect_timeout"), "5"))
	uri.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	if a.config, err = pgx.ParseConfigWithOptions(uri.String(), pgx.ParseConfigOptions{ParseConfigOptions: pgconn.ParseConfigOptions{ConnStringAllowedKeys: uriKeys}}); err != nil {
		return fault.Final("the admin's uri has a port or a parameter that is not valid")
	}
	if a.config.Database = cmp.Or(a.config.Database, "postgres"); a.authority != nil && a.config.TLSConfig != nil {
		if a.config.TLSConfig.RootCAs, err = cert.NewPoolFromBytes(a.authority); err != nil {
			return fault.Final("key %s of the admin's Secret: %w", engine.KeyAuthority, err)
		}
	}
	return nil
}

func (a *administrator) Close() { _ = a.session.Close(context.Background()) } // The server may be gone.

func (a *administrator) Lock(ctx context.Context, mark string) error {
	_, err := a.session.Exec(ctx, `SELECT pg_advisory_lock(hashtextextended($1, 0))`, mark)
	return refusal(err)
}

// in runs work inside a database.
func (a *administrator) in(ctx context.Context, database string, work func(*pgx.Conn) error) error {
	config := a.config.Copy()
	config.Database = database
	session, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return refusal(err)
	}
	defer session.Close(ctx)
	return work(session)
}

func (a *administrator) TryLogin(ctx context.Context, login engine.Credential, database string) error {
	config := a.config.Copy()
	config.User, config.Password, config.Database, config.RuntimeParams = login.User, login.Password, database, nil
	session, err := pgx.ConnectConfig(ctx, config)
	switch code := codeOf(err); {
	case err == nil:
		return session.Close(ctx)
	case code == tooManyConnections: // That is checked after the password.
		return nil
	case code == "" && strings.Contains(err.Error(), "require_auth"): // As for a member of rds_iam, whose login is not this password.
		return nil
	}
	return fmt.Errorf("the login does not work: %w", refusal(err))
}

// The SQLSTATEs that an administrator acts on.
const (
	tooManyConnections = "53300"
	stillNeeded        = "2BP01"
)

func codeOf(err error) string {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refused.Code
	}
	return ""
}

// hopeless has the classes of errors that another try does not cure, but for an object that another has just made.
// See https://www.postgresql.org/docs/current/errcodes-appendix.html.
var (
	hopeless = regexp.MustCompile(`^(0[ALP]|2[28B]|3F|42|58P01|P0)`)
	raced    = []string{"42710", "42P04", "42P06"}
)

// refusal makes an error final if it is, and drops all that could quote a statement.
func refusal(err error) error {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	short := &pgconn.PgError{Severity: "PostgreSQL", Code: refused.Code, Message: strings.TrimSpace(refused.Message + ". " + refused.Detail)}
	if hopeless.MatchString(refused.Code) && !slices.Contains(raced, refused.Code) {
		return fault.Final("%w", short)
	}
	return short
}
