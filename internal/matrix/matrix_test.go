// Package matrix_test strikes every step of every operation with every fault. docs/reliability.md has the method.
package matrix_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/simulation"
)

var (
	seed       = flag.Uint64("seed", 1, "decides how long everything takes, and where in a step a fault strikes")
	everyWrite = flag.Bool("every-write", false, "strike at each write of a step, and not at one")
)

func TestMain(m *testing.M) {
	simulation.Install()
	debug.SetGCPercent(800) // The heap is small, and nearly all garbage.
	os.Exit(m.Run())
}

func TestMatrix(t *testing.T) {
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			c, cells := clean{row: r}, 0
			synctest.Test(t, c.run)
			for i, step := range c.steps {
				for _, fault := range faults {
					for _, after := range fault.pointsIn(step, draw(*seed, r.name, i, fault.name)) {
						cells++
						t.Run(fmt.Sprintf("%02d %s/%s/%d", i+1, step.kind, fault.name, after), func(t *testing.T) {
							t.Parallel()
							synctest.Test(t, func(t *testing.T) {
								c.strike(t, &script{request: c.request, steps: c.steps, fault: &fault, struck: i, after: after})
							})
						})
					}
				}
			}
			t.Logf("%s: %d steps, %d cells", r.name, len(c.steps), cells)
		})
	}
}

// pointsIn picks one of those at which the fault can strike a step, unless all are asked for.
func (f fault) pointsIn(s step, choice uint64) (points []int) {
	for point, last := f.points(s.writes); point <= last; point++ {
		points = append(points, point)
	}
	if *everyWrite || len(points) == 0 {
		return points
	}
	return points[choice%uint64(len(points)):][:1]
}

// clean is what a run without a fault has shown.
type clean struct {
	row
	request v1alpha1.Request
	steps   []step
	start   moment
	// undone is the state at the start, and done the one at the end.
	undone, done state
	effects      map[string]int
}

func (c *clean) run(test *testing.T) {
	t := moment{world: simulation.New(orders.Namespace), last: &v1alpha1.DatabaseCluster{}}.resume(test, draw(*seed, c.name))
	for _, earlier := range c.given {
		t.carryOut(earlier)
	}
	c.start = t.moment()
	c.undone, t.fewestReady = t.state(*c), v1alpha1.MaxInstances
	if c.during != nil {
		_, err := c.during(t)
		require.NoError(t, err)
		for range 3 {
			t.advance()
		}
	}
	t.carryOut(func(t *trial) (_ v1alpha1.Request, err error) {
		c.request, err = c.ask(t)
		t.script = &script{request: c.request}
		return c.request, err
	})
	c.steps, c.done, c.effects = slices.Clone(t.script.steps), t.state(*c), t.world.Effects()

	more := func(effect string) int { return c.effects[effect] - c.start.world.Effects()[effect] }
	assert.Equal(t, c.starts, more("pods started as instance"), "pods started")
	assert.Equal(t, c.promotions, more("promotions"), "promotions")
	assert.GreaterOrEqual(t, t.fewestReady, c.keeps, "the fewest instances that were ready")
	require.NotEmpty(t, c.steps)
	require.False(t, maps.Equal(c.undone, c.done) && maps.Equal(c.start.world.Effects(), c.effects), "it has done nothing")
	switch options := t.last.DeleteOptions(); {
	case t.exists() || options.FinalBackup:
		t.requireSound()
	case options.Policy == v1alpha1.Purge:
		t.requirePurged()
	default:
		t.requireRetained()
	}
}

// strike goes on from the clean run's world at the start of the struck step.
func (c clean) strike(test *testing.T, s *script) {
	t := c.steps[s.struck].before.resume(test, draw(*seed, test.Name()))
	t.script = s
	t.settle()
	time.Sleep(5 * time.Second) // An attempt that was given up may still act.
	t.settle()
	require.True(t, s.reached, "the replay has not led to the step")
	c.judge(t)
}
