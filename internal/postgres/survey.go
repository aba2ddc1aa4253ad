package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/holdfast-db/holdfast/internal/fault"
)

// extension is one that a database has.
type extension struct{ Name, Version string }

// collation is one by which a database has ordered an index or its partitions. Those without a version never change.
type collation struct{ Name, Provider, Locale, Version string }

// The row is read as JSON, since the name of the locale's column has changed.
const usedCollations = `SELECT name, CASE provider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END, locale, version FROM (
	SELECT collname::text name, pg_collation_actual_version(c.oid) version, CASE collprovider WHEN 'd' THEN datlocprovider ELSE collprovider END provider,
		CASE collprovider WHEN 'd' THEN coalesce(to_jsonb(d) ->> 'datlocale', to_jsonb(d) ->> 'daticulocale', datcollate)
			ELSE coalesce(to_jsonb(c) ->> 'colllocale', to_jsonb(c) ->> 'colliculocale', collcollate) END locale
	FROM pg_collation c, pg_database d WHERE datname = current_database()
		AND c.oid IN (SELECT unnest(indcollation::oid[]) FROM pg_index UNION SELECT unnest(partcollation::oid[]) FROM pg_partitioned_table)
	) used WHERE version IS NOT NULL`

// survey refuses what pg_upgrade would fail on late, or let pass and break. It asks the new server, which runs here.
// It returns a note on the extensions of which that has a newer version.
func (c conversion) survey(ctx context.Context) (string, error) {
	var databases, troubles, outdated []string
	err := connected(ctx, c.primary(), "", func(primary *pgx.Conn) error {
		if err := primary.QueryRow(ctx, `SELECT array(SELECT datname::text FROM pg_database WHERE datallowconn ORDER BY 1)`).Scan(&databases); err != nil {
			return err
		}
		return c.consumers(ctx, primary)
	})
	if err != nil {
		return "", err
	}
	err = connected(ctx, localServer, "", func(next *pgx.Conn) error {
		available, err := rows[extension](ctx, next, `SELECT name::text, coalesce(default_version, '') FROM pg_available_extensions`)
		for _, database := range databases {
			var (
				extensions []extension
				collations []collation
			)
			if err == nil {
				extensions, collations, err = c.needs(ctx, database)
			}
			for _, has := range extensions {
				if i := slices.IndexFunc(available, func(e extension) bool { return e.Name == has.Name }); i < 0 {
					troubles = append(troubles, fmt.Sprintf("database %q has extension %q, which the new image lacks: drop it, or set spec.image to one that has it", database, has.Name))
				} else if available[i] != has && !slices.Contains(outdated, has.Name) {
					outdated = append(outdated, has.Name)
				}
			}
			for _, used := range collations {
				if now := used.versionIn(ctx, next); now != used.Version {
					troubles = append(troubles, fmt.Sprintf("database %q has indexes in collation %q, whose version is %s and in the new image %s, which would corrupt them: "+
						"set spec.image to one on the same release of the operating system", database, used.Name, used.Version, now))
				}
			}
		}
		return err
	})
	switch {
	case err == nil && len(troubles) > 0:
		err = fault.Final("%s", strings.Join(troubles, "; "))
	case len(outdated) > 0:
		return "; ALTER EXTENSION … UPDATE is left to you for: " + strings.Join(outdated, ", "), err
	}
	return "", err
}

func (c conversion) needs(ctx context.Context, database string) (extensions []extension, collations []collation, err error) {
	err = connected(ctx, c.primary(), database, func(session *pgx.Conn) error {
		if extensions, err = rows[extension](ctx, session, `SELECT extname::text, extversion FROM pg_extension`); err == nil {
			collations, err = rows[collation](ctx, session, usedCollations)
		}
		return err
	})
	return extensions, collations, err
}

// versionIn makes the collation in another server, and leaves nothing there.
func (c collation) versionIn(ctx context.Context, session *pgx.Conn) (version string) {
	trial, err := session.Begin(ctx)
	if err != nil {
		return "unknown"
	}
	defer func() { _ = trial.Rollback(ctx) }() // The next statement fails if this does.
	if _, err = trial.Exec(ctx, `CREATE COLLATION public.trial (provider = $1, locale = $2)`, pgx.QueryExecModeSimpleProtocol, c.Provider, c.Locale); err == nil {
		err = trial.QueryRow(ctx, `SELECT collversion FROM pg_collation WHERE collname = 'trial'`).Scan(&version)
	}
	if err != nil {
		return "missing"
	}
	return version
}

// consumers refuses the replication that would break without a word. A copy has no slots, and before 17 pg_upgrade drops a subscription's position.
func (c conversion) consumers(ctx context.Context, primary *pgx.Conn) error {
	var found []string
	err := primary.QueryRow(ctx, `SELECT array(SELECT format('logical slot %I', slot_name) FROM pg_replication_slots WHERE slot_type = 'logical' AND NOT temporary
		UNION ALL SELECT format('subscription %I', subname) FROM pg_subscription WHERE current_setting('server_version_num')::int < 170000)`).Scan(&found)
	if err == nil && len(found) > 0 {
		return fault.Final("the upgrade cannot carry %s along; let it catch up, drop it, and make it again afterwards", strings.Join(found, ", "))
	}
	return err
}
