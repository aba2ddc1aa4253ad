package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
)

// present is a database as the server has it.
type present struct {
	Owner string
	// Unfinished says that it accepts no connections: it has just been made, or a drop has failed.
	Unfinished bool
}

func (a *administrator) PutDatabase(ctx context.Context, claim engine.Claim, name string, spec v1alpha1.DatabaseSpec) (roles v1alpha1.Roles, err error) {
	existing, err := rows[present](ctx, a.session, `SELECT pg_get_userbyid(datdba)::text, NOT datallowconn FROM pg_database WHERE datname = $1`, name)
	if err != nil {
		return roles, err
	}
	was := append(existing, present{Unfinished: true})[0]
	roles = v1alpha1.Roles{Read: names.Role(name, "read"), Write: names.Role(name, "write"), Owner: cmp.Or(spec.Owner, was.Owner, names.Role(name, "owner"))}
	found, err := a.roles(ctx, roles.Read, roles.Write, roles.Owner, was.Owner)
	if err = cmp.Or(err, a.refuse(name, spec, roles)); err != nil {
		return roles, err
	}
	if err := a.putGroups(ctx, claim, name, was, roles, found); err != nil {
		return roles, err
	}
	var create, open, inside, shut script
	if was.Owner == "" { // Nobody connects before the grants are there.
		create.add(`CREATE DATABASE %s OWNER %s ALLOW_CONNECTIONS false`, name, roles.Owner)
	} else if found[was.Owner].Privileged {
		open.add(`ALTER DATABASE %s OWNER TO %s`, name, roles.Owner)
	} else if was.Owner != roles.Owner {
		inside, err = a.handOver(ctx, []string{was.Owner}, roles.Owner, name)
	}
	open.add(`GRANT CONNECT ON DATABASE %s TO %s; GRANT CONNECT, TEMPORARY ON DATABASE %[1]s TO %[3]s`, name, roles.Read, roles.Write)
	if shut.add(`REVOKE ALL ON DATABASE %s FROM PUBLIC`, name); was.Unfinished {
		open, shut = append(open, shut...), nil
		open.add(`ALTER DATABASE %s ALLOW_CONNECTIONS true`, name)
	}
	for _, s := range []script{create, open} {
		if err == nil {
			err = s.run(ctx, a.session)
		}
	}
	if err == nil {
		err = a.in(ctx, name, func(session *pgx.Conn) error { return furnish(ctx, session, inside, roles, spec) })
	}
	if err != nil { // An adoption that fails locks nobody out.
		return roles, err
	}
	return roles, shut.run(ctx, a.session)
}

func (a *administrator) refuse(name string, spec v1alpha1.DatabaseSpec, roles v1alpha1.Roles) error {
	switch {
	case slices.Contains([]string{"postgres", "template0", "template1"}, name):
		return fault.Final("database %q is the server's own; choose another name", name)
	case name == a.appDatabase && (spec.DropOnDelete || roles.Owner != a.appUser):
		return fault.Final("database %q is that of the cluster's own Secret; remove spec.dropOnDelete and spec.owner", name)
	case roles.Owner == roles.Read || roles.Owner == roles.Write:
		return fault.Final("spec.owner: %q is the role of a lower access level; choose another name", roles.Owner)
	}
	return nil
}

// markShared is on the write role of a database that several Databases have had. None of them drops it.
const markShared = "Shared by several Holdfast Databases"

// putGroups comes before the database, which cannot be made and marked in one transaction. So the read role's mark is the database's.
// An owner that was there before is never marked, and so never dropped.
func (a *administrator) putGroups(ctx context.Context, claim engine.Claim, name string, was present, roles v1alpha1.Roles, found map[string]role) error {
	var s script
	if mark := found[roles.Read].Mark; was.Owner != "" && mark != claim.Mark {
		if take, err := claim.Take(fmt.Sprintf("database %q", name), mark); err != nil {
			return err
		} else if !take {
			s.add(`COMMENT ON ROLE %s IS '`+markShared+`'`, roles.Write)
		}
	}
	shared := len(s) > 0 || found[roles.Write].Mark == markShared
	err := a.claim(&s, claim, roles.Read, found)
	if err == nil && !shared {
		err = a.claim(&s, claim, roles.Write, found)
	}
	switch owner, exists := found[roles.Owner]; {
	case err != nil:
	case owner.Privileged:
		err = fault.Final("role %q runs the server, so users cannot act as it; set spec.owner to another", roles.Owner)
	case !exists:
		err = a.claim(&s, claim, roles.Owner, found)
	case owner.Mark != claim.Mark && roles.Owner != was.Owner:
		_, err = claim.Take(fmt.Sprintf("role %q", roles.Owner), owner.Mark)
	}
	if err != nil {
		return err
	}
	for _, owner := range slices.Compact([]string{roles.Owner, cmp.Or(was.Owner, roles.Owner)}) {
		if !a.superuser && !found[owner].Held {
			s.add(`GRANT %s TO SESSION_USER`, owner)
		}
	}
	return s.run(ctx, a.session)
}

func (a *administrator) DropDatabase(ctx context.Context, mark, name string) (string, error) {
	own, err := a.marked(ctx, mark)
	read := names.Role(name, "read")
	write, writeErr := a.roles(ctx, names.Role(name, "write"))
	if err = cmp.Or(err, writeErr); err != nil || !slices.Contains(own, read) || write[names.Role(name, "write")].Mark == markShared || name == a.appDatabase {
		return fmt.Sprintf("Database %q was not dropped, as it is not this resource's alone.", name), err
	}
	var clients []string // An admin that is no superuser can end the sessions only of the roles that it has made.
	err = a.session.QueryRow(ctx, `SELECT array(SELECT DISTINCT usename::text FROM pg_stat_activity
		WHERE datname = $1 AND starts_with(shobj_description(usesysid, 'pg_authid'), $2))`, name, engine.MarkUser).Scan(&clients)
	var shut, drop script
	if len(clients) > 0 {
		shut.add(`ALTER DATABASE %s ALLOW_CONNECTIONS false`, name)
	}
	drop.add(`DROP DATABASE IF EXISTS %s WITH (FORCE)`, name)
	for _, s := range []script{shut, a.as(clients, a.endSessions(clients, "datname = "+a.literal(name))), drop} {
		if err == nil {
			err = s.run(ctx, a.session)
		}
	}
	if err != nil {
		var reopen script
		reopen.add(`ALTER DATABASE %s ALLOW_CONNECTIONS true`, name)
		_ = reopen.run(ctx, a.session) // The first error is the one that counts.
		return "", err
	}
	return a.dropRoles(ctx, append(slices.DeleteFunc(own, func(role string) bool { return role == read }), read))
}

// dropRoles leaves one that something else depends on.
func (a *administrator) dropRoles(ctx context.Context, roles []string) (note string, err error) {
	for _, role := range roles {
		var s script
		s.add(`DROP ROLE IF EXISTS %s`, role)
		if err = s.run(ctx, a.session); codeOf(err) == stillNeeded {
			note = fmt.Sprintf("Role %q stays, and cannot log in: %v", role, err)
		} else if err != nil {
			return "", err
		}
	}
	return note, nil
}
