//go:build cluster

package e2e

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

func TestRetainedDataComesBackWholeAlthoughAStandbyLagged(t *testing.T) {
	s := parallelScene(t, 3)
	s.succeeds(s.apply())
	uri, writer, live := must(rig.URI(s.ctx, s.kube, s.Cluster))(s), s.write(), s.live()
	primary := live.Primary()
	laggard := slices.DeleteFunc(live.Instances(s.Cluster), func(name string) bool { return name == primary })[0]
	s.local("signal", s.Namespace, names.Pod(laggard), names.DatabaseContainer, "STOP")
	require.NoError(t, writer.More(s.ctx, 50))

	teardown := s.delete(retain)
	s.eventually("the standby is told to stop", func(t assert.TestingT) { assert.NotNil(t, s.live().Pod(laggard).DeletionTimestamp) })
	require.True(t, s.live().Ready(primary), "the primary stops last")
	s.local("kill", s.Namespace, names.Pod(laggard), names.DatabaseContainer) // It never sees the rows that it missed.
	s.succeeds(teardown)
	rows := writer.Stop()

	s.spec.Postgres.Initdb.Encoding = "LATIN1"
	_, err := s.client.Apply(s.ctx, s.manifest())
	require.ErrorContains(t, err, `holds postgres 17, database "app", owner "app", encoding UTF8`)
	mistake := s.manifest() // As kubectl would apply and delete it.
	mistake.Spec.Deletion.Policy = v1alpha1.Purge
	require.NoError(t, s.kube.Create(s.ctx, mistake))
	s.ends(mistake.Request(), v1alpha1.Refused)
	s.succeeds(s.delete(retain))
	require.Len(t, s.live().Data(), 3, "a cluster that was refused purges nothing")

	s.spec.Postgres.Initdb.Encoding = ""
	s.succeeds(s.apply())
	assert.Equal(t, primary, s.live().Primary())
	assert.Nil(t, s.live().LastPrimary(), "a mark would go stale at the next failover")
	assert.Zero(t, must(rows.Lost(s.ctx, s.dialWith(uri).Table()))(s))
}

func TestANameWhoseVolumesWereLostDoesNotStartEmptyUnasked(t *testing.T) {
	s := parallelScene(t, 1)
	s.withBucket()
	s.succeeds(s.apply())
	s.backupsSucceed()
	old := s.resource().Status.Epoch

	// With no teardown, Patroni's state and the record stay behind.
	cluster := &v1alpha1.DatabaseCluster{}
	require.NoError(t, s.kube.Change(s.ctx, s.Key(s.Name), cluster, func() error {
		cluster.Finalizers = nil
		return nil
	}))
	require.NoError(t, s.kube.Remove(s.ctx, cluster))
	s.eventually("the volumes are gone", func(t assert.TestingT) {
		own := k8s.Sweep{Kinds: []client.ObjectList{&corev1.PersistentVolumeClaimList{}}, Selector: k8s.Labelled(s.Namespace, s.Labels())}
		assert.NoError(t, errors.Join(s.kube.Stop(s.ctx, own), s.kube.Sweep(s.ctx, own)))
	})

	assert.Regexp(t, "left backups in bucket backups.*restore.*spec.startAfreshAfter: "+old, s.ends(s.apply(), v1alpha1.Undone))
	assert.False(t, s.ready())
	assert.Empty(t, s.live().Claims)
	s.succeeds(s.delete(retain))
	s.ends(s.apply(), v1alpha1.Refused)

	s.spec.StartAfreshAfter = old
	s.succeeds(s.apply())
	s.backupsSucceed()
	assert.Equal(t, []string{old, s.resource().Status.Epoch}, s.epochs(), "each has an archive of its own")
	s.succeeds(s.delete(purge))
	assert.Equal(t, []string{old}, s.epochs(), "a purge takes only its own")
}
