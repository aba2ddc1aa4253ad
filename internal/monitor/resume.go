package monitor

import (
	"context"
	"errors"
	"time"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/preflight"
)

// stall is what a monitor knows of the request that has stalled.
type stall struct {
	request v1alpha1.Serial
	checks  pace
	// refused says that the checks have failed since, or when, it ended.
	refused bool
}

// resume asks again for a spec that the checks no longer refuse. A provision or a teardown that failed for another cause
// harms nothing by being tried again, ever less often. An upgrade would take a standby down each time, so that waits.
func (m *monitor) resume(ctx context.Context, c *v1alpha1.DatabaseCluster) error {
	result, request := v1alpha1.Result(c.Condition(v1alpha1.ConditionStalled).Reason), c.Request()
	if !c.Stalled() || !idle(c) || result == v1alpha1.Cancelled || result == v1alpha1.ReasonRolledBack {
		return nil
	}
	if request.Type == v1alpha1.OperationTeardown && c.DeleteOptions().FinalBackup { // Each try shuts the clients out.
		return m.retryIfDoomed(ctx, c)
	}
	if m.stall.request != request.Serial {
		// The checks do not include a rehearsal, which would copy all the data at each try.
		rehearsed := c.Status.Epoch != "" && string(c.Spec.WithDefaults().Version) > c.Status.Version && c.Status.Version != ""
		m.stall = stall{request: request.Serial, refused: result == v1alpha1.Refused && !rehearsed}
	}
	if m.heard(surroundings) {
		m.stall.checks = pace{}
	}
	if !m.stall.checks.due(time.Minute) {
		return nil
	}
	if request.Type != v1alpha1.OperationTeardown {
		live, err := inventory.Read(ctx, m.kube, names.Of(c))
		if err == nil {
			_, err = preflight.Check{Kube: m.kube, Cluster: c, Live: live, Installation: m.installation}.Whole(ctx)
		}
		if m.stall.refused = m.stall.refused || fault.IsFinal(err) && !errors.Is(err, preflight.ErrNoPrimary); fault.IsFinal(err) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	first := time.Minute
	if m.stall.refused {
		first = time.Second
	}
	same := func(o v1alpha1.Outcome) bool { return o.Action == 0 && o.Generation == request.Generation }
	if !m.stall.refused && request.Type == v1alpha1.OperationUpgrade || !rested(c.Status.History, first, time.Hour, same) {
		return nil
	}
	return m.ask(ctx, c, idle, func(now *v1alpha1.DatabaseCluster) { now.Retry(self) })
}

// retryIfDoomed keeps a final backup that has failed from holding up the deletion of the whole namespace.
func (m *monitor) retryIfDoomed(ctx context.Context, c *v1alpha1.DatabaseCluster) error {
	if !m.stall.checks.due(examEvery) {
		return nil
	}
	if terminating, err := m.kube.Terminating(ctx, c.Namespace); err != nil || !terminating {
		return err
	}
	return m.ask(ctx, c, idle, func(now *v1alpha1.DatabaseCluster) { now.Retry(self) })
}
