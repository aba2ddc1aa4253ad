package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	temporal "go.temporal.io/sdk/client"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/k8s"
	"github.com/holdfast-db/holdfast/starter"
	"github.com/holdfast-db/holdfast/workflows"
)

// resync is how soon a request is started again after its workflow was terminated, or Temporal's database was lost.
const resync = 15 * time.Second

// resource is a DatabaseCluster or a Backup.
type resource interface {
	client.Object
	Next() (v1alpha1.Request, bool)
}

// changing is a resource that may be nil.
type changing interface {
	comparable
	resource
}

// order is a request whose workflow should be running.
type order struct {
	request v1alpha1.Request
	cancel  bool
	// wake, if set, is a workflow whose wait is over.
	wake string
}

func (o order) same(other order) bool {
	return o.request.WorkflowID() == other.request.WorkflowID() && o.cancel == other.cancel && o.wake == other.wake
}

// ordersOf has the next request's, and that of a spec that waits without the turn.
func ordersOf(r resource) (orders []order) {
	var (
		requests []v1alpha1.Request
		wake     string
	)
	if request, ok := r.Next(); ok {
		requests = append(requests, request)
	}
	cluster, isCluster := r.(*v1alpha1.DatabaseCluster)
	if isCluster && cluster.Deferred() {
		requests = append(requests, cluster.Request())
	}
	if isCluster && cluster.WaitIsOver() {
		wake = cluster.Status.Deferred.WorkflowID
	}
	for _, request := range requests {
		orders = append(orders, order{request, r.GetAnnotations()[v1alpha1.AnnotationCancel] == request.WorkflowID(), wake})
	}
	return orders
}

// watcher starts the workflow of each resource's next request. The workflow's ID makes that happen once, however many
// workers do it.
type watcher struct {
	temporal temporal.Client
	// repeats has the orders of a resync, so that a new request does not queue behind all that are running.
	queue, repeats k8s.Queue[order]
}

func newWatcher(temporalClient temporal.Client) *watcher {
	return &watcher{temporal: temporalClient, queue: k8s.NewQueue[order](), repeats: k8s.NewQueue[order]()}
}

func (w *watcher) run(ctx context.Context) {
	serve := func(queue k8s.Queue[order]) {
		queue.Serve(ctx, "Cannot start a workflow yet", func(o order) error { return w.start(ctx, o) })
	}
	go serve(w.repeats)
	serve(w.queue)
}

// notice ignores a change that asks for nothing new, such as a workflow's own progress.
// Before is nil for a new resource, and after for one that is gone.
func notice[R changing](w *watcher, before, after R) {
	var none R
	if after == none {
		return
	}
	for _, o := range ordersOf(after) {
		switch {
		case before == none || !slices.ContainsFunc(ordersOf(before), o.same):
			w.queue.Add(o)
		case before.GetResourceVersion() == after.GetResourceVersion():
			w.repeats.Add(o)
		}
	}
}

// start may repeat an ID whose workflow has failed. If that one recorded its outcome, the repeat does not get the turn.
func (w *watcher) start(ctx context.Context, o order) error {
	if o.wake != "" { // Its successor erases the note of it.
		err := w.temporal.SignalWorkflow(ctx, o.wake, "", workflows.Changed, nil)
		if _, ended := errors.AsType[*serviceerror.NotFound](err); err != nil && !ended {
			return err
		}
	}
	request := o.request
	run, err := w.temporal.ExecuteWorkflow(ctx, temporal.StartWorkflowOptions{
		ID: request.WorkflowID(), TaskQueue: starter.TaskQueue,
		StaticSummary:            string(request.Type) + " `" + request.Namespace + "/" + request.Name + "`",
		WorkflowIDReusePolicy:    enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		WorkflowTaskTimeout:      5 * time.Second,
	}, string(request.Type), workflows.Input{Namespace: request.Namespace, Name: request.Name, Request: &request})
	if err == nil && o.cancel {
		err = w.temporal.CancelWorkflow(ctx, run.GetID(), run.GetRunID())
	}
	if _, ended := errors.AsType[*serviceerror.NotFound](err); ended && o.cancel {
		return nil
	}
	return err
}
