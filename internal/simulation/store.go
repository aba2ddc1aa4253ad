package simulation

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// all goes through the objects of a kind, in order, as they were at its start.
func all[T client.Object](w *World) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, object := range w.objects[reflect.TypeFor[T]()] {
			if !yield(object.(T)) {
				return
			}
		}
	}
}

// find is nil if there is no such object.
func find[T client.Object](w *World, namespace, name string) T {
	object, _ := w.stored(reflect.TypeFor[T](), client.ObjectKey{Namespace: namespace, Name: name}).(T)
	return object
}

// edit changes a copy of an object, if that still exists, and stores it.
func edit[T client.Object](w *World, object T, change func(T)) {
	if live := w.stored(reflect.TypeOf(object), client.ObjectKeyFromObject(object)); live != nil {
		object = live.DeepCopyObject().(T)
		change(object)
		w.save(object)
	}
}

func (w *World) position(kind reflect.Type, key client.ObjectKey) (int, bool) {
	return slices.BinarySearchFunc(w.objects[kind], key, func(object client.Object, key client.ObjectKey) int {
		return cmp.Or(cmp.Compare(object.GetNamespace(), key.Namespace), cmp.Compare(object.GetName(), key.Name))
	})
}

func (w *World) stored(kind reflect.Type, key client.ObjectKey) client.Object {
	if i, exists := w.position(kind, key); exists {
		return w.objects[kind][i]
	}
	return nil
}

func (w *World) insert(object client.Object) {
	object.SetUID(types.UID(fmt.Sprintf("%08d", w.serial)))
	object.SetGeneration(1)
	object.SetCreationTimestamp(metav1.Now().Rfc3339Copy())
	if _, claim := object.(*corev1.PersistentVolumeClaim); claim {
		controllerutil.AddFinalizer(object, claimInUse)
	}
	w.save(object)
}

// save stores an object, or drops it if it has been deleted and nothing holds it.
func (w *World) save(object client.Object) {
	w.serial++
	object.SetResourceVersion(strconv.Itoa(w.serial))
	kind, event := reflect.TypeOf(object), watch.Added
	i, exists := w.position(kind, client.ObjectKeyFromObject(object))
	before, kept, after := w.objects[kind][:i], []client.Object{object}, w.objects[kind][i:]
	if exists {
		after, event = after[1:], watch.Modified
	}
	if object.GetDeletionTimestamp() != nil && len(object.GetFinalizers()) == 0 && ptr.Deref(object.GetDeletionGracePeriodSeconds(), 0) == 0 {
		kept, event = nil, watch.Deleted
	}
	w.objects[kind] = slices.Concat(before, kept, after)
	for watcher := range w.watchers {
		watcher.tell(event, object)
	}
}

// remove begins a deletion. Only a pod that runs has a grace period.
func (w *World) remove(object client.Object, options client.DeleteOptions) {
	if object.GetDeletionTimestamp() == nil {
		w.checkUnneeded(object)
	}
	edit(w, object, func(object client.Object) {
		var grace int64
		if pod, ok := object.(*corev1.Pod); ok && pod.Status.Phase == corev1.PodRunning {
			grace = ptr.Deref(cmp.Or(options.GracePeriodSeconds, pod.DeletionGracePeriodSeconds, pod.Spec.TerminationGracePeriodSeconds), 30)
		}
		if object.SetDeletionGracePeriodSeconds(&grace); object.GetDeletionTimestamp() == nil {
			object.SetDeletionTimestamp(new(metav1.NewTime(time.Now().Add(time.Duration(grace) * time.Second)).Rfc3339Copy()))
			object.SetGeneration(object.GetGeneration() + 1)
		}
		if controllerutil.RemoveFinalizer(object, metav1.FinalizerOrphanDependents); ptr.Deref(options.PropagationPolicy, "") == metav1.DeletePropagationOrphan {
			controllerutil.AddFinalizer(object, metav1.FinalizerOrphanDependents)
		}
	})
}

// part is an object's Spec or Status. It is not valid if the kind has none.
func part(object client.Object, name string) reflect.Value {
	return reflect.ValueOf(object).Elem().FieldByName(name)
}

// successor gives an object what only the server may change in the live one.
func successor(live, next client.Object) {
	next.SetUID(live.GetUID())
	next.SetResourceVersion(live.GetResourceVersion())
	next.SetCreationTimestamp(live.GetCreationTimestamp())
	next.SetDeletionTimestamp(live.GetDeletionTimestamp())
	next.SetDeletionGracePeriodSeconds(live.GetDeletionGracePeriodSeconds())
	next.SetGeneration(live.GetGeneration())
	if spec := part(next, "Spec"); spec.IsValid() && !equality.Semantic.DeepEqual(spec.Interface(), part(live, "Spec").Interface()) {
		next.SetGeneration(live.GetGeneration() + 1)
	}
	if status := part(next, "Status"); status.IsValid() {
		status.Set(part(live, "Status"))
	}
}
