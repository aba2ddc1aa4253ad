package workflows

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/plan"
)

// Teardown removes a cluster in an order that never takes anything from what still needs it.
// Its spec may have the fields of v1alpha1.DeleteOptions.
func Teardown(ctx workflow.Context, in Input) error {
	return operate(ctx, in, func(op *operation) error {
		op.retries = insisting // There is nothing to go back to.
		if err := op.run(plan.Step{Kind: plan.SettleBackups, Summary: "Settle running backups"}); err != nil {
			return err
		}
		if op.Deletion.FinalBackup {
			if err := finalBackup(op); err != nil {
				return err
			}
		}
		var steps []plan.Step
		if op.Deletion.Policy != v1alpha1.Purge || op.Deletion.FinalBackup {
			steps = append(steps, shutClientsOut)
			if !op.Deletion.AbandonBackups {
				steps = append(steps, plan.Step{Kind: plan.ArchiveLog, Summary: "Archive the last of the log"})
			}
		}
		if op.Deletion.Policy == v1alpha1.Purge {
			return op.run(append(steps, plan.Purge()...)...)
		}
		return op.run(append(steps, plan.Retain()...)...)
	})
}

var shutClientsOut = plan.Step{Kind: plan.ShutClientsOut, Summary: "Shut clients out"}

// finalBackup lets the clients in again if it fails, since nothing has been taken apart yet.
func finalBackup(op *operation) error {
	if op.Stopped {
		if err := op.converge(); is(err, activities.ErrorFinal) {
			return fmt.Errorf("nothing was deleted, since the cluster does not start for its final backup: %s. To go on without it: holdfast delete %s -n %s --no-final-backup",
				message(err), op.cluster.Name, op.cluster.Namespace)
		} else if err != nil {
			return err
		}
	}
	err := op.run(shutClientsOut, plan.Step{Kind: plan.FinalBackup, Summary: "Take the final backup"})
	if is(err, activities.ErrorFinal) {
		return cmp.Or(op.run(plan.Step{Kind: plan.LetClientsIn, Summary: "Let clients in again"}), err)
	}
	return err
}
