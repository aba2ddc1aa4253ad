package simulation

import (
	"context"
	"errors"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/holdfast-db/holdfast/k8s"
)

// api has the calls that Holdfast makes. Any other panics.
// controller-runtime's fake client would not do: it has no UIDs, generations or grace periods, and its watches select nothing.
type api struct {
	client.WithWatch
	*World
}

func (api) GroupVersionKindFor(object runtime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(object, k8s.Scheme)
}

func resourceOf(object client.Object) schema.GroupResource {
	return schema.GroupResource{Resource: reflect.TypeOf(object).Elem().Name()}
}

// typed is an unstructured object as its own type, or any other as it is.
func typed(object any) (client.Object, error) {
	loose, is := object.(runtime.Unstructured)
	if !is {
		return object.(client.Object), nil
	}
	made, err := k8s.Scheme.New(loose.GetObjectKind().GroupVersionKind())
	if err != nil {
		return nil, err
	}
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(loose.UnstructuredContent(), made)
	made.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return made.(client.Object), err
}

// answer gives the caller a copy.
func answer(object client.Object, into any) error {
	loose, is := into.(runtime.Unstructured)
	if !is {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object.DeepCopyObject()).Elem())
		return nil
	}
	kind := loose.GetObjectKind().GroupVersionKind()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	loose.SetUnstructuredContent(content)
	loose.GetObjectKind().SetGroupVersionKind(kind)
	return err
}

// live is the stored object of the same kind.
func (a api) live(like client.Object, key client.ObjectKey) (client.Object, error) {
	if object := a.stored(reflect.TypeOf(like), key); object != nil {
		return object, nil
	}
	return nil, apierrors.NewNotFound(resourceOf(like), key.Name)
}

func (a api) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	return a.read(ctx, func() error {
		like, err := typed(into)
		if err == nil {
			like, err = a.live(like, key)
		}
		if err != nil {
			return err
		}
		return answer(like, into)
	})
}

// selection is what a list or a watch asks for. Of the fields, it knows only the name.
type selection struct {
	kind reflect.Type
	*client.ListOptions
}

func selectionOf(list client.ObjectList, options []client.ListOption) selection {
	items, _ := reflect.TypeOf(list).Elem().FieldByName("Items")
	return selection{reflect.PointerTo(items.Type.Elem()), new(client.ListOptions).ApplyOptions(options)}
}

func (s selection) has(object client.Object) bool {
	return reflect.TypeOf(object) == s.kind && (s.Namespace == "" || s.Namespace == object.GetNamespace()) &&
		(s.LabelSelector == nil || s.LabelSelector.Matches(labels.Set(object.GetLabels()))) &&
		(s.FieldSelector == nil || s.FieldSelector.Matches(fields.Set{"metadata.name": object.GetName()}))
}

func (a api) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return a.read(ctx, func() error {
		var items []runtime.Object
		selected := selectionOf(list, options)
		for _, object := range a.objects[selected.kind] {
			if selected.has(object) {
				items = append(items, object.DeepCopyObject())
			}
		}
		return meta.SetList(list, items)
	})
}

// watcher shares the stored objects, and drops the events that its reader is too slow for.
type watcher struct {
	selection
	events chan watch.Event
	stop   context.CancelFunc
}

func (w *watcher) Stop()                          { w.stop() }
func (w *watcher) ResultChan() <-chan watch.Event { return w.events }

func (w *watcher) tell(event watch.EventType, object client.Object) {
	if w.has(object) && len(w.events) < cap(w.events) {
		w.events <- watch.Event{Type: event, Object: object}
	}
}

func (a api) Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	ctx, stop := context.WithCancel(ctx)
	w := &watcher{selection: selectionOf(list, options), events: make(chan watch.Event, 16), stop: stop}
	return w, a.read(ctx, func() error {
		a.watchers[w] = true
		for _, object := range a.objects[w.kind] {
			w.tell(watch.Added, object)
		}
		context.AfterFunc(ctx, func() {
			a.lock.Lock()
			defer a.lock.Unlock()
			delete(a.watchers, w)
			close(w.events)
		})
		return nil
	})
}

// tail has the last line of an agent's log.
func (w *World) tail(ctx context.Context, pod *corev1.Pod, _ string, _ int64) (log []byte, err error) {
	err = w.read(ctx, func() error {
		process, exists := w.processes[pod.UID]
		if log = process.log; !exists {
			return errors.New("the pod has no container")
		}
		return nil
	})
	return log, err
}
