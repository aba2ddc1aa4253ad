package activities

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-db/holdfast/internal/fault"
)

// The types of the errors that are not retried.
const (
	ErrorFinal      = "Final"
	ErrorSuperseded = "Superseded"
)

// HeartbeatInterval is how often a running activity shows that its worker lives, and hears of a cancel.
const HeartbeatInterval = time.Second

// Interceptor gives every activity a heartbeat, and is the one place that sorts errors into final and retryable.
type Interceptor struct {
	interceptor.WorkerInterceptorBase
}

// InterceptActivity implements interceptor.WorkerInterceptor.
func (*Interceptor) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &inbound{interceptor.ActivityInboundInterceptorBase{Next: next}}
}

type inbound struct {
	interceptor.ActivityInboundInterceptorBase
}

type detailKey struct{}

// tell shows in the Temporal UI what the running activity waits for.
func tell(ctx context.Context, reason string) {
	if detail, ok := ctx.Value(detailKey{}).(*atomic.Pointer[string]); ok {
		detail.Store(&reason)
	}
}

func (i *inbound) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	var detail atomic.Pointer[string]
	beating, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_ = wait.PollUntilContextCancel(beating, HeartbeatInterval, false, func(context.Context) (bool, error) {
			activity.RecordHeartbeat(ctx, detail.Load())
			return false, nil
		})
	}()
	result, err := i.Next.ExecuteActivity(context.WithValue(ctx, detailKey{}, &detail), in)
	return result, classify(ctx, err)
}

func classify(ctx context.Context, err error) error {
	expected := temporal.ApplicationErrorOptions{NonRetryable: true, Category: temporal.ApplicationErrorCategoryBenign}
	switch {
	case err == nil:
		return nil
	case temporal.IsCanceledError(context.Cause(ctx)):
		return temporal.NewCanceledError()
	case ctx.Err() != nil: // The worker is stopping, or has lost Temporal. The attempt will be repeated.
		return ctx.Err()
	case errors.Is(err, fault.ErrSuperseded):
		return temporal.NewApplicationErrorWithOptions(err.Error(), ErrorSuperseded, expected)
	case fault.IsFinal(err):
		return temporal.NewApplicationErrorWithOptions(err.Error(), ErrorFinal, expected)
	}
	return temporal.NewApplicationError(err.Error(), "")
}
