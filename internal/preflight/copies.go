package preflight

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// ErrNoPrimary is a refusal that comes and goes with any failover.
var ErrNoPrimary = fault.Final("the change copies the data to new volumes, and there is no primary to copy it from")

// converts reports whether a target that Render has returned is a major upgrade.
func (c Check) converts(target *engine.Manifests) bool {
	return c.Epoch == "" && c.Live.Applied != nil && target.Epoch != c.Live.Applied.Epoch
}

// copies checks a change that copies the primary's data to new volumes.
func (c Check) copies(ctx context.Context, e engine.Engine, target *engine.Manifests) error {
	applied := c.Live.Applied
	if applied == nil || c.Epoch != "" || applied.Hibernated && target.Hibernated {
		return nil
	}
	moves := !c.converts(target) && len(c.misfits(target.Blueprint)) > 0
	switch {
	case applied.Hibernated && (moves || applied.Spec.Version != target.Spec.Version):
		return fault.Final("a new version, or a move to other volumes, needs the cluster to run first: holdfast wake %s -n %s", c.Cluster.Name, c.Cluster.Namespace)
	case !moves && !c.converts(target):
		return nil
	case c.Live.Primary() == "" && c.Live.Target != nil: // What was cut short has to be put right first.
		return nil
	case c.Live.Primary() == "":
		return ErrNoPrimary
	}
	data, err := c.dataSize(ctx, e)
	// The log takes up to a quarter of a volume.
	if needed := (data/3*4>>20 + 64) << 20; needed > target.VolumeBytes() {
		return fault.Final("spec.storage.size: the data takes %s, and with its log does not fit in %s; ask for at least %s",
			backups.Size(data), new(target.Storage().Size), resource.NewQuantity(needed, resource.BinarySI))
	}
	return err
}

// dataSize is 0 for a client that cannot ask. The worker asks again.
func (c Check) dataSize(ctx context.Context, e engine.Engine) (int64, error) {
	kube, limit := c.Kube, 20*time.Second
	if c.outside {
		kube, limit = kube.FromOutside(), 3*time.Second
	}
	db := e.Open(kube, c.Live.Applied.Cluster, c.Live.Applied.Epoch)
	defer db.Close()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	size, err := db.DataSize(ctx)
	if c.outside {
		err = nil
	}
	return size, err
}
