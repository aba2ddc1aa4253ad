package monitor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/schedule"
)

// grow asks for larger volumes once one is full enough. A file system that is far larger than its claim is shared, and would not grow.
func (m *monitor) grow(ctx context.Context, c *v1alpha1.DatabaseCluster, examined bool) error {
	storage := m.exam.Storage()
	if _, can := storage.NextSize(); !can || !examined || !idle(c) {
		return nil
	}
	cause, usages := fmt.Sprintf("a volume of %s is filling up", &storage.Size), m.report.Load().Usage
	// The storage may have taken longer than the last try waited.
	begun := slices.ContainsFunc(c.Status.History, func(o v1alpha1.Outcome) bool { return o.Cause == cause && o.Result == v1alpha1.Failed })
	for usage := range maps.Values(usages) {
		due := storage.AutoGrow.Due(usage.DiskUsed, usage.DiskSize) || begun && usage.DiskSize > storage.Size.Value()
		if due && usage.DiskSize < 2*storage.Size.Value() && restedFrom(c, cause) {
			return m.act(ctx, c, v1alpha1.OperationGrow, cause)
		}
	}
	return nil
}

// updateInWindow takes a pending update up, with one try each time that the window opens.
func (m *monitor) updateInWindow(ctx context.Context, c *v1alpha1.DatabaseCluster) error {
	const cause = "its maintenance window is open"
	holds := func(kind string) bool { return meta.IsStatusConditionTrue(c.Status.Conditions, kind) }
	if !m.update.True || !idle(c) || c.Deferred() || !holds(v1alpha1.ConditionReady) || c.Annotations[v1alpha1.AnnotationRollout] != "" {
		return nil
	}
	window, _ := schedule.ReadWindow(m.exam.Spec.Maintenance) // It was checked before it was applied.
	if now := time.Now(); window == nil || window.Opens(now).After(now) ||
		slices.ContainsFunc(c.Status.History, func(o v1alpha1.Outcome) bool { return o.Cause == cause && time.Since(o.StartedAt.Time) < window.Length }) {
		return nil
	}
	return m.act(ctx, c, v1alpha1.OperationUpdate, cause)
}

// keepAsleep has nothing to look at, but for pods that an operation has left.
func (m *monitor) keepAsleep(ctx context.Context, c *v1alpha1.DatabaseCluster) error {
	m.report.Store(nil)
	err := errors.Join(m.publish(ctx, c, v1alpha1.Health{}), m.unpauseDoomed(ctx, c), m.repair(ctx, c, false))
	m.dates.Store(nil) // A wake renews them.
	return err
}
