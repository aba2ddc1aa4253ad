//go:build cluster

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
)

const image = rig.PostgresImage

func TestAProvisionThatCannotWorkIsNeverReadyAndSaysWhy(t *testing.T) {
	t.Parallel()
	// Each case breaks something, and returns what mends it.
	for name, c := range map[string]struct {
		cause string
		spoil func(*scene) (mend func())
	}{
		"no node fits": {"cannot be scheduled: 0/3 nodes .* node affinity/selector", func(s *scene) func() {
			s.overlay(`{"spec": {"nodeSelector": {"` + s.Namespace + `": "yes"}}}`)
			return func() {
				node := &corev1.Node{}
				require.NoError(s, s.kube.Change(s.ctx, client.ObjectKey{Name: "node2"}, node, func() error {
					node.Labels[s.Namespace] = "yes"
					return nil
				}))
			}
		}},
		"the volume cannot bind": {"volume data-db-1-0 cannot bind: .*no volume plugin", func(s *scene) func() {
			class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}, Provisioner: "kubernetes.io/nobody"}
			require.NoError(s, s.kube.Create(s.ctx, class))
			s.Cleanup(func() { assert.NoError(s, s.kube.Remove(s.ctx, class)) })
			s.spec.Storage.Class = class.Name
			return func() { s.spec.Storage.Class = "local" }
		}},
		"the image is missing": {"cannot start: (ErrImagePull|ImagePullBackOff).*" + image, func(s *scene) func() {
			s.spec.Image = image + "-" + s.Namespace
			return func() { s.local("tag", image, s.spec.Image) }
		}},
		"no leader is elected": {`invalid locale name "xx_XX"`, func(s *scene) func() {
			s.spec.Postgres.Initdb.Locale = "xx_XX"
			return func() { s.spec.Postgres.Initdb.Locale = "" }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallelScene(t, 1)
			s.spec.Postgres.Initdb = v1alpha1.Initdb{Database: `Shop "DB"/ü?`, Owner: `o'wner; --@x`}
			mend := c.spoil(s)
			s.apply()
			s.waitsFor(c.cause)
			assert.False(t, s.ready())
			assert.Regexp(t, "State: +Not ready, Provision running", s.cli(0, "", "status", "db"))
			s.eventually("the CLI names the cause", func(t assert.TestingT) { assert.Regexp(t, c.cause, s.cli(0, "", "status", "db")) })

			mend()
			s.succeeds(s.apply())
			assert.True(t, s.ready())
			assert.Equal(t, `o'wner; --@x in Shop "DB"/ü?`, s.query(`SELECT current_user || ' in ' || current_database()`))
		})
	}
}

func TestAProvisionThatMakesNoProgressIsUndone(t *testing.T) {
	s := parallelScene(t, 2)
	s.spec.ProgressDeadlineSeconds = 5
	s.overlay(`{"spec": {"nodeSelector": {"nowhere": "true"}}}`)
	assert.Regexp(t, "gave up after 5s without progress: .*db-[12]", s.ends(s.apply(), v1alpha1.Undone))
	assert.True(t, s.resource().Stalled())
	assert.Empty(t, s.leftovers())

	s.spec.ProgressDeadlineSeconds = 0
	s.apply()
	s.waitsFor("cannot be scheduled")
	s.cli(0, "", "cancel", "db")
	assert.Equal(t, v1alpha1.Cancelled, s.resource().Status.History[0].Result)
	assert.Empty(t, s.leftovers())
}
