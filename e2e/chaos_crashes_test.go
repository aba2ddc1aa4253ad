//go:build cluster && chaos

package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/health"
)

// crashLanes is how many clusters of each engine share the undertakings.
const crashLanes = 4

// crashAtEveryStep carries each undertaking out once on each engine, and kills the worker after each step's effect, before that is recorded.
func (c *chaosRun) crashAtEveryStep(t *testing.T) {
	if !*chaosCrashes || !c.hasTime() {
		t.Skip("it was not asked for, or the time is up")
	}
	installation := &production{scene: newScene(t, 1)}
	server := installation.externalTemporal()
	killer := installation.killerBefore(server, c)
	installation.restoreInstallationAfterwards()
	installation.helmUpgrade("deployment", fmt.Sprintf("temporal: {external: {address: %q, namespace: %s, plaintext: true}}", killer.address, temporalNamespace))

	upgraded := newScene(t, 2)
	upgraded.withVolume()
	upgraded.spec.Pooler = &v1alpha1.Pooler{Instances: 1}
	scenes := []*scene{upgraded}
	for range crashLanes {
		scenes = append(scenes, chaosScenes(t, 1)...)
	}
	for _, s := range scenes {
		s.external, s.spec.Instances = server, subjects[s.spec.Engine].replicated
	}
	clusters := c.provisioned(scenes...)
	for _, cluster := range clusters {
		cluster.pause = 300 * time.Millisecond
	}

	killer.locked(func() { killer.armed = true })
	t.Run("lanes", func(t *testing.T) { crashInLanes(t, clusters[0], clusters[1:]) })
	killer.locked(func() {
		killer.armed = false
		workflows, activities := sets.New[string](), sets.New[string]()
		for step := range killer.struck {
			workflows.Insert(step.workflow)
			activities.Insert(step.activity)
		}
		t.Logf("struck %d steps, of %d kinds %v, in %v", killer.struck.Len(), activities.Len(), sets.List(activities), sets.List(workflows))
	})
	c.note(func(c *chaosRun) { assert.Positive(t, c.kills) })
	if !t.Failed() {
		purgeAll(clusters)
	}
}

// crashInLanes gives each cluster its engine's next undertaking as soon as it is free.
func crashInLanes(t *testing.T, upgraded *ledgered, clusters []*ledgered) {
	t.Run("upgrade", func(t *testing.T) {
		t.Parallel()
		s := upgraded.in(t)
		billing := s.database("billing")
		writer := s.user("writer", v1alpha1.Write, billing)
		s.grant(billing, writer)
		s.remove(writer, billing)
		upgraded.survives(t, "upgrade", upgradingTo18)
	})
	names := matching(t, undertakings, *chaosOperation)
	slices.SortStableFunc(names, func(a, b string) int { return len(undertakings[b].requests) - len(undertakings[a].requests) })
	queues := map[v1alpha1.Engine]chan string{}
	for engine := range subjects {
		queues[engine] = make(chan string, len(names))
		for _, name := range names {
			queues[engine] <- name
		}
		close(queues[engine])
	}
	for i, cluster := range clusters {
		t.Run(string(cluster.spec.Engine)+strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			for name := range queues[cluster.spec.Engine] {
				cluster.survives(t, name, undertakings[name])
			}
		})
	}
}

// survives checks that each request succeeds, and that the cluster is then as its record has it, with no repair.
func (l *ledgered) survives(t *testing.T, name string, work undertaking) {
	a := l.assign(t, name, work)
	a.finish()
	assert.Empty(t, must(health.Drift(a.ctx, a.kube, a.resource(), a.live()))(a.scene), name)
	for _, outcome := range a.resource().Status.History {
		assert.NotEqual(t, v1alpha1.OperationRepair, outcome.Type, "after the %s, since %s", name, outcome.Cause)
	}
}
