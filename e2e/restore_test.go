//go:build cluster

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/names"
)

// moment is a time, as PostgreSQL prints it, and the checksum of the rows that were committed by then.
type moment struct{ time, checksum string }

func (s *scene) checksum() string {
	s.Helper()
	return s.query(`SELECT count(*) || ' ' || md5(string_agg(r::text, '' ORDER BY r::text)) FROM ledger r`)
}

// commit adds rows that no other call adds.
func (s *scene) commit() moment {
	s.Helper()
	s.execute(`CREATE TABLE IF NOT EXISTS ledger (id uuid PRIMARY KEY, note text);
		INSERT INTO ledger SELECT gen_random_uuid(), 'a needle ' || random() FROM generate_series(1, 1000)`)
	return moment{s.query(`SELECT clock_timestamp()::text`), s.checksum()}
}

// backedUp waits until the present can be restored.
func (s *scene) backedUp() {
	s.Helper()
	s.backupsSucceed()
	s.query(`SELECT pg_sleep(1)::text`) // A repository knows a backup's end to the second.
}

func TestARestoreInPlaceReachesAnyMomentAndCanBeUndone(t *testing.T) {
	s := parallelScene(t, 2)
	s.withVolume()
	s.withBucket()
	s.spec.Backups.Repositories[0].Encryption = s.withPassphrase("correct horse #1 $(X) ;\n")
	s.succeeds(s.apply())
	s.backedUp()
	beforeFailover := s.commit()
	s.commit()
	s.kubectlIn("", "delete", "pod", names.Pod(s.live().Primary()), "--grace-period=1")
	s.eventually("the Service leads to a primary on another timeline", func(t assert.TestingT) {
		var file string
		assert.NoError(t, s.dial().Do(s.ctx, func(conn *pgx.Conn) error {
			return conn.QueryRow(s.ctx, `SELECT pg_walfile_name(pg_current_wal_lsn())`).Scan(&file)
		}))
		assert.Greater(t, file, "00000002")
	})
	s.calm()
	afterFailover := s.commit()
	s.kubectlIn("", "patch", "secret", "db-app", "-p", `{"stringData": {"password": "today's"}}`)
	s.repaired("Secret db-app was edited")
	s.calm()
	last, first, pods := s.commit(), s.resource().Status.Epoch, s.pods()

	for to, cause := range map[string]string{
		"1d ago":               `no backup covers .*; it can restore from 20\S+ to the last archived commit`,
		"2100-01-01T00:00:00Z": "is in the future; it can restore from",
		"2026-12-30 09:15:00":  "ambiguous",
	} {
		assert.Regexp(t, cause, s.cli(2, "", "restore", "db", "--yes", "--to", to))
	}
	assert.Regexp(t, "(?s)Later writes.*left behind.*nothing was changed", s.cli(2, "no\n", "restore", "db"))
	require.Equal(t, pods, s.pods())

	// It fails after the old instances have stopped, and the new primary has started.
	var refusing atomic.Bool
	refusing.Store(true)
	s.intercept(func(request *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) {
		if refusing.Load() && request.Operation == admissionv1.Create && request.Kind.Kind == "StatefulSet" && request.Name == "db-2" &&
			strings.Contains(string(request.Object.Raw), `"name":"data-e`) {
			deny(response, http.StatusForbidden, "not today")
		}
	})
	claims, writer := s.claims(), s.write()
	assert.Regexp(t, "(?s)Stop epoch.*Undo: Wait for a primary.*not today", s.cli(3, "", "restore", "db", "--yes", "--to", beforeFailover.time))
	assert.Equal(t, last.checksum, s.checksum())
	assert.Equal(t, claims, s.claims())
	s.shows(v1alpha1.ConditionReady, "True")
	s.keeps(writer)
	refusing.Store(false)

	uri := must(rig.URI(s.ctx, s.kube, s.Cluster))(s)
	dial := s.dialWith(uri)
	s.cli(0, "db\n", "restore", "db", "--to", beforeFailover.time)
	assert.Equal(t, beforeFailover.checksum, s.checksum())
	must(dial(s.ctx))(s).Close(s.ctx) // Neither the password nor the Service's address has changed.
	assert.Equal(t, first, s.resource().Status.Shelved[0].Epoch)
	s.backedUp()
	restored := s.commit()

	s.cli(0, "", "rollback", "db", "--yes")
	assert.Equal(t, last.checksum, s.checksum())
	assert.Equal(t, first, s.resource().Status.Epoch)
	s.backedUp()

	// Each moment is looked up in the epoch and the timeline that served then. Nothing was committed after the second.
	for i, at := range []moment{afterFailover, restored} {
		copied := s.clone(fmt.Sprint("copy", i), "--to", at.time, "--repository", "far")
		assert.Equal(t, at.checksum, copied.checksum())
		copied.clean()
	}
	idle := s.commit()
	s.cli(0, "", "restore", "db", "--yes", "--to", "now", "--repository", "far")
	assert.Equal(t, idle.checksum, s.checksum())
	assert.Len(t, s.resource().Status.Shelved, 2)

	s.cli(0, "", "discard", "db", "--yes")
	assert.Empty(t, s.live().Aside)
	assert.Contains(t, s.cli(2, "", "rollback", "db", "--yes"), "no volumes that a restore or an upgrade has set aside")
	s.backupsSucceed()
	s.succeeds(s.delete(retain))
	s.succeeds(s.apply())
	assert.Equal(t, idle.checksum, s.checksum(), "the restored volumes are the ones that are adopted")
	s.succeeds(s.delete(v1alpha1.DeleteOptions{Policy: v1alpha1.Purge, RunningBackups: v1alpha1.CancelBackups}))
	assert.Empty(t, s.leftovers())
	assert.Empty(t, s.epochs())
}

func TestARestoreBringsBackAClusterWhoseVolumesAreGone(t *testing.T) {
	s := parallelScene(t, 1)
	s.withBucket()
	s.succeeds(s.apply())
	s.backupsSucceed()
	want := s.commit()
	backup := must(s.client.Backup(s.ctx, s.Namespace, s.Name, ""))(s)
	s.succeeds(backup)
	s.commit()
	s.kubectlIn("", "delete", "pvc", "data-db-1-0", "--wait=false")
	s.kubectlIn("", "delete", "pod", "db-1-0", "--grace-period=1")
	s.shows(v1alpha1.ConditionReady, "False NoPrimary")

	// A cancel has nothing to go back to that works, and does not wait for that.
	s.gate(backups.Restore)
	restore := must(s.client.Restore(s.ctx, s.Namespace, s.Name, v1alpha1.RestorePoint{}))(s)
	s.backupPod(gated)
	s.cli(0, "", "cancel", "db")
	s.ends(restore, v1alpha1.Cancelled)
	assert.Empty(t, s.live().Aside)

	restore = must(s.client.Restore(s.ctx, s.Namespace, s.Name, v1alpha1.RestorePoint{Backup: backup.Name}))(s)
	s.openGate()
	s.succeeds(restore)
	assert.Equal(t, want.checksum, s.checksum())
}
