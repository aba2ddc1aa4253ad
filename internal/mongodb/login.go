package mongodb

import (
	"context"
	"crypto/tls"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"k8s.io/client-go/util/cert"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/k8s"
)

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
