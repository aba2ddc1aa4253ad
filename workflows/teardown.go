package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/plan"
)

// Teardown removes a cluster in an order that never takes anything from what still needs it.
// Its spec may have the fields of v1alpha1.DeleteOptions.
func Teardown(ctx workflow.Context, in Input) error {
	return operate(ctx, in, func(op *operation) error {
		op.retries = insisting // There is nothing to go back to.
		steps := []plan.Step{{Kind: plan.SettleBackups, Summary: "Settle running backups"}}
		if op.Deletion.Policy == v1alpha1.Purge {
			return op.run(append(steps, plan.Purge()...)...)
		}
		steps = append(steps, plan.Step{Kind: plan.ShutClientsOut, Summary: "Shut clients out"})
		if !op.Deletion.AbandonBackups {
			steps = append(steps, plan.Step{Kind: plan.ArchiveLog, Summary: "Archive the last WAL"})
		}
		return op.run(append(steps, plan.Retain()...)...)
	})
}
