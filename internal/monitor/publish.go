package monitor

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// insistAfter is how soon a monitor writes again when its own verdicts have not changed. So neither a message that
// keeps changing, nor two workers that see different things, write much.
const insistAfter = 10 * time.Second

func gist(health v1alpha1.Health) v1alpha1.Health {
	health.Available.Message, health.Replicating.Message, health.Pooling.Message, health.Archiving.Message = "", "", "", ""
	return health
}

// publish writes nothing if the status already says it, or if an operation has begun or ended since it was seen.
func (m *monitor) publish(ctx context.Context, seen *v1alpha1.DatabaseCluster, health v1alpha1.Health) error {
	after := seen.DeepCopy()
	after.SetHealth(health)
	if equality.Semantic.DeepEqual(seen.Status, after.Status) {
		m.said = gist(health)
		return nil
	}
	if health.Available.Reason != "" && m.said == gist(health) && time.Since(m.saidAt) < insistAfter {
		return nil
	}
	var before *v1alpha1.DatabaseCluster
	err := m.kube.ChangeStatus(ctx, client.ObjectKeyFromObject(seen), after, func() error {
		if before = after.DeepCopy(); after.UID == seen.UID && turn(after) == turn(seen) {
			after.SetHealth(health)
		}
		return nil
	})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	m.said, m.saidAt = gist(health), time.Now()
	m.announce(ctx, before, after)
	return nil
}

// announce records an Event for each turn of a condition, unless it is a first good one or an operation's own doing.
func (m *monitor) announce(ctx context.Context, before, after *v1alpha1.DatabaseCluster) {
	op := after.Status.Operation
	planned := op != nil && !op.Type.Urgent() && after.Condition(v1alpha1.ConditionReady).Reason == string(op.Type)
	for _, kind := range []string{v1alpha1.ConditionAvailable, v1alpha1.ConditionReplicating, v1alpha1.ConditionPooling, v1alpha1.ConditionArchiving} {
		was, now := before.Condition(kind), after.Condition(kind)
		good := now.Status != metav1.ConditionFalse || !v1alpha1.Applies(now)
		echo := kind != v1alpha1.ConditionAvailable && (now.Reason == v1alpha1.ReasonNoPrimary || was.Reason == v1alpha1.ReasonNoPrimary && good)
		if was.Reason != now.Reason && now.Reason != "" && !planned && !echo && (was.Reason != "" || !good) {
			m.kube.Announce(ctx, after, good, kind+now.Reason, now.Message)
		}
	}
	for _, kind := range []string{v1alpha1.ConditionUpdatePending, v1alpha1.ConditionPaused} {
		if now := after.Condition(kind); now.Status == metav1.ConditionTrue && before.Condition(kind).Status != now.Status {
			m.kube.Announce(ctx, after, true, kind, now.Message)
		}
	}
}

// unpauseDoomed keeps a pause from holding up the deletion of the whole namespace.
func (m *monitor) unpauseDoomed(ctx context.Context, c *v1alpha1.DatabaseCluster) error {
	if c.DeletionTimestamp == nil || !c.Paused() || !m.doom.due(examEvery) {
		return nil
	}
	if terminating, err := m.kube.Terminating(ctx, c.Namespace); err != nil || !terminating {
		return err
	}
	now := &v1alpha1.DatabaseCluster{}
	return client.IgnoreNotFound(m.kube.ChangeStatus(ctx, client.ObjectKeyFromObject(c), now, func() error {
		now.Status.NamespaceDeleted = true
		return nil
	}))
}
