//go:build cluster

package e2e

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

// member is one's admin database, logged in as the members are.
func (s *scene) member(name string) *mongo.Database {
	key := string(s.secret(s.TLSSecret())[engine.KeyPassword])
	return s.mongo("mongodb://__system:"+key+"@"+s.Host(name)+"/?authSource=local&tls=true&tlsInsecure=true&directConnection=true", nil).Database("admin")
}

func (s *scene) asSystem(command bson.D) bson.Raw {
	s.Helper()
	return must(s.member(s.live().Primary()).RunCommand(s.ctx, command).Raw())(s)
}

func (s *scene) compatibility() string {
	return s.asSystem(bson.D{{Key: "getParameter", Value: 1}, {Key: "featureCompatibilityVersion", Value: 1}}).Lookup("featureCompatibilityVersion", "version").StringValue()
}

func (s *scene) term() int64 {
	return s.asSystem(bson.D{{Key: "replSetGetStatus", Value: 1}}).Lookup("term").Int64()
}

func TestAReplicaSetGrowsUpgradesAndComesBackWithNoWriteFailed(t *testing.T) {
	s := parallelScene(t, 1)
	example := s.example("mongodb.yaml", "events")
	s.cli(0, example, "plan", "-f", "-")
	assert.Contains(t, s.cli(2, strings.Replace(example, "instances: 3", "instances: 2", 1), "apply", "-f", "-"), "a set of two")
	assert.Contains(t, s.cli(2, example+"  pooler: {}\n", "apply", "-f", "-"), "spec.pooler: Forbidden: does not apply to MongoDB")
	s.spec.Engine, s.spec.Version = v1alpha1.EngineMongoDB, "7.0"
	s.succeeds(s.apply())
	for _, uri := range []string{"tls=false", "tls=true&tlsInsecure=true"} {
		_, err := rig.Documents{Client: s.mongo("mongodb://"+s.Host(s.ReadWrite())+"/?serverSelectionTimeoutMS=1000&"+uri, nil)}.Numbers(s.ctx)
		assert.Error(t, err, "with no login")
	}
	writer := s.write()
	s.spec.Instances = 3
	s.succeeds(s.apply())

	s.spec.Version = "9.0"
	_, err := s.client.Apply(s.ctx, s.manifest())
	require.ErrorContains(t, err, "one release at a time: the next is 8.0")
	s.spec.Version, s.spec.Image = "8.0", "localhost/holdfast-mongodb:7.0"
	assert.Contains(t, s.ends(s.apply(), v1alpha1.Undone), "spec.version is 8.0")
	assert.Equal(t, "7.0", s.compatibility())
	s.asSystem(bson.D{{Key: "setFeatureCompatibilityVersion", Value: "6.0"}, {Key: "confirm", Value: true}})
	term, primary := s.term(), s.live().Primary()
	s.spec.Image, s.spec.Parameters = "", map[string]v1alpha1.Scalar{"cursorTimeoutMillis": "300000"}
	s.succeeds(s.apply())
	assert.Equal(t, "8.0", s.compatibility())
	assert.Equal(t, term+1, s.term(), "one step-down")
	assert.NotEqual(t, primary, s.live().Primary())
	s.keeps(writer)
	assert.Empty(t, writer.Stop().Failures)

	s.part("users", (*scene).mongoUsers)
	s.part("outages", (*scene).mongoOutages)
}

func (s *scene) mongoOutages() {
	extended(s.T)
	writer := s.write()
	s.succeeds(s.delete(retain))
	rows := writer.Stop()
	s.succeeds(s.apply())
	assert.Zero(s, must(rows.Lost(s.ctx, s.table()))(s))

	writer = s.write()
	s.local("kill", s.Namespace, names.Pod(s.live().Primary()), names.DatabaseContainer)
	s.keeps(writer)
	s.calm()
	standbys := s.standbys()
	s.cli(0, "", "rebuild", "db", standbys[0], "--yes")

	// With two of three stopped, only a failover gives it a primary.
	rows, primary := writer.Stop(), s.live().Primary()
	for _, name := range standbys {
		s.cli(0, "", "fence", "db", name)
	}
	s.shows(v1alpha1.ConditionAvailable, "False NoPrimary")
	s.cli(0, "", "failover", "db", primary, "--yes")
	s.shows(v1alpha1.ConditionReplicating, "False NoStandby: The primary commits alone")
	rows.Acknowledged = append(rows.Acknowledged, s.write().Stop().Acknowledged...)

	// The other two are a majority of the set that their volumes remember, and lack those rows.
	s.cli(0, "", "fence", "db", primary)
	for _, name := range standbys {
		s.cli(0, "", "unfence", "db", name)
	}
	s.eventually("both serve", func(t assert.TestingT) { assert.True(t, s.live().Ready(standbys[0]) && s.live().Ready(standbys[1])) })
	for end := time.Now().Add(12 * time.Second); time.Now().Before(end); time.Sleep(time.Second) { // That is two elections' timeouts.
		require.Empty(s, s.live().Primary())
	}
	s.cli(0, "", "unfence", "db", primary)
	s.calm()
	s.cli(0, "", "switchover", "db")
	assert.Zero(s, must(rows.Lost(s.ctx, s.table()))(s))
}

func (s *scene) mongoUsers() {
	shop, odd := s.database("shop"), s.database("odd")
	shop.Spec.DropOnDelete, odd.Spec.Schemas = true, []string{"a"}
	reading, writing, owning := s.user("reader", v1alpha1.Read, shop), s.user("writer", v1alpha1.Write, shop), s.user("owner", v1alpha1.Owner, shop)
	reading.Spec.Name = `the "reader":@/é`
	s.save(odd)
	s.grant(reading, writing, owning, shop)
	s.says(odd, "Refused: spec.schemas does not apply to MongoDB")
	as := func(user string) *mongo.Collection {
		return s.mongo(string(s.secret(user + "-login")[engine.KeyURI]), nil).Database("shop").Collection("later")
	}
	insert := func(c *mongo.Collection) error { _, err := c.InsertOne(s.ctx, bson.M{}); return err }
	index := func(c *mongo.Collection) error {
		_, err := c.Indexes().CreateOne(s.ctx, mongo.IndexModel{Keys: bson.M{"a": 1}, Options: options.Index()})
		return err
	}
	find := func(c *mongo.Collection) error { return c.FindOne(s.ctx, bson.M{}).Err() }
	reader, writer, owner := as("reader"), as("writer"), as("owner")
	require.NoError(s, errors.Join(index(owner), insert(writer), find(reader)))
	for _, err := range []error{insert(reader), index(writer), writer.Drop(s.ctx), find(owner.Database().Client().Database("app").Collection("written"))} {
		assert.ErrorContains(s, err, "Unauthorized")
	}
	writing.Spec.Grants[0].Access = v1alpha1.Read
	s.grant(writing)
	assert.ErrorContains(s, insert(writer), "Unauthorized")

	s.cli(0, "", "rotate", "owner")
	assert.NoError(s, errors.Join(insert(owner), insert(as("owner"))))
	s.cli(0, "", "rotate", "owner", "--revoke")
	assert.Error(s, insert(owner))
	assert.NoError(s, insert(as("owner")))
	s.remove(writing)
	assert.Error(s, find(writer))
	s.remove(shop, odd)
	s.says(reading, "Waiting")
	s.remove(reading, owning)
	assert.NotContains(s, s.asSystem(bson.D{{Key: "listDatabases", Value: 1}}).String(), "shop")
}
