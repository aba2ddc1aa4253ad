package activities

import (
	"cmp"
	"context"
	"errors"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// Turn is the state in which an operation finds its cluster.
type Turn struct {
	Provisioned bool `json:"provisioned"`
	// Unfinished says that an earlier operation was cut short.
	Unfinished bool                   `json:"unfinished"`
	Deletion   v1alpha1.DeleteOptions `json:"deletion"`
	// Stopped says that the cluster has been stopped, as for a hibernation.
	Stopped bool `json:"stopped,omitempty"`
}

func clusterOf(request v1alpha1.Request) names.Cluster {
	return names.Cluster{Namespace: request.Namespace, Name: request.Name}
}

// TakeTurn waits until this run is the one that may change the cluster. A request that is stale or served never gets the turn.
func (a *Activities) TakeTurn(ctx context.Context, request v1alpha1.Request) (Turn, error) {
	cluster, id := &v1alpha1.DatabaseCluster{}, clusterOf(request)
	err := a.wait(ctx, waiting{Wait: k8s.Wait{Sources: []k8s.Source{clusterSource(id)}}}, func(ctx context.Context) error {
		err := a.Kube.Change(ctx, id.Key(id.Name), cluster, func() error {
			if cluster.DeletionTimestamp == nil {
				controllerutil.AddFinalizer(cluster, v1alpha1.Finalizer)
			}
			return nil
		})
		if err == nil {
			err = a.endWait(ctx, cluster, request)
		}
		if err != nil {
			return gone(err)
		}
		fresh := cluster.Status.Operation == nil || cluster.Status.Operation.RunID != runID(ctx)
		err = a.Kube.ChangeStatus(ctx, id.Key(id.Name), cluster, func() error { return a.claim(ctx, cluster, request) })
		if err == nil && fresh {
			op := cluster.Status.Operation
			a.Kube.Announce(ctx, cluster, true, string(op.Type)+"Started", "Workflow "+op.WorkflowID+", "+op.Why())
		}
		return gone(err)
	})
	if err != nil {
		return Turn{}, err
	}
	live, err := inventory.Read(ctx, a.Kube, id)
	if err != nil {
		return Turn{}, err
	}
	return Turn{
		Provisioned: live.Provisioned(cluster), Unfinished: live.Unfinished(cluster), Deletion: cluster.DeleteOptions(),
		Stopped: live.Applied != nil && live.Stopped(),
	}, nil
}

func (a *Activities) claim(ctx context.Context, cluster *v1alpha1.DatabaseCluster, request v1alpha1.Request) error {
	holder := cluster.Status.Operation
	next, free := cluster.Next()
	switch {
	case holder != nil && holder.RunID == runID(ctx):
		return nil
	case !cluster.Awaits(request):
		return fault.ErrSuperseded
	case !free:
		return k8s.Waiting("%s", cluster.Holds(request.Type))
	case next.WorkflowID() != request.WorkflowID():
		return k8s.Waiting("workflow %s comes first", next.WorkflowID())
	case holder != nil:
		running, err := a.running(ctx, holder.Run)
		if err != nil || running {
			return cmp.Or(err, error(k8s.Waiting("workflow %s is still at: %s", holder.WorkflowID, holder.Step)))
		}
		cluster.Release(v1alpha1.Superseded, "its workflow ended without an outcome, and another took over")
	}
	run := v1alpha1.Run{
		Type: next.Type, WorkflowID: request.WorkflowID(), RunID: runID(ctx), StartedAt: metav1.Now(),
		Serial: cluster.Request().Serial, RequestedBy: cluster.Requester(),
	}
	if action, _ := cluster.Action(); request.Action > 0 {
		run.Action, run.RequestedBy, run.Cause = action.Number, action.RequestedBy, action.Cause
	}
	if run.Type == v1alpha1.OperationTeardown {
		terminating, err := a.Kube.Terminating(ctx, cluster.Namespace)
		if err != nil {
			return err
		}
		cluster.Status.NamespaceDeleted = terminating
	}
	cluster.Begin(run)
	cluster.Status.Operation.Activity = activityNumber(activity.GetInfo(ctx))
	return nil
}

// running is false for a run that was terminated, or that Temporal has forgotten.
func (a *Activities) running(ctx context.Context, run v1alpha1.Run) (bool, error) {
	description, err := a.Temporal.DescribeWorkflow(ctx, run.WorkflowID, run.RunID)
	if _, forgotten := errors.AsType[*serviceerror.NotFound](err); forgotten {
		return false, nil
	}
	return err == nil && description.Status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING, err
}
