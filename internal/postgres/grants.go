package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// furnish grants on what exists only once, so that a right that the owner has revoked since stays revoked.
func furnish(ctx context.Context, session *pgx.Conn, s script, roles v1alpha1.Roles, spec v1alpha1.DatabaseSpec) error {
	var (
		granted bool
		schemas []string
	)
	err := session.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_default_acl, aclexplode(defaclacl) WHERE pg_get_userbyid(defaclrole) = $1 AND pg_get_userbyid(grantee) = $2),
		array(SELECT nspname::text FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND pg_has_role(nspowner, 'USAGE'))`,
		roles.Owner, roles.Read).Scan(&granted, &schemas)
	if err != nil {
		return refusal(err)
	}
	if !granted {
		for _, schema := range schemas {
			s.add(`REVOKE CREATE ON SCHEMA %s FROM PUBLIC; GRANT USAGE ON SCHEMA %[1]s TO %s, %s; GRANT ALL ON SCHEMA %[1]s TO %[4]s`, schema, roles.Read, roles.Write, roles.Owner)
			for _, right := range rights[:2] { // Everyone may call a function, unless that was revoked.
				s.add(`GRANT `+right.read+` ON ALL `+right.kind+` IN SCHEMA %s TO %s`, schema, roles.Read)
				s.add(`GRANT `+right.write+` ON ALL `+right.kind+` IN SCHEMA %s TO %s, %s`, schema, roles.Write, roles.Owner)
			}
		}
		s.shareFuture(roles.Owner, roles)
	}
	for _, schema := range spec.Schemas {
		s.add(`CREATE SCHEMA IF NOT EXISTS %s AUTHORIZATION %s`, schema, roles.Owner)
	}
	s.add(`SET LOCAL search_path = public`) // Which is where an extension goes.
	for _, extension := range spec.Extensions {
		s.add(`CREATE EXTENSION IF NOT EXISTS %s CASCADE`, extension)
	}
	return s.run(ctx, session)
}

var rights = []struct{ kind, read, write string }{
	{"TABLES", "SELECT", "SELECT, INSERT, UPDATE, DELETE, TRUNCATE"}, {"SEQUENCES", "SELECT", "ALL"}, {"FUNCTIONS", "EXECUTE", "EXECUTE"},
	{"TYPES", "USAGE", "USAGE"}, {"SCHEMAS", "USAGE", "USAGE"},
}

// shareFuture makes the grants reach whatever a role creates, in any schema.
func (s *script) shareFuture(creator string, roles v1alpha1.Roles) {
	for _, right := range rights {
		const grant = `ALTER DEFAULT PRIVILEGES FOR ROLE %s GRANT `
		s.add(grant+right.read+` ON `+right.kind+` TO %s`, creator, roles.Read)
		s.add(grant+right.write+` ON `+right.kind+` TO %s`, creator, roles.Write)
		if creator != roles.Owner {
			s.add(grant+`ALL ON `+right.kind+` TO %s`, creator, roles.Owner)
		}
	}
}
