package mongodb

import (
	"context"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// user is one as the server stores it.
type user struct {
	Name   string `bson:"user"`
	Roles  []role `bson:"roles"`
	Custom struct {
		Mark string `bson:"holdfast"`
	} `bson:"customData"`
	Credentials struct {
		SHA256 struct{ Salt string } `bson:"SCRAM-SHA-256"`
	} `bson:"credentials"`
}

// marked selects the users of any DatabaseUser.
var marked = doc("customData."+markField, bson.Regex{Pattern: "^" + engine.MarkUser})

func withMark(mark string) bson.D { return doc("customData."+markField, mark) }

func (m member) users(ctx context.Context, filter bson.D) (found []user, err error) {
	cursor, err := m.Database("admin").Collection("system.users").Find(ctx, append(doc("db", "admin"), filter...), options.Find().SetSort(doc("user", 1)))
	if err == nil {
		err = cursor.All(ctx, &found)
	}
	return found, err
}

// dropUsers also ends what their open connections may do.
func (m member) dropUsers(ctx context.Context, filter bson.D, spare func(user) bool) error {
	found, err := m.users(ctx, filter)
	for _, u := range found {
		if err == nil && (spare == nil || !spare(u)) {
			err = m.run(ctx, "dropUser", u.Name, "writeConcern", durable)
		}
	}
	return err
}

// PutUser cannot have the server end a grace period, so the next pass does.
func (a *administrator) PutUser(ctx context.Context, claim engine.Claim, wanted engine.User) error {
	spec := wanted.Spec
	if err := inapplicable(map[string]bool{"options": len(spec.Options) > 0, "memberOf": len(spec.MemberOf) > 0, "connectionLimit": spec.ConnectionLimit != nil}); err != nil {
		return err
	}
	var roles []role
	own, err := a.users(ctx, withMark(claim.Mark))
	if err != nil {
		return err
	}
	for _, grant := range wanted.Grants {
		name := grant.Roles.For(grant.Access)
		there := func(r role) bool { return slices.Contains(grant.Roles.For(v1alpha1.Owner), r.Role) }
		if grant.Kept && !slices.ContainsFunc(own, func(u user) bool { return slices.ContainsFunc(u.Roles, there) }) { // It was dropped.
			continue
		}
		roles = append(roles, role{name[len(name)-1], "admin"})
	}
	for _, login := range wanted.Logins {
		found, err := a.users(ctx, doc("user", login.User))
		if login.User == app || login.User == system("").Username {
			return fault.Final("user %q is the cluster's own, and cannot be taken over; choose another name", login.User)
		}
		if len(found) > 0 && found[0].Custom.Mark != claim.Mark {
			_, err = claim.Take(fmt.Sprintf("user %q", login.User), found[0].Custom.Mark)
		}
		if err != nil {
			return err
		}
	}
	err = a.dropUsers(ctx, withMark(claim.Mark), func(u user) bool {
		return !wanted.Revoked && slices.ContainsFunc(wanted.Logins, func(login engine.Credential) bool { return login.User == u.Name })
	})
	for _, login := range wanted.Logins {
		if err == nil {
			err = a.putUser(ctx, login.User, login.Password, claim.Mark, roles)
		}
	}
	return err
}

func (a *administrator) DropUser(ctx context.Context, mark string) (string, error) {
	return "", a.dropUsers(ctx, withMark(mark), nil)
}

func (a *administrator) LockOut(ctx context.Context, kept []string) error {
	return a.dropUsers(ctx, marked, func(u user) bool { return slices.Contains(kept, u.Custom.Mark) })
}

func (d *database) PutUsers(ctx context.Context, _ *v1alpha1.ClusterSpec) error {
	login, err := d.Read(ctx, d.Cluster.AppSecret())
	if err != nil {
		return err
	}
	return d.withPrimary(ctx, func(m member) error {
		if err := m.run(ctx, "setDefaultRWConcern", 1, "defaultWriteConcern", doc("w", "majority")); err != nil {
			return err
		}
		return m.putUser(ctx, app, string(login[engine.KeyPassword]), "", ownerOf(app))
	})
}

// role names one. Holdfast's own are in the admin database.
type role struct {
	Role     string `bson:"role"`
	Database string `bson:"db"`
}

// ownerOf leaves out userAdmin, whose users would outlive their maker.
func ownerOf(database string) []role { return []role{{"readWrite", database}, {"dbAdmin", database}} }

// putUser keeps the password that the user has, if none is given.
func (m member) putUser(ctx context.Context, name, password, mark string, roles []role) error {
	fields := []any{name, "roles", append([]role{}, roles...), "customData", doc(markField, mark), "writeConcern", durable}
	if password != "" {
		fields = append(fields, "pwd", password, "mechanisms", []string{"SCRAM-SHA-256"})
	}
	err := m.run(ctx, append([]any{"updateUser"}, fields...)...)
	if !is(err, userNotFound) {
		return err
	}
	if password == "" {
		return nil
	}
	return m.run(ctx, append([]any{"createUser"}, fields...)...)
}
