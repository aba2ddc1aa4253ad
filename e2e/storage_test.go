//go:build cluster

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// volumes has each instance's class and capacity.
func (s *scene) volumes() (all []string) {
	for _, claim := range s.live().Data() {
		all = append(all, *claim.Spec.StorageClassName+" "+claim.Status.Capacity.Storage().String())
	}
	return all
}

func (s *scene) store(class, size string) {
	s.spec.Storage.Class, s.spec.Storage.Size = class, resource.MustParse(size)
}

// C5 and C6
func TestAFullVolumeGrowsAndASizeThatCannotBeGivenIsTakenBack(t *testing.T) {
	s := parallelScene(t, 1)
	s.store("sized", "256Mi")
	s.succeeds(s.apply())
	ledger, writer := s.fillLedger(), s.write()
	s.kubectlIn("", "exec", "db-1-0", "--", "sh", "-c", "head -c 300M /dev/zero >/data/filler; true")
	s.eventually("the server stops for want of space", func(t assert.TestingT) {
		_, _ = s.psql("db-1", `SELECT pg_logical_emit_message(true, '', repeat('x', 50000000))`)
		assert.False(t, s.live().Ready("db-1"))
	})
	s.store("sized", "400Mi")
	s.succeeds(s.apply())
	require.NoError(t, writer.More(s.ctx, 5))

	s.spec.Storage.AutoGrow = &v1alpha1.AutoGrow{Limit: resource.MustParse("700Mi"), ThresholdPercent: 30}
	s.succeeds(s.apply())
	s.eventually("it grows twice, up to the limit", func(t assert.TestingT) { assert.Equal(t, "700Mi", s.resource().Status.StorageSize) })
	s.calm()
	assert.Equal(t, "175MB 87MB", s.query(`SELECT current_setting('max_slot_wal_keep_size') || ' ' || current_setting('max_wal_size')`), "the log's limits follow")
	claims := s.claims()
	s.spec.Storage.AutoGrow, s.spec.Parameters = nil, map[string]v1alpha1.Scalar{"work_mem": "8MB"}
	s.succeeds(s.apply())
	assert.Equal(t, []string{"sized 700Mi"}, s.volumes(), "the spec's smaller size is no request to shrink")

	s.store("sized", "9Gi")
	s.apply()
	s.waitsFor("still has 700Mi: .*8Gi")
	s.store("sized", "400Mi")
	s.succeeds(s.apply())
	assert.Equal(t, "701Mi", s.live().Volume("db-1").Spec.Resources.Requests.Storage().String())
	assert.Equal(t, claims, s.claims())
	s.keeps(writer)
	assert.Equal(t, ledger, s.checksum())
}

func TestInstancesMoveToOtherVolumesWithOneSwitchover(t *testing.T) {
	extended(t)
	s := parallelScene(t, 2)
	s.store("fixed", "1Gi")
	s.succeeds(s.apply())
	ledger, writer := s.fillLedger(), s.write()
	s.execute(`CREATE UNLOGGED TABLE wide (text text STORAGE PLAIN) WITH (fillfactor = 10); INSERT INTO wide SELECT repeat('x', 1000) FROM generate_series(1, 22000)`)
	s.store("fixed", "256Mi")
	assert.Regexp(t, `the data takes \d+ MiB, and with its log does not fit in 256Mi`, s.cli(2, s.file(), "plan", "-f", "-"))
	s.execute(`DROP TABLE wide`)

	s.store("sized", "9Gi")
	move := s.apply()
	s.waitsFor("8Gi")
	require.NoError(t, s.client.Cancel(s.ctx, move))
	s.ends(move, v1alpha1.Cancelled)
	assert.Equal(t, []string{"fixed 1Gi", "fixed 1Gi"}, s.volumes())

	s.store("sized", "512Mi")
	s.succeeds(s.apply())
	assert.Equal(t, []string{"sized 512Mi", "sized 512Mi"}, s.volumes())
	assert.Equal(t, "00000002", s.timeline())
	s.keeps(writer)
	assert.Equal(t, ledger, s.checksum())
}

func TestALoneInstanceMovesThroughAStandbyAndHibernates(t *testing.T) {
	extended(t)
	eachEngine(t, false, func(s *scene) {
		s.store("fixed", "1Gi")
		s.succeeds(s.apply())
		writer := s.write()
		s.store("fixed", "2Gi")
		s.succeeds(s.apply())
		assert.Equal(s, []string{"fixed 2Gi"}, s.volumes())
		require.NoError(s, writer.More(s.ctx, 5))

		s.cli(0, "", "hibernate", s.Name)
		assert.Empty(s, s.live().Pods)
		s.cli(0, "", "wake", s.Name)
		s.keeps(writer)
	})
}
