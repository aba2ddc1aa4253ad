package activities

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/rollout"
	"github.com/holdfast-db/holdfast/k8s"
)

// Rollouts is what the activities of a rollout share. Its exported methods are activities.
type Rollouts struct {
	Kube *k8s.Client
	// Home is the workers' namespace.
	Home string
	// Namespaces are those that the workers serve. It is empty for all.
	Namespaces []string
	Now        func() time.Time

	// recording spares the members of a wave each other's conflicts, which grow with the square of its size.
	recording sync.Mutex
}

// Steering is a rollout between two waves.
type Steering struct {
	rollout.Ref
	// Cancelled says that its workflow was.
	Cancelled bool `json:"cancelled,omitempty"`
}

// Course is what a rollout's workflow does next.
type Course struct {
	Phase   v1alpha1.RolloutPhase `json:"phase"`
	Message string                `json:"message"`
	// Wave is the clusters to update.
	Wave []v1alpha1.RolloutCluster `json:"wave,omitempty"`
	// Until, if set, is when to look again at the latest.
	Until *metav1.Time `json:"until,omitempty"`
}

// SteerRollout decides what comes next, and saves that in the status before anything acts on it.
func (a *Rollouts) SteerRollout(ctx context.Context, in Steering) (Course, error) {
	r := &v1alpha1.Rollout{}
	change := func(swap func(context.Context, client.ObjectKey, client.Object, func() error) error, edit func() error) error {
		return swap(ctx, in.Key(), r, func() error {
			if r.UID != in.UID {
				return fault.ErrSuperseded
			}
			return edit()
		})
	}
	err := change(a.Kube.Change, func() error {
		if !r.Status.Phase.Ended() && r.DeletionTimestamp == nil {
			controllerutil.AddFinalizer(r, v1alpha1.Finalizer)
		}
		return nil
	})
	if err == nil {
		err = change(a.Kube.ChangeStatus, func() error { return a.steer(ctx, r, in.Cancelled) })
	}
	if err == nil && r.Status.Phase.Ended() {
		if err = a.releaseAll(ctx, r); err == nil {
			err = change(a.Kube.Change, func() error { controllerutil.RemoveFinalizer(r, v1alpha1.Finalizer); return nil })
		}
	}
	return Course{Phase: r.Status.Phase, Message: r.Status.Message, Wave: r.In(v1alpha1.StateUpdating), Until: r.Status.WaitsUntil}, gone(err)
}

// steer leaves a wave that has begun to its end, which is how a new workflow takes over from one that was lost.
func (a *Rollouts) steer(ctx context.Context, r *v1alpha1.Rollout, cancelled bool) error {
	if r.Status.Phase.Ended() || len(r.In(v1alpha1.StateUpdating)) > 0 {
		return nil
	}
	if r.Status.Phase == "" && !r.Cancelled() {
		if err := a.begin(ctx, r); fault.IsFinal(err) {
			r.SetPhase(v1alpha1.RolloutRefused, err.Error())
			return nil
		} else if err != nil {
			return err
		}
	}
	err := a.advance(ctx, r, cancelled)
	if fault.IsFinal(err) {
		rollout.Halt(r, err.Error())
		return nil
	}
	return err
}

func (a *Rollouts) advance(ctx context.Context, r *v1alpha1.Rollout, cancelled bool) error {
	if cancelled || r.Cancelled() {
		r.SetPhase(v1alpha1.RolloutCancelled, fmt.Sprintf("cancelled on request, with %d of %d clusters updated", r.Status.Updated, r.Status.Selected))
		return nil
	}
	// The status counts a cluster before its hold goes, and names it until then. So each is counted once.
	for _, done := range r.In(v1alpha1.StateUpdated, v1alpha1.StateUpToDate) {
		if err := a.release(ctx, r, client.ObjectKey{Namespace: done.Namespace, Name: done.Name}); err != nil {
			return err
		}
	}
	if rollout.Stop(r) {
		return nil
	}
	matching, err := a.matching(ctx, r)
	if err != nil {
		return err
	}
	return rollout.Advance(r, slices.DeleteFunc(matching, func(c v1alpha1.DatabaseCluster) bool { return !r.Holds(&c) }), a.Now())
}
