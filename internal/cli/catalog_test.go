package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
)

func TestBackupListHasEachBackupOnceWithOrWithoutAResource(t *testing.T) {
	then := time.Now().Add(-10 * time.Hour)
	entry := backups.Entry{Period: backups.Period{Epoch: "e1"}, Label: "F", Type: v1alpha1.Full, Ended: then, DatabaseBytes: 2 << 30, StoredBytes: 1 << 20}
	backup := func(name string, status v1alpha1.BackupStatus) v1alpha1.Backup {
		return v1alpha1.Backup{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(then)}, Status: status}
	}
	drilled := func(result v1alpha1.Result) v1alpha1.BackupStatus {
		return v1alpha1.BackupStatus{Phase: v1alpha1.BackupSucceeded, StoredBackup: entry.In("near"), Drill: v1alpha1.Errand{Result: result, Message: "bad\npage", RestoreMilliseconds: 1500}}
	}
	list := backupList{
		BackupList: &v1alpha1.BackupList{Items: []v1alpha1.Backup{
			backup("good", drilled(v1alpha1.Succeeded)), backup("bad", drilled(v1alpha1.Failed)), backup("new", v1alpha1.BackupStatus{}),
		}},
		Repositories: []repositoryList{{Name: "near", Backups: backups.Listing{entry}}, {Name: "far", Backups: backups.Listing{entry}}},
	}
	var got []string
	for _, row := range list.rows() {
		got = append(got, strings.Join(row, "|"))
	}
	require.Equal(t, []string{
		"NAME|REPOSITORY|TYPE|PHASE|LABEL|SIZE|STORED|AGE|DRILL|MESSAGE",
		"-|far|Full|Succeeded|F|2.0 GiB|1.0 MiB|10h|-|",
		"good|near|Full|Succeeded|F|2.0 GiB|1.0 MiB|10h|restored in " + seconds(1500*time.Millisecond) + "|",
		"bad|near|Full|Succeeded|F|2.0 GiB|1.0 MiB|10h|Failed|bad page",
		"new|-|Full|Queued|-|-|-|10h|-|",
	}, got)
}
