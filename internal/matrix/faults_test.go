package matrix_test

import (
	"context"
	"errors"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/temporal"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/starter"
)

// fault is a column of the matrix.
type fault struct {
	name string
	// points are the numbers of writes after which it can strike a step that makes so many.
	points func(writes int) (first, last int)
	strike func(context.Context, scene) (any, error)
	// unseen says that it must change nothing at all.
	unseen bool
	// deletes says that the cluster is to be gone afterwards.
	deletes bool
}

var faults = []fault{
	{name: "dies after", points: atTheEnd, strike: die, unseen: true},
	{name: "dies midway", points: midway, strike: die, unseen: true},
	{name: "twice", points: anywhere, strike: twice, unseen: true},
	{name: "wakes late", points: beforeTheEnd, strike: wakeLate, unseen: true},
	{name: "fails", points: anywhere, strike: fail},
	{name: "cancel", points: anywhere, strike: cancel},
	{name: "delete", points: anywhere, strike: arrives(v1alpha1.DeleteOptions{RunningBackups: v1alpha1.CancelBackups}), deletes: true},
	{name: "purge", points: anywhere, strike: arrives(purge), deletes: true},
}

func atTheEnd(writes int) (int, int)     { return writes, writes }
func midway(writes int) (int, int)       { return 1, writes - 1 }
func beforeTheEnd(writes int) (int, int) { return 0, writes - 2 }
func anywhere(writes int) (int, int)     { return 0, writes }

// scene is the first attempt at a step of the run that is on trial.
type scene struct {
	*run
	*call
	kind string
	seed uint64
	// after is the number of writes after which the fault strikes.
	after   int
	thaw    chan struct{}
	execute func(context.Context, *attempt) (any, error)
}

// interrupted runs the step, and calls strike at the fault's point, or else once the step has had all its effect.
func (s scene) interrupted(ctx context.Context, strike func()) (any, error) {
	a := &attempt{seed: s.seed, after: s.after, thaw: s.thaw, strike: func() { s.trial.note("the fault strikes"); strike() }}
	defer a.strikeOnce()
	return s.execute(ctx, a)
}

func (s scene) cutOff(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	_, _ = s.interrupted(ctx, stop) // Nobody hears of it.
}

func die(ctx context.Context, s scene) (any, error) {
	s.cutOff(ctx)
	time.Sleep(5 * activities.HeartbeatInterval)
	return nil, errors.New("heartbeat timeout")
}

func fail(ctx context.Context, s scene) (any, error) {
	s.cutOff(ctx)
	return nil, temporal.NewNonRetryableApplicationError("it has failed for good", activities.ErrorFinal, nil)
}

// overlap starts a second attempt beside one that has been given up for dead. That one goes on, even into the steps that
// follow, until a heartbeat tells it.
func (s scene) overlap(ctx context.Context, untilHeartbeat func()) (any, error) {
	zombie, stop := context.WithCancel(context.WithoutCancel(ctx))
	givenUp := make(chan struct{})
	go func() { _, _ = s.interrupted(zombie, func() { close(givenUp) }) }()
	if <-givenUp; s.thaw != nil {
		time.Sleep(5 * activities.HeartbeatInterval)
	}
	defer func() {
		go func() {
			untilHeartbeat()
			stop()
		}()
	}()
	return s.execute(ctx, &attempt{seed: s.seed + 1})
}

func twice(ctx context.Context, s scene) (any, error) {
	return s.overlap(ctx, func() { time.Sleep(activities.HeartbeatInterval) })
}

// wakeLate freezes the first attempt until up to three seconds after the second has ended.
func wakeLate(ctx context.Context, s scene) (any, error) {
	s.thaw = make(chan struct{})
	return s.overlap(ctx, func() {
		time.Sleep(time.Duration(s.seed % uint64(3*time.Second)))
		s.trial.note("the first attempt wakes")
		close(s.thaw)
		time.Sleep(activities.HeartbeatInterval)
	})
}

func cancel(ctx context.Context, s scene) (any, error) { return s.interrupted(ctx, s.cancel) }

// arrives asks for a delete. During a teardown, that is one with other options.
func arrives(options v1alpha1.DeleteOptions) func(context.Context, scene) (any, error) {
	return func(ctx context.Context, s scene) (any, error) {
		return s.interrupted(ctx, func() {
			if _, err := remove(options)(s.trial); !errors.Is(err, starter.ErrNoCluster) {
				assert.NoError(s.trial, err)
			}
		})
	}
}

// step is an activity of a clean run.
type step struct {
	kind   string
	before moment
	writes int
	result any
}

// script records the steps of a clean run. With a fault, it replays those before the struck one, as a history would.
type script struct {
	request v1alpha1.Request
	steps   []step

	fault         *fault
	struck, after int
	reached       bool
}

func (s *script) play(ctx context.Context, at scene) (any, error) {
	a := &attempt{seed: at.seed}
	switch {
	case s.fault == nil:
		before := at.trial.moment()
		result, err := at.execute(ctx, a)
		assert.NoError(at.trial, err, "a clean run has no errors")
		s.steps = append(s.steps, step{kind: at.kind, before: before, writes: a.writes, result: result})
		return result, err
	case at.index < s.struck:
		return s.steps[at.index].result, nil
	case at.index == s.struck:
		at.after, s.reached = s.after, at.kind == s.steps[s.struck].kind
		return s.fault.strike(ctx, at)
	}
	return at.execute(ctx, a)
}
