package activities

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/metrics"
	"github.com/holdfast-db/holdfast/internal/names"
)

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
	if err := a.Kube.Get(ctx, id.Key(id.Name), cluster); err != nil {
		return client.IgnoreNotFound(err)
	}
	tornDown := in.Request.Type == v1alpha1.OperationTeardown && in.Result == v1alpha1.Succeeded
	if op := cluster.Status.Operation; op == nil || op.RunID != runID(ctx) {
		if tornDown && cluster.Awaits(in.Request) { // An earlier attempt has found it paused.
			return fault.Interrupted("the cluster was paused")
		}
		return nil
	}
	if op := cluster.Status.Operation; in.Message == "" {
		in.Message = op.Note
	} else if op.Irreversible && op.Note != "" {
		in.Message = "it " + op.Note + ", and that stays in place; then: " + in.Message
	}
	run, released := cluster.Status.Operation.Run, false
	var err, held error
	switch {
	case tornDown:
		err = a.Kube.Change(ctx, id.Key(id.Name), cluster, func() error {
			released = holds(ctx, cluster) == nil && controllerutil.RemoveFinalizer(cluster, v1alpha1.Finalizer)
			return nil
		})
		if err == nil && !released && cluster.Paused() { // Otherwise it would count as served.
			in.Result, in.Message = v1alpha1.Superseded, cluster.Holds(run.Type)
			held = fault.Interrupted(in.Message) // Only a workflow that has failed can be started again.
		}
	case in.Converged || in.Result == v1alpha1.Refused: // An earlier attempt at the plan may have saved its target.
		err = a.dropTarget(ctx, id)
	}
	if err == nil {
		err = a.end(ctx, id, in)
	}
	if err = client.IgnoreNotFound(err); err != nil {
		return err
	}
	metrics.Ended(run.Type, in.Result, run.StartedAt.Time)
	a.Kube.Announce(ctx, cluster, !in.Result.Bad(), string(run.Type)+string(in.Result), cmp.Or(in.Message, "Workflow "+run.WorkflowID))
	return held
}

func (a *Activities) end(ctx context.Context, id names.Cluster, in FinishInput) error {
	cluster := &v1alpha1.DatabaseCluster{}
	return a.Kube.ChangeStatus(ctx, id.Key(id.Name), cluster, func() error {
		if op := cluster.Status.Operation; op == nil || op.RunID != runID(ctx) {
			return nil
		}
		if in.Result != v1alpha1.Succeeded { // A step may have been cut short after it wrote the record, and before the status.
			switch record, err := inventory.ReadRecord(ctx, a.Kube, id); {
			case err == nil && record.Applied != nil:
				cluster.Status.Hibernated = record.Applied.Hibernated
			case err != nil && !fault.IsFinal(err):
				return err
			}
		}
		cluster.End(in.Result, in.Message, in.Proved)
		return nil
	})
}

func (a *Activities) dropTarget(ctx context.Context, cluster names.Cluster) error {
	record, err := inventory.ReadRecord(ctx, a.Kube, cluster)
	if err != nil || record.Target == nil || record.RunID != runID(ctx) {
		return err
	}
	if record.Applied == nil {
		return record.Remove(ctx, a.Kube)
	}
	record.Target, record.Lowering = nil, false
	return record.Save(ctx, a.Kube)
}
