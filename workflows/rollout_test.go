package workflows_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/workflows"
)

type (
	rolloutSpec = v1alpha1.RolloutSpec
	dbc         = v1alpha1.DatabaseCluster
)

func window(schedule string) func(*dbc) {
	return func(c *dbc) { c.Spec.Maintenance = &v1alpha1.Maintenance{Schedule: schedule} }
}

func annotated(key, value string) func(*dbc) {
	return func(c *dbc) { metav1.SetMetaDataAnnotation(&c.ObjectMeta, key, value) }
}

func TestRolloutUpdatesACanaryAndThenWavesOfTheSelectedClusters(t *testing.T) {
	unselected := []client.Object{member("other/x"), member("y", func(c *dbc) { c.Labels = nil })}
	f := newFleet(t, rolloutSpec{Selector: "tier=gold", WaveSize: 2}, append(members("a", "b", "c", "d", "e", "f"), unselected...)...)
	f.run(v1alpha1.RolloutSucceeded, "6 updated, 0 up to date, 0 skipped")
	assert.Equal(t, [][]string{{"a"}, {"b", "c"}, {"d", "e"}, {"f"}}, f.waves)
}

func TestRolloutHaltsAtAFailureUntilItIsResumed(t *testing.T) {
	for failing, c := range map[string]struct {
		held  []string
		waves [][]string
	}{
		"a": {[]string{"a", "b", "c", "d"}, [][]string{{"a"}, {"a"}, {"b", "c"}, {"d"}}},
		"b": {[]string{"b", "d"}, [][]string{{"a"}, {"b", "c"}, {"b", "d"}}},
	} {
		t.Run(failing, func(t *testing.T) {
			f := newFleet(t, rolloutSpec{WaveSize: 2}, members("a", "b", "c", "d")...)
			f.results[failing] = v1alpha1.Undone
			f.after(time.Hour, func() {}) // A signal alone resumes nothing.
			f.after(2*time.Hour, func() {
				f.is(v1alpha1.RolloutHalted, "the update of shop/"+failing+" did not succeed: Undone: why")
				assert.Equal(t, c.held, f.held())
				assert.Less(t, f.largestStatus, 5000)
				f.ask(f.client.ResumeRollout)
			})
			f.run(v1alpha1.RolloutSucceeded, "4 updated")
			assert.Equal(t, c.waves, f.waves)
			assert.Equal(t, friday.Add(2*time.Hour), f.at["d"].Truncate(time.Minute))
		})
	}
}

func TestRolloutPausesBetweenWavesWithNoTimerAndNoActivity(t *testing.T) {
	f := newFleet(t, rolloutSpec{}, members("a", "b")...)
	f.asked = func(string) error { f.asked = nil; f.ask(f.client.PauseRollout); return nil }
	f.after(1000*time.Hour, func() {
		f.is(v1alpha1.RolloutPaused, "holdfast rollout resume r -n shop")
		assert.Equal(t, []int{3}, f.runs)
		assert.Zero(t, f.timers)
		assert.Equal(t, []string{"b"}, f.held())
		f.ask(f.client.ResumeRollout)
	})
	f.run(v1alpha1.RolloutSucceeded, "2 updated")
	assert.Equal(t, friday.Add(1000*time.Hour), f.at["b"].Truncate(time.Minute))
}

func TestRolloutWaitsForEachWindowOnOneTimer(t *testing.T) {
	clusters := func() []client.Object {
		return []client.Object{member("a", window("0 2 * * SUN")), member("b", window("0 2 * * SAT")), member("c"), member("d", window("0 2 * * SAT"))}
	}
	f := newFleet(t, rolloutSpec{}, clusters()...)
	f.env.RegisterDelayedCallback(func() { f.is(v1alpha1.RolloutWaiting, "the window of shop/b opens at 2027-01-02T02:00:00Z") }, time.Hour)
	f.run(v1alpha1.RolloutSucceeded, "4 updated")
	assert.Equal(t, [][]string{{"c"}, {"b", "d"}, {"a"}}, f.waves)
	assert.Equal(t, friday.Add(14*time.Hour), f.at["b"].Truncate(time.Minute))
	assert.Equal(t, friday.Add(38*time.Hour), f.at["a"].Truncate(time.Minute))
	assert.Equal(t, 2, f.timers)

	f = newFleet(t, rolloutSpec{Canary: "a"}, clusters()...)
	f.run(v1alpha1.RolloutSucceeded, "4 updated")
	assert.Equal(t, [][]string{{"a"}, {"c"}, {"b", "d"}}, f.waves, "a chosen canary is waited for")

	f = newFleet(t, rolloutSpec{Now: true}, clusters()...)
	f.run(v1alpha1.RolloutSucceeded, "4 updated")
	assert.Zero(t, f.timers)
}

func TestRolloutTakesClustersAsTheyAreWhenTheirTurnComes(t *testing.T) {
	ready := func(status metav1.ConditionStatus) func(*dbc) {
		return func(c *dbc) { c.Status.Conditions[0].Status = status }
	}
	clusters := []client.Object{member("recovers", ready(metav1.ConditionFalse)), member("busy", func(c *dbc) { c.Generation++ })}
	changes := map[string]func(*dbc){
		"hibernated": func(c *dbc) { c.Status.Hibernated = true },
		"paused":     annotated(v1alpha1.AnnotationPaused, "true"),
		"pinned":     func(c *dbc) { c.Spec.Image = "mine" },
		"unready":    ready(metav1.ConditionFalse),
		"upgraded":   func(c *dbc) { c.Spec.Version, c.Status.Version = "18", "18" },
		"upgrading":  func(c *dbc) { c.Spec.Version = "18" },
		"current":    func(c *dbc) { c.Status.Image = "new" },
		"relabelled": func(c *dbc) { c.Labels = nil },
		"out":        func(c *dbc) { c.Annotations = nil },
		"deleted":    func(*dbc) {},
	}
	for name := range changes {
		clusters = append(clusters, member(name, window("0 2 * * SAT")))
	}
	f := newFleet(t, rolloutSpec{Selector: "tier=gold", Image: "new"}, clusters...)
	f.after(time.Hour, func() {
		f.is(v1alpha1.RolloutWaiting, "shop/busy is next, but its Upgrade has not ended")
		assert.Equal(t, friday.Add(14*time.Hour), f.rollout().Status.WaitsUntil.UTC())
		for name, change := range changes {
			f.edit(name, change)
		}
		assert.NoError(t, f.Kube.Delete(t.Context(), member("deleted")))
		assert.NoError(t, f.Kube.Create(t.Context(), member("late")))
		f.edit("recovers", ready(metav1.ConditionTrue))
	})
	f.after(2*time.Hour, func() { f.edit("busy", func(c *dbc) { c.Status.Settled.Generation = c.Generation }) })
	f.run(v1alpha1.RolloutSucceeded, "2 updated, 1 up to date, 9 skipped, of which 3 had been deleted or taken out")
	assert.Equal(t, [][]string{{"recovers"}, {"busy"}}, f.waves)
	skipped := f.rollout().Status.Clusters
	require.Len(t, skipped, 6)
	for i, why := range []string{"hibernated", "paused", "spec.image", "not Ready", "it is postgres 18", "asks for version 18"} {
		assert.Contains(t, skipped[i].Message, why)
	}
}

func TestRolloutCountsNoCanaryThatProvedNothing(t *testing.T) {
	f := newFleet(t, rolloutSpec{Image: "default"}, append(members("b", "c", "d"), member("a", func(c *dbc) { c.Status.Image = "stock" }))...)
	f.run(v1alpha1.RolloutSucceeded, "3 updated, 1 up to date, 0 skipped")
	assert.Equal(t, [][]string{{"a"}, {"b"}, {"c", "d"}}, f.waves)
}

func TestRolloutHaltsAtAnUpdateThatWasInterrupted(t *testing.T) {
	f := newFleet(t, rolloutSpec{Image: "new"}, members("a", "b")...)
	f.results["a"] = v1alpha1.Superseded
	f.after(time.Hour, func() { f.ask(f.client.CancelRollout) })
	f.run(v1alpha1.RolloutCancelled, "0 of 2 clusters updated")
	assert.Equal(t, [][]string{{"a"}}, f.waves)
}

func TestRolloutTakesNoMistypedWindowForAnOpenOne(t *testing.T) {
	f := newFleet(t, rolloutSpec{Image: "new"}, member("a", window("0 2 * * SATURDAY")), member("b"))
	f.run(v1alpha1.RolloutSucceeded, "1 updated, 0 up to date, 1 skipped")
	assert.Contains(t, f.rollout().Status.Clusters[0].Message, "spec.maintenance.schedule")
}

func TestRolloutAsksOnceThoughTheAnswerIsLost(t *testing.T) {
	f := newFleet(t, rolloutSpec{Image: "new"}, members("a", "b")...)
	f.asked = func(string) error { return errors.New("connection reset") }
	f.run(v1alpha1.RolloutSucceeded, "2 updated")
	assert.Equal(t, [][]string{{"a"}, {"b"}}, f.waves)
}

func TestRolloutGoesOnFromItsResourceWhenTemporalHasLostIt(t *testing.T) {
	f := newFleet(t, rolloutSpec{}, member("a", window("0 12 * * FRI")), member("b", window("0 12 * * FRI")))
	course, err := f.SteerRollout(t.Context(), activities.Steering{Ref: f.ref})
	require.NoError(t, err)
	require.Len(t, course.Wave, 1)
	f.newRun(friday.Add(2 * time.Hour))
	f.run(v1alpha1.RolloutSucceeded, "2 updated")
	assert.Equal(t, [][]string{nil, {"a"}, {"b"}}, f.waves)
	assert.Equal(t, friday.AddDate(0, 0, 7), f.at["a"].Truncate(time.Minute), "the window had closed meanwhile")
}

func TestRolloutLetsGoOfItsClustersHoweverItIsEnded(t *testing.T) {
	waiting := func(t *testing.T) *fleet {
		return newFleet(t, rolloutSpec{}, member("a"), member("b", window("0 2 * * SAT")))
	}
	t.Run("by its resource", func(t *testing.T) {
		f := waiting(t)
		f.after(time.Hour, func() { f.ask(f.client.CancelRollout) })
		f.run(v1alpha1.RolloutCancelled, "1 of 2 clusters updated")
		_, err := f.client.ResumeRollout(t.Context(), "shop", "r")
		assert.ErrorContains(t, err, "rollout r has ended: Cancelled")
	})
	t.Run("in Temporal", func(t *testing.T) {
		f := waiting(t)
		f.env.RegisterDelayedCallback(f.env.CancelWorkflow, time.Hour)
		f.run(v1alpha1.RolloutCancelled, "1 of 2 clusters updated")
	})
	t.Run("by a delete", func(t *testing.T) {
		f := waiting(t)
		f.after(time.Hour, func() { assert.NoError(t, f.Kube.Delete(t.Context(), f.rollout())) })
		f.env.ExecuteWorkflow(workflows.Rollout, f.ref)
		assert.Empty(t, f.held())
		assert.Equal(t, [][]string{{"a"}}, f.waves)
		_, err := f.client.GetRollout(t.Context(), "shop", "r")
		assert.ErrorContains(t, err, "there is no rollout r in namespace shop")
	})
}

func TestRolloutIsRefusedWithNothingChanged(t *testing.T) {
	mongo := func(c *dbc) { c.Spec.Engine, c.Spec.Version, c.Status.Version = "mongodb", "8.0", "8.0" }
	for want, c := range map[string]struct {
		spec   rolloutSpec
		other  func(*dbc)
		served []string
	}{
		"shop/a is postgres 17, and shop/b is mongodb 8.0": {spec: rolloutSpec{Image: "new"}, other: mongo},
		"shop/a is postgres 17, and shop/b is postgres 16": {spec: rolloutSpec{Image: "new"}, other: func(c *dbc) { c.Status.Version = "16" }},
		"cluster shop/b is held by rollout shop/earlier":   {other: annotated(v1alpha1.AnnotationRollout, "shop/earlier")},
		"the canary shop/b cannot be updated":              {spec: rolloutSpec{Canary: "b"}, other: annotated(v1alpha1.AnnotationFenced, "b-1")},
		"the canary shop/z is not among":                   {spec: rolloutSpec{Canary: "z"}},
		"no cluster in namespace shop matches":             {spec: rolloutSpec{Selector: "tier=tin"}},
		`the selector "a b" is not valid`:                  {spec: rolloutSpec{Selector: "a b"}},
		"must be in Holdfast's own, home":                  {spec: rolloutSpec{AllNamespaces: true}},
		"does not serve namespace shop":                    {served: []string{"billing"}},
	} {
		t.Run(want, func(t *testing.T) {
			other := member("b")
			if c.other != nil {
				other = member("b", c.other)
			}
			f := newFleet(t, c.spec, member("a"), other)
			f.Namespaces = c.served
			f.run(v1alpha1.RolloutRefused, want)
			assert.Empty(t, f.waves)
		})
	}
}

func TestRolloutOfAllNamespacesReachesOnlyThoseThatAreServed(t *testing.T) {
	f := newFleet(t, rolloutSpec{AllNamespaces: true}, members("billing/a", "unserved/b", "web/c")...)
	f.Home, f.Namespaces = "shop", []string{"web", "billing"}
	f.run(v1alpha1.RolloutSucceeded, "2 updated")
	assert.Equal(t, [][]string{{"a"}, {"c"}}, f.waves)
}

func TestRolloutIsServedByNoWorkflowButItsOwn(t *testing.T) {
	f := newFleet(t, rolloutSpec{}, member("a"))
	f.env.SetStartWorkflowOptions(temporal.StartWorkflowOptions{ID: "another"})
	f.env.ExecuteWorkflow(workflows.Rollout, f.ref)
	assert.ErrorContains(t, f.env.GetWorkflowError(), "a rollout starts from its resource")
	assert.Empty(t, f.waves)
}

func TestRolloutOfAThousandClustersKeepsItsHistoryAndItsStatusSmall(t *testing.T) {
	var clusters []client.Object
	for i := range 1000 {
		clusters = append(clusters, member(fmt.Sprintf("db%03d", i), func(c *dbc) { c.Status.Hibernated = i%5 == 0 }))
	}
	f := newFleet(t, rolloutSpec{WaveSize: v1alpha1.MaxWaveSize}, clusters...)
	f.run(v1alpha1.RolloutSucceeded, "800 updated, 0 up to date, 200 skipped")
	asked := slices.Concat(f.waves...)
	assert.Len(t, asked, 800)
	assert.Len(t, f.at, 800)
	t.Logf("activities of each run: %v; largest status: %d bytes", f.runs, f.largestStatus)
	assert.LessOrEqual(t, slices.Max(f.runs), 150)
	assert.Less(t, f.largestStatus, 10_000)
	assert.Less(t, f.statusWrites, 2*len(f.at)+100, "the members of a wave conflict")
}
