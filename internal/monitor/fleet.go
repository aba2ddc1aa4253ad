// Package monitor watches each cluster between and during its operations. It keeps the conditions true, exports metrics,
// and asks for repairs and retries. Every worker runs it: with no leader there is none to wait for when a node is lost,
// and each write is a compare-and-swap that only one of them wins.
package monitor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/gate"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/schedule"
	"github.com/holdfast-db/holdfast/k8s"
)

// Fleet has a monitor for each cluster.
type Fleet struct {
	ctx          context.Context
	kube         *k8s.Client
	installation engines.Installation
	schedules    schedule.Store
	nodes        cache.SharedIndexInformer
	// These spread out what would come all at once, as when a worker starts: reading records, exams, and looks for drift.
	loads, checkups, looks *gate.Gate

	lock sync.RWMutex
	// monitors are by namespace, then by name.
	monitors map[string]map[string]*monitor
	// pods are by the namespace that is watched.
	pods map[string]cache.SharedIndexInformer
}

// NewFleet works until ctx ends.
func NewFleet(ctx context.Context, kube *k8s.Client, installation engines.Installation, schedules schedule.Store) *Fleet {
	f := &Fleet{
		ctx: ctx, kube: kube, installation: installation, schedules: schedules,
		loads: gate.New(4, time.Second), checkups: gate.New(16, time.Second), looks: gate.New(4, 2*time.Second),
		monitors: map[string]map[string]*monitor{}, pods: map[string]cache.SharedIndexInformer{},
	}
	f.watchNodesAndClasses()
	return f
}

// Changed follows the DatabaseClusters. After is nil for one that is gone.
func (f *Fleet) Changed(before, after *v1alpha1.DatabaseCluster) {
	f.lock.Lock()
	defer f.lock.Unlock()
	id := names.Of(cmp.Or(after, before))
	m := f.monitors[id.Namespace][id.Name]
	if m != nil && (after == nil || after.UID != m.resource.Load().UID) {
		m.stop()
		m = nil
		if delete(f.monitors[id.Namespace], id.Name); len(f.monitors[id.Namespace]) == 0 {
			delete(f.monitors, id.Namespace)
		}
	}
	switch {
	case after == nil:
	case m != nil:
		m.follow(after)
	default:
		if f.monitors[id.Namespace] == nil {
			f.monitors[id.Namespace] = map[string]*monitor{}
		}
		f.monitors[id.Namespace][id.Name] = start(f, after)
	}
}

// in lists the monitors of a namespace, or of all if it is empty.
func (f *Fleet) in(namespace string) (all []*monitor) {
	f.lock.RLock()
	defer f.lock.RUnlock()
	if namespace != "" {
		return slices.Collect(maps.Values(f.monitors[namespace]))
	}
	for _, monitors := range f.monitors {
		all = slices.AppendSeq(all, maps.Values(monitors))
	}
	return all
}

func (f *Fleet) tell(cluster names.Cluster, what news) {
	f.lock.RLock()
	defer f.lock.RUnlock()
	if m := f.monitors[cluster.Namespace][cluster.Name]; m != nil {
		m.hear(what)
	}
}

// podsOf lists a cluster's instances' pods by their names, and reports whether they are known yet.
func (f *Fleet) podsOf(cluster names.Cluster) ([]corev1.Pod, bool) {
	f.lock.RLock()
	informer := cmp.Or(f.pods[cluster.Namespace], f.pods[""])
	f.lock.RUnlock()
	found, _ := informer.GetIndexer().ByIndex(byCluster, cluster.Key(cluster.Name).String()) // The index exists.
	pods := make([]corev1.Pod, len(found))
	for i, pod := range found {
		pods[i] = *pod.(*corev1.Pod)
	}
	slices.SortFunc(pods, func(a, b corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods, informer.HasSynced()
}

func (f *Fleet) cordoned(name string) bool {
	node, exists, _ := f.nodes.GetStore().GetByKey(name) // A store has no errors.
	return exists && node.(*corev1.Node).Spec.Unschedulable
}
