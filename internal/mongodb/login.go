package mongodb

import (
	"context"
	"crypto/tls"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"k8s.io/client-go/util/cert"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/k8s"
)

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

func credential(user, password string) *options.Credential {
	return &options.Credential{AuthMechanism: "SCRAM-SHA-256", AuthSource: "admin", Username: user, Password: password}
}

// Login uses the URI as an application would. A write that matches nothing still waits for a majority.
func (d *database) Login(ctx context.Context) error {
	return d.as(ctx, d.Cluster.AppSecret(), func(login map[string][]byte, trust *tls.Config) error {
		client, err := mongo.Connect(options.Client().ApplyURI(string(login[engine.KeyVerifiedURI])).SetTLSConfig(trust).SetTimeout(silence))
		if err != nil {
			return err
		}
		defer member{client}.close()
		_, err = client.Database(app).Collection("holdfast").DeleteOne(ctx, doc("_id", bson.NewObjectID()))
		return err
	})
}

func (d *database) TryLogin(ctx context.Context, secret, service string) error {
	return d.as(ctx, secret, func(login map[string][]byte, trust *tls.Config) error {
		return tryLogin(ctx, d.Cluster.Host(service), trust, string(login[engine.KeyUser]), string(login[engine.KeyPassword]), string(login[engine.KeyDatabase]))
	})
}

func tryLogin(ctx context.Context, host string, trust *tls.Config, user, password, database string) error {
	m, err := connect(hostPort(host), trust, credential(user, password), nil)
	if err != nil {
		return err
	}
	defer m.close()
	_, err = m.Database(database).ListCollectionNames(ctx, doc("name", ""), options.ListCollections().SetNameOnly(true))
	return err
}

func (d *database) as(ctx context.Context, secret string, try func(login map[string][]byte, trust *tls.Config) error) error {
	login, err := d.Read(ctx, secret)
	if err != nil {
		return err
	}
	roots, err := cert.NewPoolFromBytes(login[engine.KeyAuthority])
	if err == nil {
		err = try(login, &tls.Config{RootCAs: roots})
	}
	if err == nil {
		return nil
	}
	pending := k8s.Waiting("the login in Secret %s does not work: %s", secret, cause(err))
	if is(err, authenticationFailed) {
		pending.Cause = engine.ErrWrongPassword
	}
	return pending
}
