package postgres

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/holdfast-db/holdfast/internal/engine"
)

// holding is a database in which a user has objects or rights.
type holding struct {
	Database, Owner string
	// Heir says that its owner can take the user's objects over. A superuser must not: their functions would run with its rights.
	Heir bool
	// Objects says that the user has any.
	Objects bool
	// WasOwner says that the user has, or had, owner access.
	WasOwner bool
}

// disown leaves a user nothing in the databases that it picks. The objects stay, as the database's owner's.
func (a *administrator) disown(ctx context.Context, own []string, pick func(holding) bool) error {
	all, err := rows[holding](ctx, a.session, `WITH held AS (SELECT dbid, deptype = 'o' owns, classid = 'pg_default_acl'::regclass future
			FROM pg_shdepend JOIN pg_roles r ON r.oid = refobjid WHERE refclassid = 'pg_authid'::regclass AND rolname = ANY ($1::name[]))
		SELECT datname::text, pg_get_userbyid(datdba)::text, NOT `+privileged("datdba")+`, EXISTS (SELECT FROM held WHERE dbid = d.oid AND owns AND NOT future),
			EXISTS (SELECT FROM held WHERE dbid = d.oid AND owns AND future) AND
			EXISTS (SELECT FROM aclexplode(datacl) WHERE starts_with(shobj_description(grantee, 'pg_authid'), $2))
		FROM pg_database d WHERE pg_get_userbyid(datdba) <> ALL ($1::name[]) AND datallowconn AND (d.oid IN (SELECT dbid FROM held)
			OR datname = current_database() AND EXISTS (SELECT FROM held WHERE dbid = 0 AND NOT owns))`, own, engine.MarkDatabase)
	for _, h := range all {
		if err != nil || !pick(h) || h.Objects && !h.Heir {
			continue
		}
		var s script
		if h.Heir {
			s, err = a.handOver(ctx, own, h.Owner, h.Database)
		}
		for _, name := range own {
			s.add(`DROP OWNED BY %s`, name)
		}
		if err == nil {
			err = a.in(ctx, h.Database, func(session *pgx.Conn) error { return a.as(own, s).run(ctx, session) })
		}
	}
	return err
}

func (a *administrator) DropUser(ctx context.Context, mark string) (string, error) {
	own, err := a.marked(ctx, mark)
	if err != nil || len(own) == 0 {
		return "", err
	}
	for _, name := range own {
		revoke, _, err := a.memberships(ctx, name, nil)
		if err = cmp.Or(err, revoke.run(ctx, a.session)); err != nil {
			return "", err
		}
	}
	if err := a.shut(ctx, own); err != nil {
		return "", err
	}
	if err := a.disown(ctx, own, func(holding) bool { return true }); err != nil {
		return "", err
	}
	return a.dropRoles(ctx, own)
}

// shut ends logins, and then their sessions.
func (a *administrator) shut(ctx context.Context, roles []string) error {
	var s script
	for _, name := range roles {
		s.add(`ALTER ROLE %s NOLOGIN PASSWORD NULL`, name)
	}
	if err := s.run(ctx, a.session); err != nil {
		return err
	}
	a.evict(ctx, roles)
	return a.as(roles, a.endSessions(roles, "true")).run(ctx, a.session)
}

// handOver gives what roles own in one database to another role. REASSIGN OWNED takes their other databases along, so those go back.
func (a *administrator) handOver(ctx context.Context, from []string, to, database string) (s script, err error) {
	for _, role := range from {
		s.add(`REASSIGN OWNED BY %s TO %s`, role, to)
	}
	var back script
	err = a.session.QueryRow(ctx, `SELECT array(SELECT format('ALTER DATABASE %I OWNER TO %I', datname, pg_get_userbyid(datdba)) FROM pg_database
		WHERE pg_get_userbyid(datdba) = ANY ($1::name[]) AND datname <> $2)`, from, database).Scan(&back)
	return append(s, back...), refusal(err)
}
