package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// A role has one password, so a user is two roles that take turns. The second is a member of the first, and acts as it.

func (a *administrator) PutUser(ctx context.Context, claim engine.Claim, user engine.User) error {
	groups := slices.Clone(user.Spec.MemberOf)
	_, held, err := a.memberships(ctx, user.Names[0], nil)
	if err != nil {
		return err
	}
	// Whatever has the name of a database that was dropped is someone else's.
	user.Grants = slices.DeleteFunc(slices.Clone(user.Grants), func(g v1alpha1.Granted) bool { return g.Kept && !slices.Contains(held, g.Roles.Read) })
	for _, grant := range user.Grants {
		if grant.Roles.Owner == user.Names[0] && grant.Access != v1alpha1.Owner {
			return fault.Final("role %q owns database %q, so it cannot have less than owner access", user.Names[0], grant.Name)
		}
		groups = append(groups, grant.Roles.For(grant.Access)...)
	}
	found, err := a.roles(ctx, append(groups, user.Names[:]...)...)
	if err != nil {
		return err
	}
	for _, group := range user.Spec.MemberOf {
		if role, exists := found[group]; !exists { // Another resource may be about to make it.
			return fmt.Errorf("spec.memberOf: role %q does not exist", group)
		} else if role.Privileged {
			return fault.Final("spec.memberOf: role %q would give the rights of a superuser or of the admin", group)
		}
	}
	// The roles of a database that has been dropped are gone too.
	groups = slices.DeleteFunc(groups, func(group string) bool { return found[group].Name == "" || group == user.Names[0] })
	owned := slices.DeleteFunc(slices.Clone(user.Grants), func(g v1alpha1.Granted) bool { return g.Access != v1alpha1.Owner || found[g.Roles.Read].Name == "" })
	own := user.Names[:1]
	if second := user.Names[1]; found[second].Mark == claim.Mark || loginOf(user, second) != nil {
		own = user.Names[:]
	}
	if err := a.putRoles(ctx, claim, user, own, found, groups, owned); err != nil {
		return err
	}
	if err := a.copySettings(ctx, own); err != nil {
		return err
	}
	for _, grant := range owned {
		var s script
		for _, name := range own {
			s.shareFuture(name, grant.Roles)
		}
		if err := a.in(ctx, grant.Name, func(session *pgx.Conn) error { return a.as(own, s).run(ctx, session) }); err != nil {
			return err
		}
	}
	return a.disown(ctx, own, func(h holding) bool {
		there := func(g v1alpha1.Granted) bool { return g.Name == h.Database }
		adopted := found[own[0]].Mark != claim.Mark && h.Objects && slices.ContainsFunc(user.Grants, there)
		return (h.WasOwner || adopted) && !slices.ContainsFunc(owned, there)
	})
}

// copySettings gives the second role those of the first, such as its search_path. Only FROM CURRENT takes a list as it is stored.
func (a *administrator) copySettings(ctx context.Context, own []string) error {
	if len(own) == 1 {
		return nil
	}
	var copies []string
	err := a.session.QueryRow(ctx, `SELECT array(SELECT format('SELECT pg_catalog.set_config(%L, %L, true); ALTER ROLE %I %s SET %I FROM CURRENT; RESET %5$I',
			option_name, option_value, $2::text, (SELECT format('IN DATABASE %I', datname) FROM pg_database WHERE oid = setdatabase), option_name)
		FROM pg_db_role_setting JOIN pg_roles r ON r.oid = setrole, pg_options_to_table(setconfig) LEFT JOIN pg_settings ON name = option_name
		WHERE rolname = $1 AND option_name <> 'role' AND (coalesce(context, 'user') = 'user' OR context = 'superuser' AND $3))`, own[0], own[1], a.superuser).Scan(&copies)
	for _, one := range copies {
		_ = script{one}.run(ctx, a.session) // Any login can give itself one that fails here, and that must not hold up a revoke.
	}
	return refusal(err)
}

func loginOf(user engine.User, name string) *engine.Credential {
	if i := slices.IndexFunc(user.Logins, func(login engine.Credential) bool { return login.User == name }); i >= 0 {
		return &user.Logins[i]
	}
	return nil
}

// putRoles is one transaction. It ends the sessions that have lost a right inside it, so that a crash cannot spare them, and again after it.
func (a *administrator) putRoles(ctx context.Context, claim engine.Claim, user engine.User, own []string, found map[string]role, groups []string, owned []v1alpha1.Granted) error {
	var (
		made, set, end script
		ended          []string
	)
	for _, name := range own {
		attributes, err := a.attributes(user, name, found[name])
		if err := cmp.Or(err, a.claim(&made, claim, name, found)); err != nil {
			return err
		}
		made = append(made, `ALTER ROLE `+quote(name)+attributes)
		if name != own[0] {
			groups = own[:1]
			set.add(`ALTER ROLE %s SET role = %s`, name, own[0])
		}
		changes, lost, err := a.memberships(ctx, name, groups)
		if made = append(made, changes...); err != nil {
			return err
		}
		if len(lost) > 0 { // Any of them may have taken the role on, with SET ROLE.
			end = a.endSessions(own, "true")
		}
		if found[name].Name != "" && (user.Revoked || loginOf(user, name) == nil) {
			end, ended = append(end, a.endSessions([]string{name}, "true")...), append(ended, name)
		}
		for _, grant := range owned { // What it creates is then every owner's to alter. Its own options would not apply.
			if len(user.Spec.Options)+len(user.Spec.MemberOf) == 0 {
				set.add(`ALTER ROLE %s IN DATABASE %s SET role = %s`, name, grant.Name, grant.Roles.Owner)
			}
		}
	}
	if err := slices.Concat(made, a.as(own, slices.Concat(set, end))).run(ctx, a.session); err != nil {
		return err
	}
	a.evict(ctx, ended)
	return a.as(own, end).run(ctx, a.session)
}

// attributes names only the options that change, since an admin may not even switch off one that it lacks.
func (a *administrator) attributes(user engine.User, name string, has role) (text string, err error) {
	text = " CONNECTION LIMIT " + strconv.Itoa(int(ptr.Deref(user.Spec.ConnectionLimit, -1)))
	for _, option := range v1alpha1.RoleOptions {
		wanted := slices.ContainsFunc(user.Spec.Options, func(o v1alpha1.RoleOption) bool { return o.Usual() == option })
		if wanted != slices.Contains(has.Options, string(option)) {
			text += map[bool]string{true: " ", false: " NO"}[wanted] + string(option)
		}
	}
	login, until := loginOf(user, name), "infinity"
	if login == nil {
		return text + " NOLOGIN PASSWORD NULL", nil
	}
	if !login.Until.IsZero() { // So the grace period ends on time although Holdfast is down.
		until = login.Until.UTC().Format(time.RFC3339)
	}
	if login.Password != "" {
		var stored string
		stored, err = verifier(a.host, name, login.Password)
		text += " PASSWORD " + a.literal(stored)
	}
	return text + " LOGIN VALID UNTIL " + a.literal(until), err
}

// memberships makes a role a member of exactly the groups, and of the roles that it has created itself. It also resets
// the role that it acts as in each database.
func (a *administrator) memberships(ctx context.Context, name string, groups []string) (s script, lost []string, err error) {
	type membership struct{ Group, Grantor, Database string }
	has, err := rows[membership](ctx, a.session, `SELECT pg_get_userbyid(roleid)::text, pg_get_userbyid(grantor)::text, ''
			FROM pg_auth_members JOIN pg_roles r ON r.oid = member WHERE rolname = $1 AND NOT admin_option
		UNION ALL SELECT '', '', datname::text FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase JOIN pg_roles r ON r.oid = setrole
			WHERE rolname = $1 AND EXISTS (SELECT FROM unnest(setconfig) setting WHERE setting LIKE 'role=%')`, name)
	for _, m := range has {
		if m.Database != "" {
			s.add(`ALTER ROLE %s IN DATABASE %s RESET role`, name, m.Database)
		} else if !slices.Contains(groups, m.Group) {
			s.add(`REVOKE %s FROM %s GRANTED BY %s`, m.Group, name, m.Grantor)
			lost = append(lost, m.Group)
		}
	}
	for _, group := range slices.Compact(slices.Sorted(slices.Values(groups))) { // In one order, since each takes a lock.
		if !slices.ContainsFunc(has, func(m membership) bool { return m.Group == group }) {
			s.add(`GRANT %s TO %s`, group, name)
		}
	}
	return s, lost, err
}

// endSessions signals them all, and then waits for each.
func (a *administrator) endSessions(roles []string, condition string) script {
	if len(roles) == 0 {
		return nil
	}
	sessions := ` FROM pg_stat_activity WHERE usename = ANY (` + a.array(roles) + `) AND ` + condition
	return script{`SELECT pg_terminate_backend(pid)` + sessions, `SELECT pg_terminate_backend(pid, 2000)` + sessions}
}
