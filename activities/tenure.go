package activities

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/k8s"
)

// activityNumber grows with each activity of a run, since Temporal names one after the event that scheduled it.
func activityNumber(attempt activity.Info) int64 {
	number, _ := strconv.ParseInt(attempt.ActivityID, 10, 64) // No workflow sets an ID of its own.
	return number
}

// current returns fault.ErrSuperseded unless this run has the turn, and has begun no later step.
func current(attempt activity.Info, cluster *v1alpha1.DatabaseCluster) error {
	if op := cluster.Status.Operation; op == nil || op.RunID != attempt.WorkflowExecution.RunID || op.Activity > activityNumber(attempt) {
		return fault.ErrSuperseded
	}
	return nil
}

// holds returns fault.ErrSuperseded unless this attempt is current, and nothing else is to have the turn.
func holds(ctx context.Context, cluster *v1alpha1.DatabaseCluster) error {
	if err := current(activity.GetInfo(ctx), cluster); err != nil {
		return err
	}
	if held := cluster.Holds(cluster.Status.Operation.Type); held != "" {
		return fault.Interrupted(held)
	}
	if cluster.MustYield() {
		return fault.ErrSuperseded
	}
	return nil
}

// gone turns the absence of the resource into the end of its operation.
func gone(err error) error {
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w: the resource is gone", fault.ErrSuperseded)
	}
	return err
}

// trustedFor is shorter than any pause after which Temporal gives an attempt up for dead.
const trustedFor = 2 * HeartbeatInterval

// tenure keeps an attempt that was frozen, and has been given up, from going on when it wakes. It guards reads too, since a
// command to a database follows one.
type tenure struct {
	kube     *k8s.Client
	resource client.ObjectKey
	// attempt is kept here, since a driver may make a request with a context of its own.
	attempt activity.Info
	// since is when the attempt last looked.
	since atomic.Pointer[time.Time]
}

// renew counts from before the look, since the attempt may freeze during it.
func (t *tenure) renew(look func() error) error {
	before := time.Now()
	err := look()
	if err == nil {
		t.since.Store(&before)
	}
	return err
}

// guard looks again if the last look is too long ago.
func (t *tenure) guard(ctx context.Context) error {
	if since := t.since.Load(); since != nil && time.Since(*since) < trustedFor {
		return nil
	}
	return t.renew(func() error {
		cluster := &v1alpha1.DatabaseCluster{}
		return cmp.Or(gone(t.kube.Get(ctx, t.resource, cluster)), current(t.attempt, cluster))
	})
}
