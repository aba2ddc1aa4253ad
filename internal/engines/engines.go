// Package engines is the one place that picks an engine.
package engines

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/pgbouncer"
	"github.com/holdfast-db/holdfast/internal/postgres"
)

// Installation is what manifests depend on besides their spec.
type Installation struct {
	// Home is the workers' namespace.
	Home string `envconfig:"HOME_NAMESPACE" required:"true"`
	// Worker is the workers' own image, from which a Job takes the agent.
	Worker string `envconfig:"WORKER_IMAGE" required:"true"`
	// Postgres is an image repository. An image's tag is its major version.
	Postgres string `envconfig:"POSTGRES_IMAGE" required:"true"`
	Pooler   string `envconfig:"POOLER_IMAGE" required:"true"`
}

// For picks the engine of a spec that has its defaults.
func For(spec *v1alpha1.ClusterSpec) (engine.Engine, error) {
	if spec.Engine == v1alpha1.EnginePostgres {
		return postgres.Engine{}, nil
	}
	return nil, fault.Invalid(field.ErrorList{
		field.NotSupported(field.NewPath("spec", "engine"), spec.Engine, []v1alpha1.Engine{v1alpha1.EnginePostgres}),
	})
}

// Existing is the engine of a server that Holdfast does not run.
func Existing() engine.Engine { return postgres.Engine{} }

// Fill gives a blueprint whichever of the installation's images it does not have yet.
func (i Installation) Fill(b *engine.Blueprint) {
	b.Home, b.DefaultImage = i.Home, cmp.Or(b.DefaultImage, i.Postgres+":"+string(b.Spec.Version))
	if b.PoolerImage, b.WorkerImage = cmp.Or(b.PoolerImage, i.Pooler), cmp.Or(b.WorkerImage, i.Worker); b.Spec.Pooler == nil {
		b.PoolerImage, b.WorkerImage = "", ""
	}
}

// RunPooler is the program of a pooler's pod.
var RunPooler = pgbouncer.Supervise
