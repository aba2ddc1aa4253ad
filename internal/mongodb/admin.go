package mongodb

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

const (
	// ledger is the database of Holdfast's own notes, since a role cannot carry a mark.
	ledger = "holdfast"
	// markField is where a user's custom data has its mark.
	markField = "holdfast"
	// lockTime is how long the lock of an Admin that has died lasts.
	lockTime = 10 * time.Second
)

// administrator implements engine.Admin.
type administrator struct {
	address
	member
	trust  *tls.Config
	unlock func()
}

// Administer implements engine.Engine.
func (Engine) Administer(ctx context.Context, server engine.Server) (_ engine.Admin, err error) {
	a := &administrator{address: address{server.Cluster, server.Login[engine.KeyAuthority]}, trust: &tls.Config{RootCAs: server.TLS.RootCAs}, unlock: func() {}}
	if a.member, err = connect(hostPort(server.TLS.ServerName), a.trust, system(server.Key), nil); err != nil {
		return nil, err
	}
	if now, err := ask[hello](ctx, a.member, "hello", 1); err != nil || !now.Primary {
		a.close()
		return nil, k8s.Waiting("%s", cause(cmp.Or(err, errors.New("its Service does not lead to the primary"))))
	}
	return a, nil
}

func (a *administrator) Close() {
	a.unlock()
	a.close()
}

func (a *administrator) Lock(ctx context.Context, mark string) error {
	locks, until := a.Database(ledger).Collection("locks"), time.Now().Add(lockTime)
	_, err := locks.UpdateOne(ctx, doc("_id", mark, "until", doc("$lt", time.Now())), doc("$set", doc("until", until)), options.UpdateOne().SetUpsert(true))
	if mongo.IsDuplicateKeyError(err) {
		return errors.New("an earlier try still holds its lock")
	}
	a.unlock = func() { _, _ = locks.DeleteOne(ctx, doc("_id", mark, "until", until)) } // It expires anyway.
	return err
}

// note is a database's mark.
type note struct {
	Name string `bson:"_id"`
	Mark string `bson:"mark"`
	// Shared says that several Databases have had it. None of them drops it.
	Shared bool `bson:"shared,omitempty"`
}

func (a *administrator) notes(ctx context.Context, filter bson.D) (found []note, err error) {
	cursor, err := a.Database(ledger).Collection("databases").Find(ctx, filter)
	if err == nil {
		err = cursor.All(ctx, &found)
	}
	return found, err
}

func rolesOf(name string) v1alpha1.Roles {
	return v1alpha1.Roles{Read: names.Role(name, "read"), Write: names.Role(name, "write"), Owner: names.Role(name, "owner")}
}

// inapplicable refuses the first field that is set.
func inapplicable(set map[string]bool) error {
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if set[name] {
			return fault.Final("spec.%s does not apply to MongoDB; remove it", name)
		}
	}
	return nil
}

// PutDatabase makes only its roles. A database comes to be with its first collection.
func (a *administrator) PutDatabase(ctx context.Context, claim engine.Claim, name string, spec v1alpha1.DatabaseSpec) (v1alpha1.Roles, error) {
	roles := rolesOf(name)
	if err := inapplicable(map[string]bool{"owner": spec.Owner != "", "schemas": len(spec.Schemas) > 0, "extensions": len(spec.Extensions) > 0}); err != nil {
		return roles, err
	}
	if strings.ContainsAny(name, `/\. "$`) || slices.Contains([]string{"admin", "config", "local", ledger}, strings.ToLower(name)) || name == app && spec.DropOnDelete {
		return roles, fault.Final(`database %q is reserved, or has one of /\."$ or a space; choose another spec.name`, name)
	}
	existing, listErr := a.ListDatabaseNames(ctx, doc("name", name))
	noted, err := a.notes(ctx, doc("_id", name))
	mark, take := append(noted, note{})[0].Mark, true
	if err = cmp.Or(listErr, err); err == nil && mark != claim.Mark && (len(existing)+len(noted) > 0 || name == app) {
		take, err = claim.Take(fmt.Sprintf("database %q", name), mark)
	}
	change := doc("mark", claim.Mark)
	if !take {
		change = doc("shared", true)
	}
	if err == nil {
		_, err = a.Database(ledger).Collection("databases").UpdateOne(ctx, doc("_id", name), doc("$set", change), options.UpdateOne().SetUpsert(true))
	}
	changeDocuments := doc("resource", doc("db", name, "collection", ""), "actions", []string{"insert", "update", "remove"})
	for _, fields := range [][]any{
		{roles.Read, "privileges", bson.A{}, "roles", []role{{"read", name}}},
		{roles.Write, "privileges", bson.A{changeDocuments}, "roles", []role{{"read", name}}},
		{roles.Owner, "privileges", bson.A{}, "roles", ownerOf(name)},
	} {
		if fields = append(fields, "writeConcern", durable); err != nil {
			break
		}
		if err = a.run(ctx, append([]any{"updateRole"}, fields...)...); is(err, roleNotFound) {
			err = a.run(ctx, append([]any{"createRole"}, fields...)...)
		}
	}
	return roles, err
}

func (a *administrator) DropDatabase(ctx context.Context, mark, name string) (string, error) {
	if noted, err := a.notes(ctx, doc("_id", name, "mark", mark)); err != nil || len(noted) == 0 || noted[0].Shared || name == app {
		return fmt.Sprintf("Database %q was not dropped, as it is not this resource's alone.", name), err
	}
	for _, role := range rolesOf(name).For(v1alpha1.Owner) { // First, or the next insert would make it again.
		if err := a.run(ctx, "dropRole", role, "writeConcern", durable); err != nil && !is(err, roleNotFound) {
			return "", err
		}
	}
	if err := a.Database(name).Drop(ctx); err != nil {
		return "", err
	}
	_, err := a.Database(ledger).Collection("databases").DeleteOne(ctx, doc("_id", name))
	return "", err
}

func (a *administrator) TryLogin(ctx context.Context, login engine.Credential, database string) error {
	if err := tryLogin(ctx, a.cluster.Host(a.cluster.ReadWrite()), a.trust, login.User, login.Password, database); err != nil {
		return fmt.Errorf("the login does not work: %s", cause(err))
	}
	return nil
}

// Digests has each password's salt, which changes with it and says nothing about it.
func (a *administrator) Digests(ctx context.Context, mark string) (map[string]string, error) {
	digests, userFilter, noteFilter := map[string]string{}, marked, bson.D{}
	if mark != "" {
		userFilter, noteFilter = withMark(mark), doc("mark", mark)
	}
	users, usersErr := a.users(ctx, userFilter)
	for _, u := range users {
		digests[u.Custom.Mark] = names.Hash(fmt.Append(nil, digests[u.Custom.Mark], u.Name, u.Roles, u.Credentials.SHA256.Salt))
	}
	noted, err := a.notes(ctx, noteFilter)
	for _, n := range noted {
		roles, countErr := a.Database("admin").Collection("system.roles").CountDocuments(ctx, doc("db", "admin", "role", doc("$in", rolesOf(n.Name).For(v1alpha1.Owner))))
		digests[n.Mark], err = names.Hash(fmt.Append(nil, n.Name, roles)), cmp.Or(err, countErr)
	}
	return digests, cmp.Or(usersErr, err)
}
