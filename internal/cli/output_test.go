package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
)

func TestPlanEndsWithWhatItCosts(t *testing.T) {
	for want, steps := range map[string][]plan.Step{
		"db: no change\n": nil,

		`db:
   1. Configure

  Restarts:           nothing
  Recreates:          nothing
  Writes pause:       never
  Cannot be undone:   nothing
`: {{Kind: plan.Configure, Summary: "Configure"}},

		`db:
   1. Recreate db-2
   2. Restart db-2
   3. Switch over
   4. Lower limits
   5. Grow

  Restarts:           db-2, every instance again in step 4
  Recreates:          StatefulSet db-2
  Writes pause:       in step 3, in step 4
  Cannot be undone:   step 5 (Grow)
`: {
			{Kind: plan.UpdateMembers, Summary: "Recreate db-2", Names: []string{"db-2"}, Recreates: []string{"selector"}},
			{Kind: plan.RestartMember, Summary: "Restart db-2", Names: []string{"db-2"}},
			{Kind: plan.SwitchPrimary, Summary: "Switch over", PausesWrites: true},
			{Kind: plan.LowerLimits, Summary: "Lower limits", PausesWrites: true},
			{Kind: plan.GrowVolumes, Summary: "Grow", Irreversible: true},
		},
	} {
		var out strings.Builder
		require.NoError(t, printPlan(&out, clusterPlan{names.Cluster{Name: "db"}, "DatabaseCluster", steps}))
		require.Equal(t, want, out.String())
	}
}

func TestStatusSaysWhenThereIsNoStandby(t *testing.T) {
	for want, roles := range map[string][]string{
		"2 of 2 ready": {"replica", "primary", "replica"},
		"1 of 2 ready": {"primary", "down", "replica"},
		"NO STANDBY is ready: there is nothing to fail over to":                                        {"primary", "down"},
		"NO STANDBY: there is one copy of the data, and nothing to fail over to; raise spec.instances": {"primary"},
		"NO PRIMARY: the cluster accepts no writes":                                                    {"down", "replica"},
	} {
		cluster, live := &v1alpha1.DatabaseCluster{ObjectMeta: metav1.ObjectMeta{Name: "db"}}, &inventory.Inventory{}
		for i, role := range roles {
			member := names.Of(cluster).Instance(i + 1)
			pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: names.Pod(member), Labels: map[string]string{names.LabelMember: member, names.LabelRole: role}}}
			if role != "down" {
				pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			}
			live.Pods = append(live.Pods, pod)
			cluster.Spec.Instances++
		}
		require.Equal(t, want, standbys(cluster, live))
	}
}

func TestStatusSaysWhenThereAreNoBackups(t *testing.T) {
	cluster := &v1alpha1.DatabaseCluster{Status: v1alpha1.ClusterStatus{Epoch: "e2"}}
	backup := func(name, epoch string, phase v1alpha1.BackupPhase) v1alpha1.Backup {
		return v1alpha1.Backup{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1alpha1.BackupStatus{
			Phase: phase, Message: "disk\nfull", StoredBackup: v1alpha1.StoredBackup{Epoch: epoch}, FinishedAt: &metav1.Time{Time: time.Now().Add(-10 * time.Hour)},
		}}
	}
	good, bad := backup("good", "e2", v1alpha1.BackupSucceeded), backup("bad", "", v1alpha1.BackupFailed)
	require.Equal(t, "NO BACKUPS: no repository is set; add one to spec.backups.repositories", backupState(cluster, []v1alpha1.Backup{good}))

	cluster.Spec.Backups.Repositories = []v1alpha1.Repository{{Name: "near"}}
	for want, backups := range map[string][]v1alpha1.Backup{
		"NO BACKUPS: none has succeeded yet":                              {backup("earlier", "e1", v1alpha1.BackupSucceeded), backup("stopped", "", v1alpha1.BackupCancelled)},
		"NO BACKUPS: none has succeeded yet; first is running":            {backup("first", "", v1alpha1.BackupRunning)},
		"the last good one is good, taken 10h ago":                        {bad, good},
		"the last good one is good, taken 10h ago; bad failed: disk full": {good, bad},
	} {
		require.Equal(t, want, backupState(cluster, backups))
	}
}
