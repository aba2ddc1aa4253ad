//go:build cluster && chaos

package e2e

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// blow is one fault. All of it is drawn beforehand, so timing changes no later choice.
type blow struct {
	fault string
	// delay is from the last mending to the fault, and length from there to its own.
	delay, length time.Duration
	// cluster and aim say where it strikes.
	cluster, aim int
}

// drawRound has only harmless faults one time in three, if there are any to choose from.
func drawRound(t *testing.T, random *rand.Rand, blows, clusters int) (round []blow) {
	var all, harmless []string
	for _, name := range matching(t, disturbances, *chaosFault) {
		copies := slices.Repeat([]string{name}, disturbances[name].weight)
		if all = append(all, copies...); disturbances[name].harmless {
			harmless = append(harmless, copies...)
		}
	}
	if random.IntN(3) == 0 && harmless != nil {
		all = harmless
	}
	for range blows {
		b := blow{fault: draw(random, all), delay: drawPause(random, 8*time.Second), cluster: random.IntN(clusters), aim: random.IntN(1000)}
		b.length = time.Duration((1 + random.Float64()) / 2 * float64(disturbances[b.fault].longest)).Round(time.Millisecond)
		round = append(round, b)
	}
	return round
}

// lane is a cluster that takes one undertaking after another, drawn from a stream of its own.
type lane struct {
	*assignment
	random *rand.Rand
}

func (c *chaosRun) underFaults(t *testing.T) {
	if *chaosFaults == 0 {
		t.Skip("none were asked for")
	}
	var (
		clusters = c.provisioned(chaosScenes(t, 3)...)
		lanes    []*lane
		random   = c.stream()
	)
	for _, cluster := range clusters {
		lanes = append(lanes, &lane{assignment: &assignment{cluster: cluster, audited: true}, random: c.stream()})
	}
	for number := 1; c.faults() < *chaosFaults && c.hasTime(); number++ {
		round := drawRound(t, random, min(*chaosRound, *chaosFaults-c.faults()), len(lanes))
		numbered(t, number, "round", func(t *testing.T) { c.play(t, round, lanes) })
	}
	purgeAll(clusters)
}

// play strikes one fault after another. Then it leaves the clusters in peace, and all that they have begun must end well.
func (c *chaosRun) play(t *testing.T, round []blow, lanes []*lane) {
	harmed := false
	for _, b := range round {
		for until, first := time.Now().Add(b.delay), true; first || time.Now().Before(until); first = false {
			for _, l := range lanes {
				if l.audited {
					name := draw(l.random, matching(t, undertakings, *chaosOperation))
					l.assignment = l.cluster.assign(t, name, undertakings[name])
				}
				if harmed {
					l.excuses = 1
				}
				l.advance(glance)
			}
			time.Sleep(glance / 3)
		}
		harmed = harmed || !disturbances[b.fault].harmless
		c.strike(b, lanes)
	}
	for _, l := range lanes {
		if harmed {
			l.excuses = 2 // The request that runs, and one that is made before the status shows the last fault.
		}
		l.finish()
	}
}

func (c *chaosRun) strike(b blow, lanes []*lane) {
	fault, victim := disturbances[b.fault], lanes[b.cluster]
	var running []v1alpha1.Request
	for _, l := range lanes {
		if l.running != nil {
			running = append(running, *l.running)
		}
		if fault.leavesClients && l.writers.pinned == nil && !l.goesBack && !l.down && !l.audited {
			l.writers.pinned = l.writeToThisPrimary()
		}
	}
	target, mend := fault.strike(victim.scene, b.aim)
	if target == "" {
		return
	}
	struck := time.Now()
	if c.struck[b.fault]++; running != nil {
		c.inOperations++
	}
	victim.Logf("%s fault %d: %s %s, for %s", struck.Format(time.TimeOnly), c.faults(), b.fault, target, b.length)
	time.Sleep(b.length) // The test's input, and no wait for anything.
	if mend(); !fault.replaces {
		return
	}
	up := victim.replacementUp(struck)
	for _, request := range running {
		if !fault.timed {
			return
		}
		if moved, interrupted := victim.movedAgain(request, struck); interrupted {
			c.recoveries[b.fault] = append(c.recoveries[b.fault], max(moved.Sub(up), 0).Round(100*time.Millisecond))
		}
	}
}
