package workflows

import (
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/access"
)

// Database makes a database, its roles, schemas and extensions, or drops them.
func Database(ctx workflow.Context, ref access.Ref) error {
	return keep(ctx, ref, "Set up the database, or remove it")
}

// DatabaseUser makes a login and its Secret, rotates it, or drops it.
func DatabaseUser(ctx workflow.Context, ref access.Ref) error {
	return keep(ctx, ref, "Set up the login and its Secret, or remove them")
}

// keep ends when there is nothing left to do. While it waits it has no timer and no activity, so its history does not grow.
func keep(ctx workflow.Context, ref access.Ref, summary string) error {
	changed := workflow.GetSignalChannel(ctx, Changed)
	for !workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
		drain(changed)
		var outcome access.Outcome
		if err := workflow.ExecuteActivity(insisting(ctx, summary), act.KeepAccess, ref).Get(uncancellable(ctx), &outcome); err != nil {
			return err
		}
		switch {
		case changed.Len() > 0 && outcome.Reason != v1alpha1.ReasonRemoved:
		case outcome.Reason == v1alpha1.ReasonRefused:
			return ending(v1alpha1.Refused, outcome.Message)
		case outcome.Reason == v1alpha1.ReasonWaiting || outcome.Reason == v1alpha1.ReasonUnreachable:
			workflow.SetCurrentDetails(ctx, "`"+strings.ReplaceAll(outcome.Message, "`", "'")+"`")
			if err := workflow.Await(ctx, func() bool { return changed.Len() > 0 }); err != nil {
				return err
			}
		default:
			return nil
		}
	}
	return workflow.NewContinueAsNewError(ctx, ref.Kind, ref)
}
