package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	temporal "go.temporal.io/sdk/client"
	"k8s.io/client-go/tools/cache"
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
	Pending() []v1alpha1.Request
}

// order is a request whose workflow should be running.
type order struct {
	request v1alpha1.Request
	cancel  bool
}

func orders(r resource) []order {
	var all []order
	for _, request := range r.Pending() {
		all = append(all, order{request, r.GetAnnotations()[v1alpha1.AnnotationCancel] == request.WorkflowID()})
	}
	return all
}

// watcher starts a workflow for each request that has no outcome. The workflow's ID makes that happen once, however
// many workers do it.
type watcher struct {
	temporal          temporal.Client
	clusters, backups cache.SharedIndexInformer
	queue             queue[order]
}

func newWatcher(kube *k8s.Client, temporalClient temporal.Client) *watcher {
	informer := func(list client.ObjectList, example resource) cache.SharedIndexInformer {
		all := kube.ListWatch(k8s.Source{Kind: list, Selector: &client.ListOptions{}})
		return cache.NewSharedIndexInformer(all, example, resync, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	}
	return &watcher{
		temporal: temporalClient,
		clusters: informer(&v1alpha1.DatabaseClusterList{}, &v1alpha1.DatabaseCluster{}),
		backups:  informer(&v1alpha1.BackupList{}, &v1alpha1.Backup{}),
		queue:    newQueue[order](),
	}
}

func (w *watcher) synced() bool { return w.clusters.HasSynced() && w.backups.HasSynced() }

func (w *watcher) run(ctx context.Context) error {
	for _, informer := range []cache.SharedInformer{w.clusters, w.backups} {
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(added any) { w.notice(added.(resource), added.(resource)) },
			UpdateFunc: func(before, after any) { w.notice(before.(resource), after.(resource)) },
		})
		if err != nil {
			return err
		}
		go informer.RunWithContext(ctx)
	}
	w.queue.serve(ctx, "Cannot start a workflow yet", func(o order) error { return w.start(ctx, o) })
	return nil
}

// notice ignores a change that asks for nothing new, such as a workflow's own progress.
func (w *watcher) notice(before, after resource) {
	isResync, known := before.GetResourceVersion() == after.GetResourceVersion(), orders(before)
	for _, o := range orders(after) {
		same := func(k order) bool { return k.request.WorkflowID() == o.request.WorkflowID() && k.cancel == o.cancel }
		if isResync || !slices.ContainsFunc(known, same) {
			w.queue.Add(o)
		}
	}
}

// start may repeat an ID whose workflow has failed. If that one recorded its outcome, the repeat does not get the turn.
func (w *watcher) start(ctx context.Context, o order) error {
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
