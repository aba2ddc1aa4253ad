package rollout

import (
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/schedule"
)

// Assess says whether a cluster is Queued, UpToDate or Skipped. One that is queued has a message if it is busy.
func Assess(r *v1alpha1.Rollout, c *cluster) v1alpha1.RolloutCluster {
	state, message := assess(r, c)
	return v1alpha1.RolloutCluster{Namespace: c.Namespace, Name: c.Name, UID: c.UID, State: state, Message: message, From: c.Status.Image}
}

func assess(r *v1alpha1.Rollout, c *cluster) (v1alpha1.RolloutState, string) {
	running, busy := c.Next()
	_, badWindow := schedule.ReadWindow(c.Spec.Maintenance)
	pending := c.Condition(v1alpha1.ConditionUpdatePending)
	switch image := r.Spec.Image; {
	case c.DeletionTimestamp != nil:
		return v1alpha1.StateSkipped, "it is being deleted"
	case c.Status.Epoch == "":
		return v1alpha1.StateSkipped, "it has not been provisioned"
	case image != "" && c.Spec.Image != "":
		return v1alpha1.StateSkipped, "its spec.image sets its image"
	case r.Status.Engine != "" && engineOf(c) != r.Status.Engine:
		return v1alpha1.StateSkipped, fmt.Sprintf("it is %s, and the image is for %s", engineOf(c), r.Status.Engine)
	case r.Status.Engine != "" && c.Status.Version != "" && c.Status.Version != string(c.Spec.WithDefaults().Version): // That could get the turn first.
		return v1alpha1.StateSkipped, fmt.Sprintf("its spec asks for version %s", c.Spec.Version)
	case busy:
		return v1alpha1.StateQueued, fmt.Sprintf("its %s has not ended", running.Type)
	case c.Status.Hibernated:
		return v1alpha1.StateSkipped, "it is hibernated"
	case c.Holds(v1alpha1.OperationUpdate) != "":
		return v1alpha1.StateSkipped, c.Holds(v1alpha1.OperationUpdate)
	case !meta.IsStatusConditionTrue(c.Status.Conditions, v1alpha1.ConditionReady):
		return v1alpha1.StateSkipped, fmt.Sprintf("it is not Ready (%s)", c.Condition(v1alpha1.ConditionReady).Reason)
	case image == "" && pending.Reason == v1alpha1.ReasonUnknown:
		return v1alpha1.StateSkipped, pending.Message
	case image != "" && image == c.Status.Image, image == "" && pending.Status == metav1.ConditionFalse:
		return v1alpha1.StateUpToDate, ""
	case len(badWindow) > 0 && !r.Spec.Now:
		return v1alpha1.StateSkipped, badWindow[0].Error()
	case image == "" && pending.Status == "": // As a canary, it might prove nothing.
		return v1alpha1.StateQueued, "it is not known yet whether it has a pending update"
	}
	return v1alpha1.StateQueued, ""
}

// opens is the first moment from now on at which the rollout may update a cluster.
func opens(r *v1alpha1.Rollout, c *cluster, now time.Time) time.Time {
	if r.Spec.Now {
		return now
	}
	return schedule.Opens(c.Spec.Maintenance, now)
}

// Due reports whether the rollout is to ask for a cluster's Update at this moment.
func Due(r *v1alpha1.Rollout, c *cluster, now time.Time) bool {
	state, busy := assess(r, c)
	return !r.Paused() && !r.Cancelled() && r.Holds(c) && state == v1alpha1.StateQueued && busy == "" && !opens(r, c, now).After(now)
}

// Concerns reports whether a change in a cluster may end the wait of the rollout that held it. After is nil for one that is gone.
func Concerns(r *v1alpha1.Rollout, before, after *cluster) bool {
	if after == nil || !r.Holds(after) || !maps.Equal(before.Labels, after.Labels) {
		return true
	}
	if _, busy := after.Next(); busy && after.DeletionTimestamp == nil { // The end of that is another change.
		return false
	}
	return Assess(r, before) != Assess(r, after) || before.Generation != after.Generation
}
