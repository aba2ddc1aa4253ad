package monitor

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/health"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/secrets"
)

// self is who asked, for what the monitor asks for.
const self = "holdfast"

func idle(c *v1alpha1.DatabaseCluster) bool {
	_, acting := c.Action()
	return c.Status.Operation == nil && unasked(c) && !acting && !c.Paused()
}

// unasked reports whether no request is next, which during a pause means no emergency control.
func unasked(c *v1alpha1.DatabaseCluster) bool {
	_, next := c.Next()
	return !next
}

// ask edits a resource that is as it was seen, and still free. Of several workers, only the first finds it so.
func (m *monitor) ask(ctx context.Context, seen *v1alpha1.DatabaseCluster, free func(*v1alpha1.DatabaseCluster) bool, edit func(*v1alpha1.DatabaseCluster)) error {
	now := &v1alpha1.DatabaseCluster{}
	return client.IgnoreNotFound(m.kube.Change(ctx, client.ObjectKeyFromObject(seen), now, func() error {
		if now.UID == seen.UID && turn(now) == turn(seen) && free(now) {
			edit(now)
		}
		return nil
	}))
}

// act asks for an action in the monitor's own name.
func (m *monitor) act(ctx context.Context, seen *v1alpha1.DatabaseCluster, kind v1alpha1.OperationType, cause string) error {
	return m.ask(ctx, seen, idle, func(now *v1alpha1.DatabaseCluster) {
		now.Ask(v1alpha1.Action{Type: kind, RequestedBy: self, Cause: cause})
	})
}

// rested reports whether the pause has passed that follows outcomes of one kind. It doubles with each of them in the
// history, so every worker agrees on it, and it outlasts their restarts.
func rested(history []v1alpha1.Outcome, first, longest time.Duration, same func(v1alpha1.Outcome) bool) bool {
	recent := slices.DeleteFunc(slices.Clone(history), func(o v1alpha1.Outcome) bool {
		return !same(o) || time.Since(o.FinishedAt.Time) > v1alpha1.HistoryLength*longest
	})
	return len(recent) == 0 || time.Since(recent[0].FinishedAt.Time) >= min(first<<(len(recent)-1), longest)
}

// restedFrom is rested for what the monitor asks for because of one cause.
func restedFrom(c *v1alpha1.DatabaseCluster, cause string) bool {
	return rested(c.Status.History, 2*time.Second, 10*time.Minute, func(o v1alpha1.Outcome) bool { return o.Cause == cause })
}

// repair asks for one if anything is wrong that it mends. The exam's faults count only while they are fresh.
func (m *monitor) repair(ctx context.Context, c *v1alpha1.DatabaseCluster, examined bool) error {
	if !idle(c) {
		return nil
	}
	if err := m.lookForDrift(ctx, c); fault.IsFinal(err) { // It is tried again when an object changes.
		m.kube.Announce(ctx, c, false, "CannotRepair", err.Error())
		return nil
	} else if err != nil {
		m.hear(ownObjects)
		return err
	}
	faults := m.drift
	if examined {
		faults = slices.Concat(faults, m.report.Load().Faults)
	}
	for _, found := range faults {
		if !restedFrom(c, found.Cause) {
			continue
		}
		if terminating, err := m.kube.Terminating(ctx, c.Namespace); err != nil || terminating {
			m.drift = nil
			return err
		}
		return m.act(ctx, c, v1alpha1.OperationRepair, found.Cause)
	}
	return nil
}

// lookForDrift does so if an object has changed or a look is due. Without a place, it leaves that to a later round.
func (m *monitor) lookForDrift(ctx context.Context, c *v1alpha1.DatabaseCluster) error {
	if !m.heard(ownObjects) && (m.lookAt.IsZero() || time.Now().Before(m.lookAt)) {
		return nil
	}
	leave, entered := m.looks.TryEnter()
	if !entered {
		m.hear(ownObjects)
		m.drift = nil
		return nil
	}
	defer leave()
	m.lookAt = time.Time{}
	live, err := inventory.Read(ctx, m.kube, names.Of(c))
	if err == nil && live.Applied != nil {
		err = m.readDates(ctx, c, live.Applied)
	}
	if err == nil {
		m.drift, err = health.Drift(ctx, m.kube, c, live)
	}
	return err
}

// fence carries the annotation out during a pause too, which holds a repair.
func (m *monitor) fence(ctx context.Context, c *v1alpha1.DatabaseCluster, pods []corev1.Pod) error {
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp == nil && slices.Contains(c.Fenced(), names.Member(&pod))
	})
	const cause = "its annotation names an instance that runs"
	if i < 0 || !c.Paused() || !restedFrom(c, cause) {
		return nil
	}
	return m.ask(ctx, c, unasked, func(now *v1alpha1.DatabaseCluster) {
		now.Ask(v1alpha1.Action{Type: v1alpha1.OperationFence, To: names.Member(&pods[i]), RequestedBy: self, Cause: cause})
	})
}

// copyKeys needs no turn, since archiving must outlive a rotation whatever operation runs.
func (m *monitor) copyKeys(ctx context.Context, c *v1alpha1.DatabaseCluster) error {
	hasKeys := func(r v1alpha1.Repository) bool { return len(r.Secrets()) > 0 }
	if c.Paused() || !slices.ContainsFunc(m.exam.Spec.Backups.Repositories, hasKeys) || !m.heard(bucketKeys) {
		return nil
	}
	live, err := inventory.Read(ctx, m.kube, names.Of(c))
	if err == nil && live.Current() != nil {
		err = secrets.RefreshKeys(ctx, m.kube, m.exam.Engine, live.Current().Blueprint, live.Pods)
	}
	if err != nil && !fault.IsFinal(err) {
		m.hear(bucketKeys)
	}
	return err
}
