//go:build cluster

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/temporalproto"
	temporal "go.temporal.io/sdk/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/starter"
	"github.com/holdfast-db/holdfast/workflows"
)

// TestRecordHistories writes what workflows/replay_test.go replays.
func TestRecordHistories(t *testing.T) {
	if historyFolder == "" {
		t.Skip("run it with: make histories")
	}
	s := newScene(t, 2)
	connection := s.temporal()
	run := func(name string, request v1alpha1.Request, want v1alpha1.Result) {
		s.ends(request, want)
		s.record(name, request.WorkflowID())
	}
	stuck := func() v1alpha1.Request {
		s.overlay(`{"spec": {"nodeSelector": {"nowhere": "true"}}}`)
		request := s.apply()
		s.waitsFor("cannot be scheduled")
		s.spec.PodTemplate = nil
		return request
	}
	cancelled := func(request v1alpha1.Request) v1alpha1.Request {
		require.NoError(t, s.client.Cancel(s.ctx, request))
		return request
	}

	s.withBucket()
	run("provision-cancelled", cancelled(stuck()), v1alpha1.Cancelled)
	superseded := stuck()
	run("provision", s.apply(), v1alpha1.Succeeded)
	s.record("provision-superseded", superseded.WorkflowID())
	run("backup", s.backups()[0].Request(), v1alpha1.Succeeded)
	run("backup-cancelled", cancelled(must(s.client.Backup(s.ctx, s.Namespace, "db", ""))(s)), v1alpha1.Cancelled)
	s.spec.Image = image + "-missing"
	run("upgrade-undone", s.apply(), v1alpha1.Undone)
	s.spec.Image, s.spec.Storage.Class = image+"-next", "local"
	run("upgrade", s.apply(), v1alpha1.Succeeded)
	run("switchover", must(s.client.Switchover(s.ctx, s.Namespace, "db", ""))(s), v1alpha1.Succeeded)
	run("switchover-refused", must(s.client.Switchover(s.ctx, s.Namespace, "db", "db-9"))(s), v1alpha1.Refused)
	run("restart", must(s.client.Restart(s.ctx, s.Namespace, "db"))(s), v1alpha1.Succeeded)
	direct := must(connection.ExecuteWorkflow(s.ctx, temporal.StartWorkflowOptions{TaskQueue: starter.TaskQueue}, "Backup", workflows.Input{Namespace: s.Namespace, Name: "db"}))(s)
	s.record("backup-started-directly", direct.GetID())
	run("drill", must(s.client.Drill(s.ctx, s.Namespace, "db", ""))(s), v1alpha1.Succeeded)
	act := func(kind v1alpha1.OperationType, instance string) {
		run(strings.ToLower(string(kind)), must(s.client.Act(s.ctx, s.Namespace, "db", kind, instance))(s), v1alpha1.Succeeded)
	}
	act(v1alpha1.OperationRenewTLS, "")
	act(v1alpha1.OperationRotateCA, "")
	database := s.database("shop")
	user := s.user("reader", v1alpha1.Read, database)
	s.save(user)
	s.says(user, "Waiting")
	s.grant(database, user)
	s.record("database", v1alpha1.AccessWorkflowID(s.says(database, "Ready")))
	s.record("user-waiting", v1alpha1.AccessWorkflowID(s.says(user, "Ready")))
	standby := s.standbys()[0]
	act(v1alpha1.OperationFence, standby)
	act(v1alpha1.OperationRebuild, standby)
	s.kubectlIn("", "delete", "service", s.ReadOnly())
	s.repaired("Service db-ro is missing")
	s.record("repair", s.resource().Status.History[0].WorkflowID)
	run("restore", must(s.client.Restore(s.ctx, s.Namespace, "db", v1alpha1.RestorePoint{}))(s), v1alpha1.Succeeded)
	act(v1alpha1.OperationRollback, "")
	act(v1alpha1.OperationDiscard, "")
	run("teardown-retain", s.delete(retain), v1alpha1.Succeeded)
	run("provision-adopting", s.apply(), v1alpha1.Succeeded)
	run("teardown-purge", s.delete(v1alpha1.DeleteOptions{Policy: v1alpha1.Purge, FinalBackup: true}), v1alpha1.Succeeded)
}

var historyFolder = os.Getenv("RECORD_HISTORIES")

// record saves a workflow's history for the replay test, if that is asked for.
func (s *scene) record(name, id string) {
	if historyFolder == "" {
		return
	}
	connection := s.temporal()
	_ = connection.GetWorkflow(s.ctx, id, "").Get(s.ctx, nil) // However it ends.
	encoded := must(temporalproto.CustomJSONMarshalOptions{}.Marshal(s.history(connection, id, "")))(s)
	require.NoError(s, os.MkdirAll(historyFolder, 0o755))
	require.NoError(s, os.WriteFile(filepath.Join(historyFolder, name+".json"), encoded, 0o644))
}
