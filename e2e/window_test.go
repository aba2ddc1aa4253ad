//go:build cluster

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/k8s"
)

// windowAt opens one every day.
func (s *scene) windowAt(at time.Time) {
	s.spec.Maintenance = &v1alpha1.Maintenance{Schedule: fmt.Sprintf("%d %d * * *", at.UTC().Minute(), at.UTC().Hour())}
}

func TestARestartWaitsForTheWindow(t *testing.T) {
	extended(t)
	s := parallelScene(t, 1)
	s.windowAt(time.Now().Add(6 * time.Hour))
	s.succeeds(s.apply())
	ledger, writer, pods := s.fillLedger(), s.write(), s.pods()
	set := func(name string, value v1alpha1.Scalar) { s.spec.Parameters = map[string]v1alpha1.Scalar{name: value} }
	set("work_mem", "8MB")
	s.succeeds(s.apply())

	set("shared_buffers", "32MB")
	assert.Contains(t, s.cli(0, s.file(), "plan", "-f", "-"), "1. Wait for the maintenance window")
	first := s.apply()
	assert.Contains(t, s.awaits(v1alpha1.AwaitingWindow), "opens at")
	s.cli(0, "", "cancel", s.Name)
	s.ends(first, v1alpha1.Cancelled)
	second := s.apply()
	s.awaits(v1alpha1.AwaitingWindow)
	set("shared_buffers", "40MB")
	third := s.apply()
	s.ends(second, v1alpha1.Superseded)
	s.record("window-superseded", second.WorkflowID())
	s.eventually("the newer spec waits in its place", func(t assert.TestingT) { assert.True(t, s.resource().Deferred()) })
	assert.Equal(t, pods, s.pods())
	s.cli(0, s.file(), "apply", "-f", "-", "--now")
	s.succeeds(third)

	opens := time.Now().Add(10 * time.Second).Truncate(time.Minute).Add(time.Minute)
	s.windowAt(opens)
	set("shared_buffers", "48MB")
	s.succeeds(s.apply())
	s.record("window", s.resource().Request().WorkflowID())
	assert.False(t, s.live().Pod("db-1").CreationTimestamp.Time.Before(opens))
	assert.Equal(t, "48MB", s.query(`SHOW shared_buffers`))
	s.keeps(writer)
	assert.Equal(t, ledger, s.checksum())

	s.windowAt(time.Now().Add(6 * time.Hour))
	set("shared_buffers", "56MB")
	last := s.apply()
	s.awaits(v1alpha1.AwaitingWindow)
	s.succeeds(s.delete(purge))
	assert.ErrorContains(t, s.temporal().GetWorkflow(s.ctx, last.WorkflowID(), "").Get(s.ctx, nil), "Superseded")
}

func TestHibernationLetsABackupFinishAndWakesTheLastPrimary(t *testing.T) {
	extended(t)
	s := parallelScene(t, 2)
	s.withVolume()
	s.succeeds(s.apply())
	s.backupsSucceed()
	ledger, writer := s.fillLedger(), s.write()
	primary := s.live().Primary()

	s.gateBackups()
	backup := must(s.client.Backup(s.ctx, s.Namespace, s.Name, ""))(s)
	s.backupPod(gated)
	s.spec.Hibernated = true
	assert.Contains(t, s.cli(0, s.file(), "plan", "-f", "-"), "1. Let running backups finish")
	s.openGate()
	s.backupPod(k8s.Working)
	s.succeeds(s.apply())
	s.succeeds(backup)
	assert.Empty(t, s.live().Pods)
	s.shows(v1alpha1.ConditionReady, "False Hibernated")
	assert.Contains(t, s.cli(2, "", "restart", s.Name), "holdfast wake")

	s.spec.Parameters = map[string]v1alpha1.Scalar{"work_mem": "8MB"}
	edit := s.apply()
	s.awaits(v1alpha1.AwaitingWake)
	s.cli(0, "", "wake", s.Name)
	s.succeeds(edit)
	assert.Equal(t, primary, s.live().Primary())
	assert.Equal(t, "8MB "+ledger, s.query(`SHOW work_mem`)+" "+s.checksum())
	s.keeps(writer)
	require.True(t, s.ready(), "the spec that still says so must not put it back to sleep")

	s.cli(0, "", "hibernate", s.Name)
	s.record("hibernate", s.resource().Status.History[0].WorkflowID)
	teardown := s.delete(v1alpha1.DeleteOptions{FinalBackup: true})
	s.openGate()
	s.succeeds(teardown)
	s.record("teardown-waking", teardown.WorkflowID())
	assert.True(t, slices.ContainsFunc(s.backups(), func(b v1alpha1.Backup) bool {
		return b.Annotations[v1alpha1.AnnotationFinal] != "" && b.Status.Phase == v1alpha1.BackupSucceeded
	}))
}
