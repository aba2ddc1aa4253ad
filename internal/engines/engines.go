// Package engines is the one place that picks an engine.
package engines

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/mongodb"
	"github.com/holdfast-db/holdfast/internal/pgbackrest"
	"github.com/holdfast-db/holdfast/internal/pgbouncer"
	"github.com/holdfast-db/holdfast/internal/postgres"
)

// Installation is what manifests depend on besides their spec.
type Installation struct {
	// Home is the workers' namespace.
	Home string `envconfig:"HOME_NAMESPACE" required:"true"`
	// Worker is the workers' own image, from which a Job takes the agent.
	Worker string `envconfig:"WORKER_IMAGE" required:"true"`
	// Postgres and MongoDB are image repositories. An image's tag is its major version.
	Postgres string `envconfig:"POSTGRES_IMAGE" required:"true"`
	MongoDB  string `envconfig:"MONGODB_IMAGE" required:"true"`
	Pooler   string `envconfig:"POOLER_IMAGE" required:"true"`
}

var all = map[v1alpha1.Engine]struct {
	engine.Engine
	repository func(Installation) string
}{
	v1alpha1.EnginePostgres: {postgres.Engine{}, func(i Installation) string { return i.Postgres }},
	v1alpha1.EngineMongoDB:  {mongodb.Engine{}, func(i Installation) string { return i.MongoDB }},
}

// For picks the engine of a spec that has its defaults.
func For(spec *v1alpha1.ClusterSpec) (engine.Engine, error) {
	if found, known := all[spec.Engine]; known {
		return found.Engine, nil
	}
	return nil, fault.Invalid(field.ErrorList{field.NotSupported(field.NewPath("spec", "engine"), spec.Engine, slices.Sorted(maps.Keys(all)))})
}

// Wrap puts another engine in the place of each. It is for the start of a process, before any is picked.
func Wrap(wrap func(engine.Engine) engine.Engine) {
	for name, entry := range all {
		entry.Engine = wrap(entry.Engine)
		all[name] = entry
	}
}

// ReplaysLog is the engine's answer, for a spec with or without its defaults.
func ReplaysLog(spec *v1alpha1.ClusterSpec) bool {
	e, err := For(spec.WithDefaults())
	return err == nil && e.ReplaysLog()
}

// Existing is the engine of a server that Holdfast does not run.
func Existing() engine.Engine { return postgres.Engine{} }

// Fill gives a blueprint whichever of the installation's images it does not have yet.
func (i Installation) Fill(b *engine.Blueprint) {
	b.Home, b.DefaultImage = i.Home, cmp.Or(b.DefaultImage, all[b.Spec.Engine].repository(i)+":"+string(b.Spec.Version))
	if b.PoolerImage, b.WorkerImage = cmp.Or(b.PoolerImage, i.Pooler), cmp.Or(b.WorkerImage, i.Worker); b.Spec.Pooler == nil {
		b.PoolerImage = ""
	}
}

// Supervisors are the programs of the pods that stay, by the name that follows "holdfast agent".
var Supervisors = map[string]func(ctx context.Context, args []string) error{
	"pooler": pgbouncer.Supervise, "pgbackrest": pgbackrest.Supervise, "mongod": mongodb.Supervise,
}
