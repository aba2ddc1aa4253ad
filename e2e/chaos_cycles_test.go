//go:build cluster && chaos

package e2e

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// createAndDelete uses one name over and over, and purges it at any moment of its provision or of its first two backups.
func (c *chaosRun) createAndDelete(t *testing.T, random *rand.Rand) {
	if *chaosCycles == 0 || !c.hasTime() {
		t.Skip("none were asked for, or the time is up")
	}
	scenes := chaosScenes(t, 1)
	for ; c.cycles < *chaosCycles && c.hasTime(); c.cycles++ {
		s := *scenes[c.cycles%len(scenes)]
		options := v1alpha1.DeleteOptions{Policy: v1alpha1.Purge, RunningBackups: []v1alpha1.RunningBackups{v1alpha1.WaitForBackups, v1alpha1.CancelBackups}[random.IntN(2)]}
		provisioned, keysGoFirst, pause := random.IntN(4) > 0, random.IntN(2) > 0, drawPause(random, 8*time.Second)
		numbered(t, c.cycles+1, string(s.spec.Engine), func(t *testing.T) {
			s.T = t
			t.Logf("provisioned: %t; the user's keys go first: %t; after %s, a purge with %s for backups", provisioned, provisioned && keysGoFirst, pause, options.RunningBackups)
			require.NoError(t, s.kube.Put(s.ctx, s.bucketKeys(), nil))
			if provision := s.apply(); provisioned {
				s.succeeds(provision)
				askBackup(&s)
			}
			time.Sleep(pause) // The test's input, and no wait for anything.
			if provisioned && keysGoFirst {
				require.NoError(t, s.kube.Delete(s.ctx, s.bucketKeys()))
			}
			s.succeeds(s.delete(options))
			s.isGone()
		})
	}
}
