//go:build cluster && chaos

package e2e

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// createAndDelete shares the cycles between three namespaces for each engine.
func (c *chaosRun) createAndDelete(t *testing.T) {
	if *chaosCycles == 0 || !c.hasTime() {
		t.Skip("none were asked for, or the time is up")
	}
	var scenes []*scene
	for range 3 {
		scenes = append(scenes, chaosScenes(t, 1)...)
	}
	for i, s := range scenes {
		random := c.stream()
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			for number := i + 1; number <= *chaosCycles && c.hasTime(); number += len(scenes) {
				numbered(t, number, string(s.spec.Engine), func(t *testing.T) { cycle(s.in(t), random) })
				c.note(func(c *chaosRun) { c.cycles++ })
			}
		})
	}
}

// cycle uses the same name as the last, and purges it at any moment of its provision or of its first two backups.
func cycle(s *scene, random *rand.Rand) {
	options := v1alpha1.DeleteOptions{Policy: v1alpha1.Purge, RunningBackups: draw(random, []v1alpha1.RunningBackups{v1alpha1.WaitForBackups, v1alpha1.CancelBackups})}
	provisioned, keysGoFirst, pause := random.IntN(4) > 0, random.IntN(2) > 0, drawPause(random, 8*time.Second)
	s.Logf("provisioned: %t; the user's keys go first: %t; after %s, a purge with %s for backups", provisioned, provisioned && keysGoFirst, pause, options.RunningBackups)
	require.NoError(s, s.kube.Put(s.ctx, s.bucketKeys(), nil))
	if provision := s.apply(); provisioned {
		s.succeeds(provision)
		must(askBackup(s))(s)
	}
	time.Sleep(pause) // The test's input, and no wait for anything.
	if provisioned && keysGoFirst {
		require.NoError(s, s.kube.Delete(s.ctx, s.bucketKeys()))
	}
	s.succeeds(s.delete(options))
	s.isGone()
}
