package preflight

import (
	"context"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/plan"
)

// Goal is what to plan for, to reach the target.
func (c Check) Goal(target *engine.Manifests) plan.Goal {
	return plan.Goal{
		Target: target, Live: c.Live.As(target.Epoch), BackingUp: len(c.Cluster.Status.Backups) > 0, Source: c.cloning(target),
		Converts: c.converts(target), DataBytes: c.dataBytes,
	}
}

// Steps plans a provision or an upgrade, whichever the cluster needs.
func (c Check) Steps(target *engine.Manifests) []plan.Step {
	if c.Live.Provisioned(c.Cluster) {
		return plan.Upgrade(c.Goal(target))
	}
	return plan.Provision(c.Goal(target))
}

// Preview is the plan as far as a client outside the Kubernetes cluster can know it.
func (c Check) Preview(ctx context.Context) ([]plan.Step, error) {
	var first []plan.Step
	if !c.Live.Provisioned(c.Cluster) && c.Live.Unfinished(c.Cluster) {
		// What an unfinished provision leaves is only known once it has been taken apart.
		c.Live, first = &inventory.Inventory{Record: &inventory.Record{}}, plan.Retain()
	}
	c.Installation = engines.Installation{Home: "default", Postgres: "default", MongoDB: "default", Pooler: "default", Worker: "default"} // The worker knows the real ones, and no step depends on them.
	c.outside = true
	target, err := c.Render(ctx)
	if err != nil {
		return nil, err
	}
	if e, err := engines.For(target.Spec); err == nil && c.converts(target) {
		c.dataBytes, _ = c.dataSize(ctx, e) // It has no error outside.
	}
	steps := c.Steps(target)
	return slices.Concat(first, c.Waits(target, steps, "", time.Now()), steps), nil
}
