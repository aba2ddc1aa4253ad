package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// Backup takes a full backup. It changes nothing, so it needs a place in the cluster's queue and not the turn.
// Its spec may name a repository: {"repository": "far"}.
func Backup(ctx workflow.Context, in Input) error {
	return once(ctx, in, func(ctx workflow.Context, request v1alpha1.Request) error {
		outcome := activities.BackupOutcome{Phase: v1alpha1.BackupSucceeded}
		beginning := insisting(ctx, "Mark the Backup as running")
		if err := workflow.ExecuteActivity(beginning, act.BeginBackup, request).Get(beginning, &outcome.BackupInput); err != nil {
			return ending(v1alpha1.Superseded, message(err))
		}

		err := workflow.ExecuteActivity(attempting(ctx, "Join the cluster's queue"), act.QueueBackup, outcome.BackupInput).Get(ctx, nil)
		if err == nil {
			err = workflow.ExecuteActivity(attempting(ctx, "Take the backup"), act.TakeBackup, outcome.BackupInput).Get(ctx, &outcome.Stored)
		}
		if err != nil {
			outcome.Phase, outcome.Message = v1alpha1.BackupFailed, message(err)
		}
		if temporal.IsCanceledError(err) {
			outcome.Phase = v1alpha1.BackupCancelled
		}

		finishing := insisting(ctx, "Remove its pods, and record the outcome: "+string(outcome.Phase))
		if err := workflow.ExecuteActivity(finishing, act.FinishBackup, outcome).Get(finishing, nil); err != nil {
			return err
		}
		return ending(v1alpha1.Result(outcome.Phase), outcome.Message)
	})
}
