package k8s

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ListWatch feeds an informer with the source's objects.
func (c *Client) ListWatch(source Source) *cache.ListWatch {
	paged := func(raw metav1.ListOptions) *client.ListOptions {
		return &client.ListOptions{Raw: &raw, Limit: raw.Limit, Continue: raw.Continue}
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			raw.ResourceVersion = "" // Any older state could be from before a request that is to be followed.
			list := source.Kind.DeepCopyObject().(client.ObjectList)
			return list, untilAnswered(ctx, func() error { return c.List(ctx, list, source.Selector, paged(raw)) })
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watcher watch.Interface, err error) {
			err = untilAnswered(ctx, func() error {
				watcher, err = c.Watch(ctx, source.Kind, source.Selector, paged(raw))
				return err
			})
			return watcher, err
		},
	}
}

// untilAnswered tries each second while the API server is down. An informer's own pauses grow to a minute, for which the
// status would stay untrue after the server is back.
func untilAnswered(ctx context.Context, request func() error) (err error) {
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(context.Context) (bool, error) {
		err = request()
		_, unanswered := errors.AsType[*url.Error](err)
		return !unanswered, nil
	})
	return cmp.Or(err, ctx.Err())
}

// Informer keeps a copy of a source's objects, which are of type T.
type Informer[T client.Object] struct {
	// Shrink, if set, removes what is not needed from an object before it is kept.
	Shrink func(T)
	// Changed, if set, hears of each change. Before is nil for a new object, and after for one that is gone.
	Changed  func(before, after T)
	Resync   time.Duration
	Indexers cache.Indexers
}

// Run returns at once, and informs until ctx ends.
func (i Informer[T]) Run(ctx context.Context, c *Client, source Source) cache.SharedIndexInformer {
	var none T
	informer := cache.NewSharedIndexInformer(c.ListWatch(source), Empty(none), i.Resync, i.Indexers)
	if i.Shrink != nil { // This fails only once an informer runs.
		_ = informer.SetTransform(func(object any) (any, error) { i.Shrink(object.(T)); return object, nil })
	}
	if i.Changed != nil {
		OnChange(informer, i.Changed)
	}
	go informer.RunWithContext(ctx)
	return informer
}

// OnChange adds another listener like Informer.Changed.
func OnChange[T client.Object](informer cache.SharedInformer, changed func(before, after T)) {
	var none T
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{ // It fails only once the informer has stopped.
		AddFunc:    func(added any) { changed(none, added.(T)) },
		UpdateFunc: func(before, after any) { changed(before.(T), after.(T)) },
		DeleteFunc: func(deleted any) {
			if missed, ok := deleted.(cache.DeletedFinalStateUnknown); ok {
				deleted = missed.Obj
			}
			changed(deleted.(T), none)
		},
	})
}

// MetadataOf is a list that asks for nothing but the metadata of the given list's kind.
func MetadataOf(list client.ObjectList) client.ObjectList {
	kinds, _, _ := Scheme.ObjectKinds(list) // Every list here is registered.
	partial := &metav1.PartialObjectMetadataList{}
	partial.SetGroupVersionKind(kinds[0])
	return partial
}
