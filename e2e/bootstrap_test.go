//go:build cluster

package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
)

// Patroni never finishes a bootstrap that was interrupted. Slow logins leave the time to strike before it has made the role.
func TestAProvisionWhosePodDiesInItsBootstrapIsUndoneAndCanBeRepeated(t *testing.T) {
	extended(t)
	for _, state := range []string{"initializing new cluster", patroni.StateRunning} {
		t.Run(state, func(t *testing.T) {
			s := parallelScene(t, 1)
			s.spec.Parameters = map[string]v1alpha1.Scalar{"post_auth_delay": "2"}
			provision := s.apply()
			require.Eventually(t, func() bool {
				return slices.ContainsFunc(s.live().Pods, func(pod corev1.Pod) bool { return patroni.State(&pod) == state })
			}, patience, 50*time.Millisecond)
			s.local("kill", s.Namespace, names.Pod(s.Instance(1)), names.DatabaseContainer)
			assert.Contains(t, s.ends(provision, v1alpha1.Undone), "a pod died while it made the empty database")
			assert.Empty(t, s.claims())

			s.spec.Parameters = nil
			s.succeeds(s.apply())
			s.keeps(s.write())
		})
	}
}
