package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/rollout"
)

// rolloutActivities is how many a run of a rollout starts before it continues as new, which it does between two waves.
const rolloutActivities = 100

// rollouts only names activities.
var rollouts *activities.Rollouts

// Rollout updates many clusters: a canary, then waves. Its resource has all its state, so a run needs nothing from the
// one before it. While it waits it has no activity, and a timer only for a maintenance window.
func Rollout(ctx workflow.Context, ref rollout.Ref) error {
	if workflow.GetInfo(ctx).WorkflowExecution.ID != ref.WorkflowID() {
		return ending(v1alpha1.Refused, "a rollout starts from its resource: use holdfast rollout, or create a Rollout")
	}
	changed := workflow.GetSignalChannel(ctx, Changed)
	for started := 0; ctx.Err() != nil || started < rolloutActivities && !workflow.GetInfo(ctx).GetContinueAsNewSuggested(); started++ {
		drain(changed)
		var course activities.Course
		steering := insisting(ctx, "Decide what comes next")
		err := workflow.ExecuteActivity(steering, rollouts.SteerRollout, activities.Steering{Ref: ref, Cancelled: ctx.Err() != nil}).Get(steering, &course)
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("%s: `%s`", course.Phase, strings.ReplaceAll(course.Message, "`", "'")))
		switch {
		case is(err, activities.ErrorSuperseded):
			return ending(v1alpha1.Cancelled, "the Rollout was deleted")
		case err != nil:
		case course.Phase.Ended():
			drain(changed)
			return ending(v1alpha1.Result(course.Phase), course.Message)
		case len(course.Wave) > 0:
			started += len(course.Wave)
			err = updateWave(ctx, ref, course.Wave)
		default:
			_ = awaitChange(ctx, course.Until, "Wait: "+course.Message) // The next decision hears of a cancel.
		}
		if err != nil {
			return err
		}
	}
	drain(changed)
	return workflow.NewContinueAsNewError(ctx, Rollout, ref)
}

// updateWave lets every update end, whatever becomes of the others or of the rollout.
func updateWave(ctx workflow.Context, ref rollout.Ref, wave []v1alpha1.RolloutCluster) (err error) {
	var updates []workflow.Future
	for _, cluster := range wave {
		updating := insisting(ctx, fmt.Sprintf("Wave %d: update %s/%s", cluster.Wave, cluster.Namespace, cluster.Name))
		updates = append(updates, workflow.ExecuteActivity(updating, rollouts.UpdateInWave, activities.WaveMember{Ref: ref, Cluster: cluster}))
	}
	for _, update := range updates {
		if failure := update.Get(uncancellable(ctx), nil); failure != nil {
			err = failure
		}
	}
	return err
}
