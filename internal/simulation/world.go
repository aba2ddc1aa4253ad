// Package simulation is Kubernetes and its databases in memory: an API server, the controllers and kubelets that Holdfast
// waits for, servers that elect and replicate, and a client that writes to them. It also notes what would have done harm.
package simulation

import (
	"context"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// World stands still between calls of Tick.
type World struct {
	// BeforeWrite, if set, is called ahead of each change to an object or a server. If ctx has ended by then, there is none.
	BeforeWrite func(ctx context.Context, about client.Object)
	// AfterWrite, if set, is called before the writer has the answer.
	AfterWrite func(ctx context.Context)

	lock     sync.Mutex
	chance   *rand.Rand
	busy     bool
	watchers map[*watcher]bool

	// What the rest holds is replaced and never edited, so that a fork can share it.
	objects   map[reflect.Type][]client.Object
	serial    int
	seen      map[types.UID]*appsv1.StatefulSet
	processes map[types.UID]process
	disks     map[types.UID]Disk
	lines     map[Scope]Line
	// leaders has the last one, by the ConfigMap that would say so.
	leaders map[types.UID]string
	effects map[string]int
	harms   []string
}

// New has the namespaces, and two storage classes: "standard", the default, and "fast".
func New(namespaces ...string) *World {
	w := new(World).Fork(0)
	for _, name := range namespaces {
		w.insert(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	isDefault := map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	for _, class := range []metav1.ObjectMeta{{Name: defaultClass, Annotations: isDefault}, {Name: "fast"}} {
		w.insert(&storagev1.StorageClass{ObjectMeta: class, AllowVolumeExpansion: new(true)})
	}
	return w
}

// Fork is a copy that goes its own way. The seed decides how long everything in it takes.
func (w *World) Fork(seed uint64) *World {
	w.lock.Lock()
	defer w.lock.Unlock()
	return &World{
		chance: rand.New(rand.NewPCG(seed, 0)), watchers: map[*watcher]bool{},
		objects: copied(w.objects), serial: w.serial, seen: copied(w.seen), processes: copied(w.processes), disks: copied(w.disks),
		lines: copied(w.lines), leaders: copied(w.leaders), effects: copied(w.effects), harms: slices.Clip(w.harms),
	}
}

func copied[K comparable, V any](from map[K]V) map[K]V { return maps.Collect(maps.All(from)) }

// Client reaches the API server. After Install, it also reaches the databases.
func (w *World) Client() *k8s.Client { return &k8s.Client{WithWatch: api{World: w}, Tail: w.tail} }

// Tick lets each controller, kubelet and server take a step, or dawdle. It reports whether any had something to do.
func (w *World) Tick() (busy bool) {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.busy = false
	w.collectGarbage()
	w.runStatefulSets()
	w.runJobs()
	w.runVolumes()
	w.runKubelets()
	w.runServers()
	return w.busy
}

// soon is asked when something is due, and says whether it happens in this tick.
func (w *World) soon() bool {
	w.busy = true
	return w.chance.IntN(3) > 0
}

// Objects lists all of them, kind by kind. They are not to be edited.
func (w *World) Objects() []client.Object {
	w.lock.Lock()
	defer w.lock.Unlock()
	return slices.Concat(slices.Collect(maps.Values(w.objects))...)
}

// Effects counts what must not happen more often for a step's being repeated, such as the start of a pod.
func (w *World) Effects() map[string]int {
	w.lock.Lock()
	defer w.lock.Unlock()
	return maps.Clone(w.effects)
}

// count leaves out a purge, which deletes pods ahead of their StatefulSets, so that one may come back for a moment.
func (w *World) count(cluster names.Cluster, effect string) {
	if !w.purging(cluster) {
		w.effects[effect]++
	}
}

// read runs a request.
func (w *World) read(ctx context.Context, request func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w.lock.Lock()
	defer w.lock.Unlock()
	return request()
}

// write runs a request that changes something.
func (w *World) write(ctx context.Context, about client.Object, request func() error) error {
	if w.BeforeWrite != nil {
		w.BeforeWrite(ctx, about)
	}
	if w.AfterWrite != nil {
		defer w.AfterWrite(ctx)
	}
	return w.read(ctx, request)
}
