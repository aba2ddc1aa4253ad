package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/pgbouncer"
)

// role is one as the server has it. Its mark is its comment.
type role struct {
	Name, Mark string
	// Privileged says that its members could act as a superuser or as Holdfast.
	Privileged bool
	// Held says that the admin has its rights.
	Held    bool
	Options []string
}

// privileged is the condition for role.Privileged, on the role with the given oid.
func privileged(oid string) string {
	return `EXISTS (WITH RECURSIVE above (oid) AS (SELECT ` + oid + ` UNION SELECT roleid FROM pg_auth_members, above WHERE member = above.oid)
		SELECT FROM above JOIN pg_roles p USING (oid) WHERE p.rolsuper OR p.rolname IN
			(session_user, '` + pgbouncer.User + `', 'pg_execute_server_program', 'pg_read_server_files', 'pg_write_server_files'))`
}

// roles has those of the given names that exist. In a cluster, a role that a user administers has no mark: that user could have written it.
func (a *administrator) roles(ctx context.Context, wanted ...string) (map[string]role, error) {
	found, err := rows[role](ctx, a.session, `SELECT rolname::text, coalesce(CASE WHEN NOT $2 OR NOT EXISTS (SELECT FROM pg_auth_members WHERE roleid = r.oid AND admin_option)
		THEN shobj_description(oid, 'pg_authid') END, ''), `+privileged("r.oid")+`,
		pg_has_role(oid, 'USAGE'), array(SELECT option FROM (VALUES ('CREATEDB', rolcreatedb), ('CREATEROLE', rolcreaterole),
			('REPLICATION', rolreplication), ('BYPASSRLS', rolbypassrls)) options (option, has) WHERE has)
		FROM pg_roles r WHERE rolname = ANY ($1::name[])`, wanted, a.appUser != "")
	byName := map[string]role{}
	for _, one := range found {
		byName[one.Name] = one
	}
	return byName, err
}

// marked lists the roles that have a mark.
func (a *administrator) marked(ctx context.Context, mark string) (found []string, err error) {
	err = a.session.QueryRow(ctx, `SELECT array(SELECT pg_get_userbyid(objoid)::text FROM pg_shdescription
		WHERE classoid = 'pg_authid'::regclass AND description = $1 ORDER BY objoid)`, mark).Scan(&found)
	return found, refusal(err)
}

// claim adds what makes a role exist, and be the resource's to use.
func (a *administrator) claim(s *script, claim engine.Claim, name string, found map[string]role) (err error) {
	have, exists := found[name]
	take := !exists
	switch {
	case !exists:
		s.add(`CREATE ROLE %s`, name)
	case have.Mark == claim.Mark:
	case have.Privileged || name == a.appUser:
		return fault.Final("role %q runs the server or is the cluster's own, and cannot be taken over; choose another name", name)
	default:
		take, err = claim.Take(fmt.Sprintf("role %q", name), have.Mark)
	}
	if take {
		*s = append(*s, `COMMENT ON ROLE `+quote(name)+` IS `+a.literal(claim.Mark))
	}
	return err
}

// Digests has, for a superuser, the version of each role's row. That changes with the password, and says nothing about it.
func (a *administrator) Digests(ctx context.Context, mark string) (digests map[string]string, err error) {
	roles := `(SELECT *, '' version FROM pg_roles)`
	if a.superuser {
		roles = `(SELECT *, xmin::text version FROM pg_authid)`
	}
	err = a.session.QueryRow(ctx, `SELECT coalesce(jsonb_object_agg(description, digest), '{}') FROM (
		SELECT description, to_hex(hashtextextended(string_agg((r.oid, version, rolname, rolcanlogin, rolsuper, rolcreatedb, rolcreaterole, rolreplication,
			rolbypassrls, rolconnlimit, extract(epoch FROM rolvaliduntil),
			array(SELECT roleid FROM pg_auth_members WHERE member = r.oid AND NOT admin_option ORDER BY 1),
			array(SELECT (d.oid, datdba, has_database_privilege('public', d.oid, 'CONNECT')) FROM pg_shdepend JOIN pg_database d ON d.oid = objid
				WHERE refclassid = 'pg_authid'::regclass AND refobjid = r.oid AND classid = 'pg_database'::regclass AND deptype = 'a' ORDER BY 1),
			array(SELECT DISTINCT dbid FROM pg_shdepend
				WHERE refclassid = 'pg_authid'::regclass AND refobjid = r.oid AND classid = 'pg_default_acl'::regclass AND deptype = 'o' ORDER BY 1)
		)::text, '' ORDER BY r.oid), 0)) digest
		FROM pg_shdescription JOIN `+roles+` r ON r.oid = objoid
		WHERE classoid = 'pg_authid'::regclass AND (description = $1 OR $1 = '' AND description LIKE 'Holdfast %') GROUP BY description) marks`, mark).Scan(&digests)
	return digests, refusal(err)
}

func (a *administrator) LockOut(ctx context.Context, kept []string) error {
	var orphans []string
	err := a.session.QueryRow(ctx, `SELECT array(SELECT rolname::text FROM pg_shdescription JOIN pg_roles r ON r.oid = objoid
		WHERE classoid = 'pg_authid'::regclass AND rolcanlogin AND starts_with(description, $1) AND description NOT IN (SELECT unnest($2::text[])))`,
		engine.MarkUser, kept).Scan(&orphans)
	return cmp.Or(refusal(err), a.shut(ctx, orphans))
}
