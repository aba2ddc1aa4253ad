//go:build cluster && chaos

package e2e

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// chaosRound is one fault, and an operation on each cluster. All of it is drawn beforehand, so timing changes no later choice.
type chaosRound struct {
	fault string
	// delay is from the requests to the fault, and length from there to its mending.
	delay, length time.Duration
	// cluster and aim say where the fault strikes.
	cluster, aim int
	operations   []string
	// struck is, for each operation, the request that meets the fault.
	struck []int
}

func drawRound(t *testing.T, random *rand.Rand, clusters int) chaosRound {
	r := chaosRound{
		fault: drawName(t, random, disturbances, *chaosFault), delay: drawPause(random, 10*time.Second), cluster: random.IntN(clusters), aim: random.IntN(1000),
	}
	r.length = time.Duration((1 + random.Float64()) / 2 * float64(disturbances[r.fault].longest)).Round(time.Millisecond)
	for range clusters {
		name := drawName(t, random, undertakings, *chaosOperation)
		r.operations, r.struck = append(r.operations, name), append(r.struck, random.IntN(len(undertakings[name].requests)))
	}
	return r
}

func (c *chaosRun) underFaults(t *testing.T, random *rand.Rand) {
	if *chaosFaults == 0 {
		t.Skip("none were asked for")
	}
	var (
		clusters []*ledgered
		requests []v1alpha1.Request
	)
	for _, s := range chaosScenes(t, 3) {
		clusters, requests = append(clusters, &ledgered{scene: s}), append(requests, s.apply())
	}
	for i, cluster := range clusters {
		cluster.succeeds(requests[i])
	}
	for number := 1; c.faults() < *chaosFaults && c.hasTime(); number++ {
		r := drawRound(t, random, len(clusters))
		numbered(t, number, r.fault+"_in_"+strings.Join(r.operations, "+"), func(t *testing.T) { c.play(t, r, clusters) })
	}
	for i, cluster := range clusters {
		requests[i] = cluster.delete(purge)
	}
	for i, cluster := range clusters {
		cluster.succeeds(requests[i])
		cluster.isGone()
	}
}

func (c *chaosRun) play(t *testing.T, r chaosRound, clusters []*ledgered) {
	fault, tasks := disturbances[r.fault], make([]*assignment, len(clusters))
	for i, cluster := range clusters {
		tasks[i] = cluster.assign(t, undertakings[r.operations[i]], r.struck[i])
	}
	victim := tasks[r.cluster]
	if fault.replaces {
		victim.forgetCrashes()
	}
	for _, task := range tasks {
		task.prepare(fault.leavesClients)
	}
	for _, task := range tasks {
		task.begin()
	}

	time.Sleep(r.delay) // This and the next are the test's input, and no wait for anything.
	target, mend := fault.strike(victim.scene, r.aim)
	if target == "" {
		t.Logf("after %s there was nothing to strike", r.delay)
	} else {
		c.struck[r.fault]++
		t.Logf("after %s: %s %s, for %s", r.delay, r.fault, target, r.length)
	}
	struck := time.Now()
	time.Sleep(r.length)
	mend()
	var up time.Time
	if fault.replaces {
		up = victim.replacementUp(struck)
	}

	for _, task := range tasks {
		outcome := task.outcome(task.request)
		c.results[outcome.Result]++
		t.Logf("%s: %s %s %s", task.spec.Engine, task.request.Type, outcome.Result, outcome.Message)
		if fault.harmless {
			require.Equal(t, v1alpha1.Succeeded, outcome.Result, "a crash changed the result")
		}
		if fault.replaces {
			c.timeRecovery(task, r.fault, struck, up)
		}
		task.finish(outcome)
	}
	for _, task := range tasks {
		c.rows += task.audit()
	}
}

func (c *chaosRun) timeRecovery(task *assignment, fault string, struck, up time.Time) {
	moved, interrupted := task.movedAgain(task.request, struck)
	if !interrupted {
		return
	}
	recovery := max(moved.Sub(up), 0).Round(100 * time.Millisecond)
	c.recoveries[fault] = append(c.recoveries[fault], recovery)
	if limit := disturbances[fault].recovery; limit > 0 {
		require.LessOrEqual(task, recovery, limit, "workflow %s stood still after the replacement was up", task.request.WorkflowID())
	}
}
