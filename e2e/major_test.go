//go:build cluster

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
)

// file is the manifest as a user has it.
func (s *scene) file() string {
	manifest := s.manifest()
	manifest.APIVersion, manifest.Kind = "holdfast.dev/v1alpha1", "DatabaseCluster"
	return string(must(yaml.Marshal(manifest))(s))
}

// awaits returns what the status says once the spec waits for that.
func (s *scene) awaits(what v1alpha1.Awaited) string {
	s.Helper()
	s.shows(v1alpha1.ConditionReconciling, "True Awaiting"+string(what))
	return s.resource().Status.Deferred.Message
}

func (s *scene) fillLedger() string {
	s.execute(`CREATE TABLE ledger AS SELECT n, md5(n::text) note FROM generate_series(1, 20000) n`)
	return s.checksum()
}

func (s *scene) major() string { return s.query(`SELECT left(current_setting('server_version'), 2)`) }

// C7
func TestAMajorUpgradeThatCannotWorkIsRefusedOrUndone(t *testing.T) {
	s := parallelScene(t, 1)
	s.spec.Image = image + "-extra"
	s.succeeds(s.apply())
	ledger, writer, pods := s.fillLedger(), s.write(), s.pods()
	s.asSuperuser(`CREATE EXTENSION only_in_17`, `CREATE INDEX sorted ON ledger (note COLLATE "de-x-icu")`)

	s.spec.Version, s.spec.Image = "18", image+"-missing"
	assert.Contains(t, s.ends(s.apply(), v1alpha1.Refused), "-missing")
	s.spec.Image = ""
	refusal := s.ends(s.apply(), v1alpha1.Refused)
	assert.Contains(t, refusal, `database "app" has extension "only_in_17"`)
	assert.Contains(t, refusal, `indexes in collation "de-x-icu"`)
	s.asSuperuser(`DROP EXTENSION only_in_17`, `DROP INDEX sorted`)
	require.NoError(t, rig.FitFor18(s.ctx, s.kube, s.Cluster))
	upgrade := s.apply()
	assert.Contains(t, s.awaits(v1alpha1.AwaitingApproval), "the rehearsal passed")
	assert.Equal(t, pods, s.pods())
	assert.Len(t, s.claims(), 1, "the rehearsal has left its copy")

	s.kubectlIn("", "delete", "service", s.ReadOnly())
	s.eventually("a repair goes on meanwhile", func(t assert.TestingT) {
		assert.NoError(t, s.kube.Get(s.ctx, s.Key(s.ReadOnly()), &corev1.Service{}))
		assert.Contains(t, s.cli(0, "", "list"), "Upgrade waits for the approval")
	})

	// pg_upgrade refuses this, and by then the old primary has stopped.
	s.execute(`CREATE TABLE late (what regproc)`)
	s.kubectlIn("", "annotate", "dbc", s.Name, v1alpha1.AnnotationApprove+"=18")
	assert.Contains(t, s.ends(upgrade, v1alpha1.Undone), "public.late.what")
	s.keeps(writer)
	assert.Equal(t, "17 "+ledger, s.major()+" "+s.checksum())
	assert.Empty(t, s.live().Aside)
	s.record("major-approved-and-undone", upgrade.WorkflowID())
}

// C8
func TestAMajorUpgradeLosesNothingAndCanBeRolledBack(t *testing.T) {
	s := parallelScene(t, 2)
	s.spec.Pooler = &v1alpha1.Pooler{Instances: 1}
	s.withVolume()
	s.succeeds(s.apply())
	ledger := s.fillLedger()
	earlier := s.take(v1alpha1.Full)
	writer := s.write()

	s.spec.Version = "18"
	assert.Regexp(t, `(?s)Rehearse.*holdfast approve.*Without a standby: .* about \d+s for its \d+ MiB`, s.cli(0, s.file(), "plan", "-f", "-"))
	failed := s.underPgbench(func() {
		require.NoError(t, rig.FitFor18(s.ctx, s.kube, s.Cluster))
		assert.Contains(t, s.cli(0, s.file(), "apply", "-f", "-", "--yes"), "upgraded PostgreSQL from 17 to 18")
	})
	if s.keeps(writer); writer.Stop().Gap < 45*time.Second { // A pooler holds its clients for at most 50 s, which a starved machine can exceed.
		assert.Zero(t, failed, "transactions failed")
	}
	s.record("major", s.resource().Request().WorkflowID())
	assert.Equal(t, "18 "+ledger, s.major()+" "+s.checksum())
	assert.Equal(t, "true", s.query(`SELECT (last_analyze IS NOT NULL)::text FROM pg_stat_user_tables WHERE relname = 'ledger'`))
	s.backupsSucceed()
	assert.Contains(t, s.cli(0, "", "status", s.Name), "the last good one is")
	s.shows(v1alpha1.ConditionArchiving, "True")
	s.execute(`DELETE FROM ledger WHERE n > 5`)
	s.succeeds(must(s.client.Drill(s.ctx, s.Namespace, earlier.Name, ""))(s))

	s.spec.Version = "17"
	assert.Contains(t, s.cli(2, s.file(), "apply", "-f", "-"), "holdfast rollback")
	assert.Contains(t, s.cli(0, s.Name+"\n", "rollback", s.Name), "Every write since then is left behind")
	assert.Equal(t, "17 "+ledger, s.major()+" "+s.checksum())
	s.shows(v1alpha1.ConditionStalled, "True RolledBack")
	require.NotContains(t, s.resource().Annotations, v1alpha1.AnnotationApprove)
	s.succeeds(s.apply())
	assert.NotContains(t, s.cli(0, "", "list"), "stalled")
}
