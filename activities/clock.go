package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/holdfast-db/holdfast/internal/metrics"
)

// clock sorts the time of one wait by what its checks answer.
type clock struct {
	spend func(metrics.Spent, time.Duration)
	// answered is when the last check ended, and last its answer.
	answered time.Time
	last     error
}

func newClock(ctx context.Context) *clock {
	info := activity.GetInfo(ctx)
	return &clock{spend: func(how metrics.Spent, took time.Duration) {
		metrics.Spend(info.WorkflowType.Name, info.ActivityType.Name, how, took)
	}}
}

// time runs a check. One that answers as the one before has only waited. One with a new answer may have acted too.
func (c *clock) time(check func() error) error {
	began := time.Now()
	err := check()
	pause, checking := metrics.Waiting, metrics.Unclear
	switch {
	case !isPending(err):
		pause, checking = metrics.Unclear, metrics.Working
	case c.answered.IsZero():
		checking = metrics.Working
	case err.Error() == c.last.Error():
		checking = metrics.Waiting
	}
	if !c.answered.IsZero() {
		c.spend(pause, began.Sub(c.answered))
	}
	c.answered, c.last = time.Now(), err
	c.spend(checking, c.answered.Sub(began))
	return err
}
