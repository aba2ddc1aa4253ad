//go:build cluster

package e2e

import (
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/schedule"
	"github.com/holdfast-db/holdfast/k8s"
)

func (s *scene) backup(name string) *v1alpha1.Backup {
	backup := &v1alpha1.Backup{}
	require.NoError(s, s.kube.Get(s.ctx, s.Key(name), backup))
	return backup
}

func (s *scene) take(kind v1alpha1.BackupType) *v1alpha1.Backup {
	s.Helper()
	request := must(s.client.BackupOfType(s.ctx, s.Namespace, s.Name, "", kind))(s)
	s.succeeds(request)
	return s.backup(request.Name)
}

// holds checks that the bucket and the list have exactly these backups.
func (s *scene) holds(want ...*v1alpha1.Backup) {
	s.Helper()
	var labels, stored, listed []string
	for _, backup := range want {
		labels = append(labels, backup.Status.Label)
	}
	for _, file := range s.files(`/backup/db/\d[^/]*/backup\.manifest$`) {
		stored = append(stored, path.Base(path.Dir(file)))
	}
	for line := range strings.Lines(s.cli(0, "", "backup", "list", s.Name)) {
		if columns := strings.Fields(line); len(columns) > 4 && columns[3] == "Succeeded" {
			listed = append(listed, columns[4])
		}
	}
	assert.ElementsMatch(s, labels, stored)
	assert.ElementsMatch(s, labels, listed)
}

func TestDrillsCatchDamageAndRetentionKeepsTheLastGoodBackup(t *testing.T) {
	s := parallelScene(t, 1)
	s.withBucket()
	s.spec.Backups.Retention, s.spec.Backups.Verify.Query = "1", `SELECT count(*) >= $$2000$$::int FROM ledger -- $(HOME)`
	s.succeeds(s.apply())
	s.backupsSucceed()
	s.commit()
	applied := &v1alpha1.Backup{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "from-git"}, Spec: v1alpha1.BackupSpec{Cluster: "db", Type: "full"}}
	require.NoError(t, s.kube.Create(s.ctx, applied))
	s.succeeds(applied.Request())
	full, incremental := s.backup("from-git"), s.take(v1alpha1.Incremental)
	assert.Less(t, incremental.Status.StoredBytes, full.Status.StoredBytes/4)
	s.holds(full, incremental)
	assert.Len(t, s.backups(), 2, "the first Backup goes with its data")

	assert.Contains(t, s.cli(1, "", "backup", "verify", "db"), "query returns false")
	s.commit()
	s.asSuperuser(`SELECT pg_switch_wal()`)
	assert.Regexp(t, "restored backup "+incremental.Status.Label+".*up to the commit at", s.cli(0, "", "backup", "verify", "db"))
	assert.Positive(t, s.backup(incremental.Name).Status.Drill.RestoreMilliseconds)
	s.shows(v1alpha1.ConditionRestorable, "True")

	// A file of the log that is missing must not pass for its end.
	for range 2 {
		s.commit()
		s.asSuperuser(`SELECT pg_switch_wal()`)
	}
	s.eventually("the log is archived", func(t assert.TestingT) {
		assert.Equal(t, "0", s.asSuperuser(`SELECT count(*) FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready'`))
	})
	log := s.files(`/archive/.*\.zst$`)
	segment := log[len(log)-2]
	content := s.download(segment)
	s.upload(segment, content[:len(content)/2])
	assert.Contains(t, s.cli(1, "", "backup", "verify", "db"), "log is damaged or has a gap")
	s.upload(segment, content)

	bundle := s.files(full.Status.Label + `/bundle/1$`)[0]
	content = s.download(bundle)
	slices.Reverse(content[len(content)/2:][:64])
	s.upload(bundle, content)
	assert.Contains(t, s.cli(1, "", "backup", "verify", incremental.Name), "pgbackrest restore")
	s.shows(v1alpha1.ConditionRestorable, "False DrillFailed")
	second := s.take(v1alpha1.Full)
	assert.Contains(t, second.Status.Message, "nothing was expired")
	s.holds(full, incremental, second)

	assert.Contains(t, s.cli(1, "", "backup", "delete", full.Name, "--purge"), "builds on it")
	s.cli(0, "", "backup", "delete", incremental.Name, "--purge")
	s.cli(0, "", "backup", "verify", "db")
	s.cli(0, "", "backup", "delete", second.Name)
	s.holds(full, second)
	third := s.take(v1alpha1.Full)
	s.holds(third)
	assert.Equal(t, v1alpha1.BackupExpired, s.backup("from-git").Status.Phase)
	assert.Contains(t, s.cli(1, "", "backup", "delete", third.Name, "--purge"), "last good backup")

	before := s.leftovers()
	s.cli(0, "", "backup", "verify", "db", "--wait=false")
	s.backupPod(func(pod *corev1.Pod) bool { return runs(backups.Drill)(pod) && pod.Spec.NodeName != "" })
	s.cli(0, "", "backup", "cancel", "db")
	assert.ElementsMatch(t, before, s.leftovers())
}

func TestABackupOutlivesItsPodAndItsPrimaryAndACancelLeavesNoLock(t *testing.T) {
	s := parallelScene(t, 2)
	s.withVolume()
	s.succeeds(s.apply())
	s.backupsSucceed()
	want := s.commit()
	// A backup waits at its end until its log is archived, with all its locks held.
	stalled := func() (request v1alpha1.Request, pod *corev1.Pod, primary string) {
		primary = s.live().Primary()
		current := s.asSuperuser(`SELECT pg_walfile_name(pg_logical_emit_message(true, '', ''))`)
		s.asSuperuser(`ALTER SYSTEM SET archive_command = 'test ! %f ">" `+current+` && pgbackrest archive-push %p'`, `SELECT pg_reload_conf()`)
		request = must(s.client.Backup(s.ctx, s.Namespace, s.Name, ""))(s)
		s.eventually("the backup says how far it is", func(t assert.TestingT) {
			assert.Regexp(t, `^[\d.]+ \w*B of [\d.]+ MiB done, [\d.]+ \w*B remaining$`, s.backup(request.Name).Status.WaitingFor)
		})
		return request, s.backupPod(k8s.Working), primary
	}
	release := func() { s.asSuperuser(`ALTER SYSTEM RESET archive_command`, `SELECT pg_reload_conf()`) }

	request, _, _ := stalled()
	s.eventually("Temporal shows it too", func(t assert.TestingT) {
		running := must(s.temporal().DescribeWorkflow(s.ctx, request.WorkflowID(), ""))(s).RawResponse.GetPendingActivities()
		assert.Contains(t, running[0].GetHeartbeatDetails().String(), "remaining")
	})
	s.cli(0, "", "backup", "cancel", "db")
	request, pod, _ := stalled()
	s.local("kill", s.Namespace, pod.Name, string(backups.Take))
	release()
	s.succeeds(request)

	request, _, primary := stalled()
	s.cli(0, "", "fence", "db", primary)
	s.succeeds(request)
	assert.Equal(t, want.checksum, s.clone("copy", "--backup", request.Name).checksum())
}

func TestSchedulesTakeBackupsAndDrillsAndComeBack(t *testing.T) {
	extended(t)
	s := parallelScene(t, 1)
	s.withVolume()
	s.spec.Backups.Schedule, s.spec.Backups.IncrementalSchedule, s.spec.Backups.Verify.Schedule = "30 2 29 2 7", "* * * * *", "* * * * *"
	s.spec.Backups.TimeZone = "Europe/Berlin"
	s.succeeds(s.apply())
	schedules, uid := s.temporal().ScheduleClient(), s.resource().UID
	handle := func(kind schedule.Kind) client.ScheduleHandle {
		return schedules.GetHandle(s.ctx, schedule.Tick{Cluster: s.Cluster, UID: uid, Kind: kind}.ID())
	}
	line, _ := schedule.Full.Cron(&s.spec.Backups)
	agreesWithCron := func(t assert.TestingT) {
		if found, err := handle(schedule.Full).Describe(s.ctx); assert.NoError(t, err) && assert.NotEmpty(t, found.Info.NextActionTimes) {
			at := time.Now()
			for _, next := range found.Info.NextActionTimes {
				at = line.Next(at)
				assert.Equal(t, at.UTC(), next.UTC())
			}
		}
	}
	s.eventually("the Schedule means what the line means", agreesWithCron)
	require.NoError(t, handle(schedule.Full).Delete(s.ctx))
	s.shows(v1alpha1.ConditionRestorable, "True")
	s.eventually("an incremental backup is taken", func(t assert.TestingT) {
		assert.True(t, slices.ContainsFunc(s.backups(), func(b v1alpha1.Backup) bool { return b.Status.Type == v1alpha1.Incremental }))
	})
	s.eventually("the Schedule is back", agreesWithCron)

	s.succeeds(s.delete(v1alpha1.DeleteOptions{Policy: v1alpha1.Purge, RunningBackups: v1alpha1.CancelBackups}))
	for _, kind := range schedule.Kinds {
		_, err := handle(kind).Describe(s.ctx)
		assert.Error(t, err, kind)
	}
}
