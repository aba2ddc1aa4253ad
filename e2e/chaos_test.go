//go:build cluster && chaos

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

var (
	chaosSeed       = flag.Uint64("seed", 0, "the seed of every choice; 0 picks one")
	chaosFaults     = flag.Int("faults", 200, "how many faults to inject")
	chaosCycles     = flag.Int("cycles", 100, "how many clusters to create and delete")
	chaosFault      = flag.String("fault", "", "only the faults whose names match")
	chaosOperation  = flag.String("operation", "", "only the operations whose names match")
	chaosStopsAfter = flag.Duration("for", 8*time.Hour, "start no fault or cycle after this long")
)

// chaosRun is one run, with what it has measured.
type chaosRun struct {
	end        time.Time
	struck     map[string]int
	results    map[v1alpha1.Result]int
	recoveries map[string][]time.Duration
	rows       int
	cycles     int
}

// docs/chaos.md describes it. It disturbs everything, so no other test runs beside it.
func TestChaos(t *testing.T) {
	seed := *chaosSeed
	if seed == 0 {
		seed = 1 + rand.Uint64N(1e9)
	}
	run := &chaosRun{
		end: time.Now().Add(*chaosStopsAfter), struck: map[string]int{}, results: map[v1alpha1.Result]int{}, recoveries: map[string][]time.Duration{},
	}
	t.Log("seed", seed)
	defer func() {
		run.report(t)
		if t.Failed() {
			t.Logf("FAILED with seed %d: to make the same choices again, add -seed %[1]d to the same flags", seed)
		}
	}()
	// Each part has its own stream, so that either can be repeated without the other.
	_ = t.Run("faults", func(t *testing.T) { run.underFaults(t, rand.New(rand.NewPCG(seed, 1))) }) &&
		t.Run("cycles", func(t *testing.T) { run.createAndDelete(t, rand.New(rand.NewPCG(seed, 2))) })
}

func (c *chaosRun) hasTime() bool { return time.Now().Before(c.end) }

func (c *chaosRun) faults() (total int) {
	for _, count := range c.struck {
		total += count
	}
	return total
}

func (c *chaosRun) report(t *testing.T) {
	t.Logf("%d of %d faults: %v", c.faults(), *chaosFaults, c.struck)
	t.Logf("requests under a fault: %v; acknowledged rows: %d", c.results, c.rows)
	t.Logf("%d of %d cycles", c.cycles, *chaosCycles)
	for _, fault := range slices.Sorted(maps.Keys(c.recoveries)) {
		times := slices.Sorted(slices.Values(c.recoveries[fault]))
		t.Logf("after %s, %d workflows moved again: median %s, longest %s", fault, len(times), times[len(times)/2], times[len(times)-1])
	}
}

// chaosScenes has a namespace for each engine, with a cluster yet to be applied.
func chaosScenes(t *testing.T, instances int32) (all []*scene) {
	for _, name := range slices.Sorted(maps.Keys(subjects)) {
		s := newScene(t, instances)
		s.spec.Engine, s.spec.Version = name, subjects[name].version
		s.withBucket()
		s.guardTeardown()
		t.Log(name, "is in namespace", s.Namespace)
		all = append(all, s)
	}
	return all
}

// drawName picks one of the keys that match.
func drawName[T any](t *testing.T, random *rand.Rand, from map[string]T, pattern string) string {
	form, err := regexp.Compile(pattern)
	require.NoError(t, err)
	all := slices.Sorted(maps.Keys(from))
	matching := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !form.MatchString(name) })
	require.NotEmpty(t, matching, "%q matches none of %v", pattern, all)
	return matching[random.IntN(len(matching))]
}

// drawPause favours the first moments, in which most happens.
func drawPause(random *rand.Rand, longest time.Duration) time.Duration {
	return time.Duration(random.Float64() * random.Float64() * float64(longest)).Round(time.Millisecond)
}

// numbered runs a subtest, and ends the run if that or a guard has failed.
func numbered(t *testing.T, number int, name string, test func(*testing.T)) {
	if t.Run(fmt.Sprintf("%03d_%s", number, name), test); t.Failed() {
		t.FailNow()
	}
}
