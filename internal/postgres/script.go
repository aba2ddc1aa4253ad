package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// script is statements that run as one transaction.
type script []string

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// add quotes each argument as an identifier.
func (s *script) add(format string, identifiers ...string) {
	quoted := make([]any, len(identifiers))
	for i, name := range identifiers {
		quoted[i] = quote(name)
	}
	*s = append(*s, fmt.Sprintf(format, quoted...))
}

// literal quotes text. Administer has seen that the session can.
func (a *administrator) literal(text string) string {
	escaped, _ := a.session.PgConn().EscapeString(text)
	return "'" + escaped + "'"
}

func (a *administrator) array(texts []string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = a.literal(text)
	}
	return "ARRAY[" + strings.Join(literals, ",") + "]::text[]"
}

func (s script) run(ctx context.Context, session *pgx.Conn) error {
	if len(s) == 0 {
		return nil
	}
	return refusal(session.PgConn().Exec(ctx, strings.Join(s, ";\n")).Close())
}

// as lends an admin that is no superuser the rights of roles, for one transaction. To keep them would, on RDS, make it
// a member of rds_iam through a user, and so end its own password.
func (a *administrator) as(roles []string, work script) script {
	if a.superuser || len(work) == 0 {
		return work
	}
	var before, after script
	for _, role := range roles {
		before.add(`GRANT %s TO SESSION_USER`, role)
		after.add(`REVOKE %s FROM SESSION_USER`, role)
	}
	return slices.Concat(before, work, after)
}

// rows reads a query's rows into a struct's fields, in order.
func rows[T any](ctx context.Context, session *pgx.Conn, query string, args ...any) ([]T, error) {
	result, _ := session.Query(ctx, query, args...) // The rows carry the error.
	all, err := pgx.CollectRows(result, pgx.RowToStructByPos[T])
	return all, refusal(err)
}
