package mongodb

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// setConfig keeps what it does not know. See https://www.mongodb.com/docs/manual/reference/replica-configuration/.
type setConfig struct {
	Name    string         `bson:"_id"`
	Version int64          `bson:"version"`
	Members []configMember `bson:"members"`
	Rest    bson.M         `bson:",inline"`
}

type configMember struct {
	ID   int    `bson:"_id"`
	Host string `bson:"host"`
	// Horizons has the name that a driver is told if it has come by that name.
	Horizons map[string]string `bson:"horizons,omitempty"`
	// NewlyAdded is set until it has copied the data, and votes.
	NewlyAdded bool   `bson:"newlyAdded,omitempty"`
	Rest       bson.M `bson:",inline"`
}

// readConfig reads the stored one, since replSetGetConfig hides who is newly added. Before there is one, it gives mongo.ErrNoDocuments.
func readConfig(ctx context.Context, m member) (config setConfig, err error) {
	err = m.Database("local").Collection("system.replset").FindOne(ctx, bson.D{}).Decode(&config)
	return config, err
}

func (c setConfig) next() setConfig {
	c.Version++
	delete(c.Rest, "term")
	for i := range c.Members {
		c.Members[i].NewlyAdded = false // Only the server may say so, and it keeps the mark.
	}
	return c
}

func (c setConfig) has(name string) bool {
	return slices.ContainsFunc(c.Members, func(m configMember) bool { return memberOf(m.Host) == name })
}

func (c *setConfig) add(cluster names.Cluster, name string) {
	id := 0
	for slices.ContainsFunc(c.Members, func(m configMember) bool { return m.ID == id }) {
		id++
	}
	c.Members = append(c.Members, configMember{ID: id, Host: hostPort(cluster.Host(name))})
}

// export reports whether it has changed anything. Every member has the horizon, or none.
func (c *setConfig) export(cluster names.Cluster, exported bool) (changed bool) {
	for i, m := range c.Members {
		if c.Members[i].Horizons = nil; exported {
			c.Members[i].Horizons = map[string]string{"clusterset": hostPort(engine.Blueprint{Cluster: cluster}.ClustersetHost(memberOf(m.Host)))}
		}
		changed = changed || !maps.Equal(m.Horizons, c.Members[i].Horizons)
	}
	return changed
}

func newConfig(b engine.Blueprint, members []string) setConfig {
	// A primary that is lost is replaced in half the usual time, and a change of state is heard of sooner.
	config := setConfig{Name: b.Cluster.Name, Version: 1, Rest: bson.M{"settings": doc("electionTimeoutMillis", 5000, "heartbeatIntervalMillis", 500)}}
	for _, name := range members {
		config.add(b.Cluster, name)
	}
	config.export(b.Cluster, b.Spec.ExportServices)
	return config
}

// Join adds one member at a time, and the next once that one votes.
func (d *database) Join(ctx context.Context, b engine.Blueprint, members []string) error {
	if len(members) == 0 {
		return nil
	}
	return d.withPrimary(ctx, func(m member) error { return d.join(ctx, m, members, new(b.Spec.ExportServices)) })
}

// join leaves the horizons as they are if exported is nil.
func (d *database) join(ctx context.Context, m member, members []string, exported *bool) error {
	config, err := readConfig(ctx, m)
	if err != nil {
		return err
	}
	for _, joining := range config.Members {
		if name := memberOf(joining.Host); joining.NewlyAdded && slices.Contains(members, name) {
			return cmp.Or(d.Health(ctx, name), error(k8s.Waiting("instance %s does not vote yet", name)))
		}
	}
	export, missing := ptr.Deref(exported, config.Members[0].Horizons != nil), slices.IndexFunc(members, func(name string) bool { return !config.has(name) })
	if missing >= 0 {
		config.add(d.Cluster, members[missing])
	}
	if changed := config.export(d.Cluster, export); !changed && missing < 0 {
		return nil
	}
	return cmp.Or(m.run(ctx, "replSetReconfig", config.next()), error(&k8s.Pending{Reason: "the set has a new configuration", Progress: config.Version}))
}

func (d *database) Leave(ctx context.Context, name string) error {
	return d.withPrimary(ctx, func(m member) error {
		config, err := readConfig(ctx, m)
		if err != nil || !config.has(name) {
			return err
		}
		config.Members = slices.DeleteFunc(config.Members, func(other configMember) bool { return memberOf(other.Host) == name })
		return m.run(ctx, "replSetReconfig", config.next())
	})
}
