package k8s

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/holdfast-db/holdfast/internal/fault"
)

// Queue holds each item once, until it has been handled.
type Queue[T comparable] struct {
	workqueue.TypedRateLimitingInterface[T]
}

// NewQueue is empty.
func NewQueue[T comparable]() Queue[T] {
	return Queue[T]{workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[T](100*time.Millisecond, 5*time.Second))}
}

// Serve handles items until ctx ends. It logs a failure with the given message, and tries again unless that is final.
func (q Queue[T]) Serve(ctx context.Context, failure string, handle func(T) error) {
	context.AfterFunc(ctx, q.ShutDown)
	var running sync.WaitGroup
	for range 4 {
		running.Go(func() {
			for item, stopped := q.Get(); !stopped; item, stopped = q.Get() {
				err := handle(item)
				if err != nil && ctx.Err() == nil {
					slog.Warn(failure, "for", item, "error", err)
				}
				if err == nil || fault.IsFinal(err) {
					q.Forget(item)
				} else {
					q.AddRateLimited(item)
				}
				q.Done(item)
			}
		})
	}
	running.Wait()
}
