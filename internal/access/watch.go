package access

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// Workflows runs a resource's.
type Workflows interface {
	// Wake signals the workflow, and starts it if it is not running.
	Wake(ctx context.Context, resource v1alpha1.Access) error
	// Start starts it if it is not running.
	Start(ctx context.Context, resource v1alpha1.Access) error
	// Dismiss signals one that waits for a resource that is gone.
	Dismiss(ctx context.Context, resource v1alpha1.Access) error
}

const (
	byNeed   = "need"
	byServer = "server"
	// resync is how soon a workflow is started again after it was terminated, or Temporal's database was lost.
	resync = 15 * time.Second
	// startsPerResync limits those starts. Nearly all find the workflow in Temporal's queue, which thousands would slow down.
	startsPerResync = 100
	// settle lets the caches catch up with each other.
	settle = 50 * time.Millisecond
)

// Watcher wakes the workflow of each resource of a namespace that has something to do. It asks the API server nothing for that.
type Watcher struct {
	Keeper
	workflows Workflows
	queue     k8s.Queue[Ref]
	starts    *rate.Limiter
	// informers are by kind.
	informers map[string]cache.SharedIndexInformer
	// woken has a wake for each resource that is due, gone those that vanished while they waited, and freed those whose rival has.
	woken, gone, freed sync.Map
}

type wake struct {
	due string
	at  time.Time
}

func newStarts() *rate.Limiter {
	return rate.NewLimiter(rate.Every(resync/startsPerResync), startsPerResync)
}

// Watch follows a namespace, or all if it is empty, until ctx ends.
func (k Keeper) Watch(ctx context.Context, namespace string, clusters cache.SharedIndexInformer, workflows Workflows) {
	w := &Watcher{Keeper: k, workflows: workflows, queue: k8s.NewQueue[Ref](), starts: newStarts()}
	source := func(kind client.ObjectList) k8s.Source {
		return k8s.Source{Kind: kind, Selector: client.InNamespace(namespace)}
	}
	indexers := func() cache.Indexers { return cache.Indexers{byNeed: needKeys, byServer: serverKeys} }
	w.informers = map[string]cache.SharedIndexInformer{
		aCluster: clusters,
		aDatabase: k8s.Informer[*v1alpha1.Database]{Resync: resync, Indexers: indexers(), Shrink: func(d *v1alpha1.Database) { shrink(&d.ObjectMeta) }}.
			Run(ctx, k.Kube, source(&v1alpha1.DatabaseList{})),
		aUser: k8s.Informer[*v1alpha1.DatabaseUser]{Resync: resync, Indexers: indexers(), Shrink: func(u *v1alpha1.DatabaseUser) { shrink(&u.ObjectMeta) }}.
			Run(ctx, k.Kube, source(&v1alpha1.DatabaseUserList{})),
		aSecret: k8s.Informer[*metav1.PartialObjectMetadata]{Shrink: func(s *metav1.PartialObjectMetadata) { shrink(&s.ObjectMeta) }}.
			Run(ctx, k.Kube, source(k8s.MetadataOf(&corev1.SecretList{}))),
	}
	for kind, informer := range w.informers {
		k8s.OnChange(informer, func(before, after client.Object) { w.changed(kind, before, after) })
	}
	go func() {
		for _, informer := range w.informers {
			if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
				return
			}
		}
		go w.audit(ctx)
		w.queue.Serve(ctx, "Cannot wake a workflow yet", func(ref Ref) error { return w.look(ctx, ref) })
	}()
}

// shrink keeps only Holdfast's own annotations. That of kubectl would hold a Secret's content.
func shrink(meta *metav1.ObjectMeta) {
	meta.ManagedFields = nil
	maps.DeleteFunc(meta.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, names.Prefix) })
}

func (n need) in(namespace string) string { return namespace + "/" + n.kind + "/" + n.name }

func needKeys(object any) (keys []string, _ error) {
	resource := object.(v1alpha1.Access)
	for _, n := range needs(resource) {
		keys = append(keys, n.in(resource.GetNamespace()))
	}
	return keys, nil
}

// gist is all that a Sight reads of a cluster, whose status changes at each step of an operation.
func gist(object client.Object) string {
	if c, ok := object.(*v1alpha1.DatabaseCluster); ok {
		return fmt.Sprint(c.UID, c.DeletionTimestamp != nil, c.Paused(), c.Status.Epoch, c.Condition(v1alpha1.ConditionAvailable).Status, c.Status.Settled.Generation)
	}
	return version(object)
}

func (w *Watcher) changed(kind string, before, after client.Object) {
	object := cmp.Or(after, before)
	if resource, ok := object.(v1alpha1.Access); ok {
		if after == nil && resource.State().Verdict().Reason != v1alpha1.ReasonRemoved {
			w.gone.Store(RefOf(resource), resource)
		}
		if was, _ := before.(v1alpha1.Access); was != nil && was.State().Seen != resource.State().Seen { // The same may be due again.
			w.woken.Delete(RefOf(resource))
		}
		if after == nil { // It may have had the name that another was refused.
			for _, refused := range w.indexed(byServer, v1alpha1.ReasonRefused+" "+serverKey(resource)) {
				w.freed.Store(RefOf(refused), true)
				w.queue.AddAfter(RefOf(refused), settle)
			}
		}
		w.queue.AddAfter(RefOf(resource), settle)
	}
	if gist(before) == gist(after) {
		return
	}
	for _, dependent := range w.indexed(byNeed, need{kind, object.GetName()}.in(object.GetNamespace())) {
		w.queue.AddAfter(RefOf(dependent), settle)
	}
}

func (w *Watcher) indexed(index, key string) (all []v1alpha1.Access) {
	for _, kind := range []string{aDatabase, aUser} {
		found, _ := w.informers[kind].GetIndexer().ByIndex(index, key) // The index exists.
		for _, resource := range found {
			all = append(all, resource.(v1alpha1.Access))
		}
	}
	return all
}

func (w *Watcher) cached(namespace string, n need) metav1.Object {
	found, _, _ := w.informers[n.kind].GetStore().GetByKey(namespace + "/" + n.name) // A store has no errors.
	object, _ := found.(metav1.Object)
	return object
}

func (w *Watcher) sight(resource v1alpha1.Access) Sight {
	return see(resource, func(n need) metav1.Object { return w.cached(resource.GetNamespace(), n) })
}

// look signals a workflow once for each thing that is due.
func (w *Watcher) look(ctx context.Context, ref Ref) (err error) {
	resource, _ := w.cached(ref.Namespace, need{ref.Kind, ref.Name}).(v1alpha1.Access)
	if resource == nil || resource.GetUID() != ref.UID {
		w.woken.Delete(ref)
		if last, ok := w.gone.LoadAndDelete(ref); ok {
			return w.workflows.Dismiss(ctx, last.(v1alpha1.Access))
		}
		return nil
	}
	if _, freed := w.freed.LoadAndDelete(ref); freed && strings.Contains(resource.State().Verdict().Message, belongsTo) {
		return w.forget(ctx, resource)
	}
	if user, ok := resource.(*v1alpha1.DatabaseUser); ok && user.Status.DueAt != nil && time.Until(user.Status.DueAt.Time) > 0 {
		w.queue.AddAfter(ref, min(time.Until(user.Status.DueAt.Time), resync))
	}
	now := wake{due: w.sight(resource).Due(time.Now()), at: time.Now()}
	if resource.State().Verdict().Reason == v1alpha1.ReasonRemoved && slices.Contains(resource.GetFinalizers(), v1alpha1.Finalizer) {
		now.due = cmp.Or(now.due, v1alpha1.ReasonRemoved)
	} else if resource.GetDeletionTimestamp() != nil && !slices.Contains(resource.GetFinalizers(), v1alpha1.Finalizer) {
		now.due = ""
	}
	stored, _ := w.woken.Load(ref)
	switch last, _ := stored.(wake); {
	case now.due == "":
		w.woken.Delete(ref)
		return nil
	case now.due != last.due:
		err = w.workflows.Wake(ctx, resource)
	case time.Since(last.at) < resync || !w.starts.Allow():
		return nil
	default:
		err = w.workflows.Start(ctx, resource)
	}
	if err == nil {
		w.woken.Store(ref, now)
	}
	return err
}
