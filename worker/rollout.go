package worker

import (
	"context"
	"maps"

	"go.temporal.io/api/enums/v1"
	temporal "go.temporal.io/sdk/client"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/rollout"
	"github.com/holdfast-db/holdfast/k8s"
	"github.com/holdfast-db/holdfast/starter"
	"github.com/holdfast-db/holdfast/workflows"
)

// rolloutOrder is a rollout whose workflow should be running.
type rolloutOrder struct {
	rollout.Ref
	// changed says that it should look again.
	changed bool
}

// rolloutWatcher keeps the workflow of each rollout running, and tells it of what may end its wait.
type rolloutWatcher struct {
	queue k8s.Queue[rolloutOrder]
	// known is keyed as the annotation of a cluster names its rollout.
	known cache.Store
}

// watchRollouts hears of those of every namespace, so that one which the workers do not serve is refused and not left waiting.
func watchRollouts(ctx context.Context, kube *k8s.Client) *rolloutWatcher {
	w := &rolloutWatcher{queue: k8s.NewQueue[rolloutOrder]()}
	source := k8s.Source{Kind: &v1alpha1.RolloutList{}, Selector: client.InNamespace(metav1.NamespaceAll)}
	w.known = k8s.Informer[*v1alpha1.Rollout]{Resync: resync, Changed: w.notice}.Run(ctx, kube, source).GetStore()
	return w
}

func (w *rolloutWatcher) notice(before, after *v1alpha1.Rollout) {
	switch {
	case after == nil:
		if !before.Status.Phase.Ended() { // Its finalizer was removed by hand.
			w.queue.Add(rolloutOrder{rollout.RefOf(before), true})
		}
	case after.Over():
	case before == nil || !maps.Equal(before.Annotations, after.Annotations) || before.Cancelled() != after.Cancelled():
		w.queue.Add(rolloutOrder{rollout.RefOf(after), true})
	case before.ResourceVersion == after.ResourceVersion:
		w.queue.Add(rolloutOrder{rollout.RefOf(after), false})
	}
}

func (w *rolloutWatcher) noticeCluster(before, after *v1alpha1.DatabaseCluster) {
	if before == nil {
		return
	}
	found, _, _ := w.known.GetByKey(before.Annotations[v1alpha1.AnnotationRollout]) // A cache has no errors.
	if r, ok := found.(*v1alpha1.Rollout); ok && !r.Status.Phase.Ended() && rollout.Concerns(r, before, after) {
		w.queue.Add(rolloutOrder{rollout.RefOf(r), true})
	}
}

func (w *rolloutWatcher) run(ctx context.Context, connection temporal.Client) {
	w.queue.Serve(ctx, "Cannot start a rollout's workflow yet", func(o rolloutOrder) (err error) {
		options := temporal.StartWorkflowOptions{
			ID: o.WorkflowID(), TaskQueue: starter.TaskQueue, WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
			StaticSummary: "Rollout `" + o.Key().String() + "`",
		}
		if o.changed {
			_, err = connection.SignalWithStartWorkflow(ctx, options.ID, workflows.Changed, nil, options, workflows.Rollout, o.Ref)
		} else {
			_, err = connection.ExecuteWorkflow(ctx, options, workflows.Rollout, o.Ref)
		}
		return err
	})
}
