//go:build cluster && chaos

package e2e

import (
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/klog/v2"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

var (
	chaosSeed       = flag.Uint64("seed", 0, "the seed of every choice; 0 picks one")
	chaosFaults     = flag.Int("faults", 200, "how many faults to inject")
	chaosRound      = flag.Int("round", 25, "how many of them follow each other before the clusters are left in peace")
	chaosCycles     = flag.Int("cycles", 100, "how many clusters to create and delete")
	chaosCrashes    = flag.Bool("crashes", true, "kill the worker after every step of every operation")
	chaosFault      = flag.String("fault", "", "only the faults whose names match")
	chaosOperation  = flag.String("operation", "", "only the operations whose names match")
	chaosStopsAfter = flag.Duration("for", 4*time.Hour, "start no round or cycle after this long")
)

// chaosRun is one run, with what it has measured.
type chaosRun struct {
	seed, streams uint64
	end           time.Time
	struck        map[string]int
	recoveries    map[string][]time.Duration
	// inOperations is how many faults struck while a request had not ended.
	inOperations int

	mutex        sync.Mutex
	results      map[v1alpha1.Result]int
	rows, cycles int
	// kills are those at every step.
	kills    int
	lastKill time.Time
}

// docs/chaos.md describes it. It disturbs everything, so no other test runs beside it.
func TestChaos(t *testing.T) {
	run := &chaosRun{
		seed: *chaosSeed, end: time.Now().Add(*chaosStopsAfter),
		struck: map[string]int{}, results: map[v1alpha1.Result]int{}, recoveries: map[string][]time.Duration{},
	}
	if run.seed == 0 {
		run.seed = 1 + rand.Uint64N(1e9)
	}
	t.Log("seed", run.seed)
	klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // The test's own watches break all the time.
	defer func() {
		run.report(t)
		if t.Failed() {
			t.Logf("FAILED with seed %d: to make the same choices again, add -seed %[1]d to the same flags", run.seed)
		}
	}()
	_ = t.Run("faults", run.underFaults) && t.Run("cycles", run.createAndDelete) && t.Run("crashes", run.crashAtEveryStep)
}

// stream is a new one, so that the timing of one part changes no choice of another.
func (c *chaosRun) stream() *rand.Rand {
	c.streams++
	return rand.New(rand.NewPCG(c.seed, c.streams))
}

func (c *chaosRun) note(count func(*chaosRun)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	count(c)
}

func (c *chaosRun) hasTime() bool { return time.Now().Before(c.end) }

func (c *chaosRun) faults() (total int) {
	for _, count := range c.struck {
		total += count
	}
	return total
}

func (c *chaosRun) report(t *testing.T) {
	t.Logf("%d of %d faults, %d of them during an operation: %v", c.faults(), *chaosFaults, c.inOperations, c.struck)
	t.Logf("requests: %v; acknowledged rows: %d", c.results, c.rows)
	t.Logf("%d of %d cycles; %d kills after steps", c.cycles, *chaosCycles, c.kills)
	for _, fault := range slices.Sorted(maps.Keys(c.recoveries)) {
		times := slices.Sorted(slices.Values(c.recoveries[fault]))
		t.Logf("after %s, %d workflows moved again: median %s, longest %s", fault, len(times), times[len(times)/2], slices.Max(times))
		assert.LessOrEqual(t, slices.Max(times), recoveryLimit, "a workflow stood still after the replacement was up")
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

func (c *chaosRun) provisioned(scenes ...*scene) (clusters []*ledgered) {
	var requests []v1alpha1.Request
	for _, s := range scenes {
		clusters, requests = append(clusters, &ledgered{scene: s, run: c}), append(requests, s.apply())
	}
	for i, s := range scenes {
		s.succeeds(requests[i])
		s.backupsSucceed()
	}
	return clusters
}

func purgeAll(clusters []*ledgered) {
	var requests []v1alpha1.Request
	for _, cluster := range clusters {
		requests = append(requests, cluster.delete(purge))
	}
	for i, cluster := range clusters {
		cluster.succeeds(requests[i])
		cluster.isGone()
	}
}

// matching has the keys that match, in order.
func matching[T any](t *testing.T, from map[string]T, pattern string) []string {
	form, err := regexp.Compile(pattern)
	require.NoError(t, err)
	all := slices.Sorted(maps.Keys(from))
	found := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !form.MatchString(name) })
	require.NotEmpty(t, found, "%q matches none of %v", pattern, all)
	return found
}

func draw[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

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
