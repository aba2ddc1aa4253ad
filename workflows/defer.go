package workflows

import (
	"cmp"
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/plan"
)

// standAside waits without the turn, so that it blocks no repair. However the wait ends, it takes the turn again to say so.
func (op *operation) standAside(wait plan.Step) error {
	leaving := insisting(op.ctx, wait.Summary)
	if err := workflow.ExecuteActivity(leaving, act.Defer, activities.StepInput{Cluster: op.cluster, Step: wait}).Get(leaving, nil); err != nil {
		return err
	}
	var err error
	if wait.Deferral.For == v1alpha1.AwaitingRehearsal {
		err = op.rehearse()
	} else {
		err = awaitChange(op.ctx, wait.Deferral.Until, wait.Summary) // The watcher signals an approval, a newer spec or a delete.
	}
	return cmp.Or(op.takeTurn(), err)
}

func (op *operation) rehearse() error {
	err := workflow.ExecuteActivity(attempting(op.ctx, "Upgrade a copy"), act.Rehearse, op.request).Get(op.ctx, &op.rehearsal)
	ending := insisting(op.ctx, "Remove the copy")
	if left := workflow.ExecuteActivity(ending, act.EndRehearsal, op.request).Get(ending, nil); left != nil { // So it is no refusal, which changes nothing.
		return cmp.Or(err, errors.New("the copy could not be removed: "+message(left)))
	}
	return err
}
