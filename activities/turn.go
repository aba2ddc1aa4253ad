package activities

import (
	"cmp"
	"context"
	"errors"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
		if err != nil {
			return gone(err)
		}
		return gone(a.Kube.ChangeStatus(ctx, id.Key(id.Name), cluster, func() error { return a.claim(ctx, cluster, request) }))
	})
	if err != nil {
		return Turn{}, err
	}
	live, err := inventory.Read(ctx, a.Kube, id)
	if err != nil {
		return Turn{}, err
	}
	return Turn{Provisioned: live.Provisioned(cluster), Unfinished: live.Unfinished(cluster), Deletion: cluster.DeleteOptions()}, nil
}

func (a *Activities) claim(ctx context.Context, cluster *v1alpha1.DatabaseCluster, request v1alpha1.Request) error {
	holder, pending := cluster.Status.Operation, cluster.Pending()
	switch {
	case holder != nil && holder.RunID == runID(ctx):
		return nil
	case !cluster.Awaits(request):
		return fault.ErrSuperseded
	case pending[0].WorkflowID() != request.WorkflowID():
		return k8s.Waiting("workflow %s comes first", pending[0].WorkflowID())
	case holder != nil:
		running, err := a.running(ctx, holder.Run)
		if err != nil || running {
			return cmp.Or(err, error(k8s.Waiting("workflow %s is still at: %s", holder.WorkflowID, holder.Step)))
		}
		cluster.Release(v1alpha1.Superseded, "its workflow ended without an outcome, and another took over")
	}
	run := v1alpha1.Run{
		Type: pending[0].Type, WorkflowID: request.WorkflowID(), RunID: runID(ctx), StartedAt: metav1.Now(),
		Serial: cluster.Request().Serial, RequestedBy: cluster.Requester(),
	}
	if action, _ := cluster.Action(); request.Action > 0 {
		run.Action, run.RequestedBy = action.Number, action.RequestedBy
	}
	cluster.Begin(run)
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

// FinishInput is an operation's outcome.
type FinishInput struct {
	Request v1alpha1.Request `json:"request"`
	Result  v1alpha1.Result  `json:"result"`
	Message string           `json:"message,omitempty"`
	// Proved says that the cluster was last seen to be usable.
	Proved bool `json:"proved"`
	// Converged says that the objects are as the record has them applied.
	Converged bool `json:"converged"`
}

// Finish records the outcome and frees the turn. After a teardown it releases the resource.
func (a *Activities) Finish(ctx context.Context, in FinishInput) error {
	cluster, id := &v1alpha1.DatabaseCluster{}, clusterOf(in.Request)
	mine := func() bool { return cluster.Status.Operation != nil && cluster.Status.Operation.RunID == runID(ctx) }
	err := a.Kube.Change(ctx, id.Key(id.Name), cluster, func() error {
		if mine() && in.Request.Type == v1alpha1.OperationTeardown && in.Result == v1alpha1.Succeeded && holds(ctx, cluster) == nil {
			controllerutil.RemoveFinalizer(cluster, v1alpha1.Finalizer)
		}
		return nil
	})
	if err != nil || !mine() {
		return client.IgnoreNotFound(err)
	}
	if in.Converged {
		if err := a.dropTarget(ctx, id); err != nil {
			return err
		}
	}
	return client.IgnoreNotFound(a.Kube.ChangeStatus(ctx, id.Key(id.Name), cluster, func() error {
		if mine() {
			cluster.End(in.Result, in.Message, in.Proved)
		}
		return nil
	}))
}

func (a *Activities) dropTarget(ctx context.Context, cluster names.Cluster) error {
	record, err := inventory.ReadRecord(ctx, a.Kube, cluster)
	if err != nil || record.Target == nil || record.RunID != runID(ctx) {
		return err
	}
	record.Target, record.Lowering = nil, false
	return record.Save(ctx, a.Kube)
}
