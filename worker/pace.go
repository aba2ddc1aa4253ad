package worker

import (
	"context"
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"

	"github.com/holdfast-db/holdfast/internal/gate"
)

const (
	// workingAtOnce counts no activity that waits, so any number of those keep no new one from starting.
	workingAtOnce = 16
	// cachedWorkflows bounds the memory of those that wait. Any other is replayed from its short history.
	cachedWorkflows = 500
)

// pace leaves the activities that a worker has no time for in Temporal, where they cost nothing and another worker can
// take them. It is both the supplier of their slots and an interceptor.
type pace struct {
	interceptor.WorkerInterceptorBase
	working *gate.Gate
}

func newPace() *pace { return &pace{working: gate.New(workingAtOnce, time.Second)} }

// tuner has the usual slots for all but activities.
func (p *pace) tuner() worker.WorkerTuner {
	usual, _ := worker.NewFixedSizeTuner(worker.FixedSizeTunerOptions{}) // Its defaults are valid.
	return pacedTuner{usual, p}
}

type pacedTuner struct {
	worker.WorkerTuner
	activities worker.SlotSupplier
}

func (t pacedTuner) GetActivityTaskSlotSupplier() worker.SlotSupplier { return t.activities }

// ReserveSlot lets the worker ask for an activity once there is room. That takes its own place when it has come.
func (p *pace) ReserveSlot(ctx context.Context, _ worker.SlotReservationInfo) (*worker.SlotPermit, error) {
	return &worker.SlotPermit{}, p.working.Run(ctx, func(context.Context) error { return nil })
}

// TryReserveSlot is for an activity that would pass Temporal's queue by.
func (*pace) TryReserveSlot(worker.SlotReservationInfo) *worker.SlotPermit { return nil }
func (*pace) MarkSlotUsed(worker.SlotMarkUsedInfo)                         {}
func (*pace) ReleaseSlot(worker.SlotReleaseInfo)                           {}
func (*pace) MaxSlots() int                                                { return 0 }

func (p *pace) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &pacedActivity{interceptor.ActivityInboundInterceptorBase{Next: next}, p.working}
}

type pacedActivity struct {
	interceptor.ActivityInboundInterceptorBase
	working *gate.Gate
}

func (a *pacedActivity) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (result any, err error) {
	err = a.working.Run(ctx, func(ctx context.Context) error {
		result, err = a.Next.ExecuteActivity(ctx, in)
		return err
	})
	return result, err
}
