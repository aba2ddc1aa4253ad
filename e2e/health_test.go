//go:build cluster

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/names"
)

// shows waits until a condition, written as "STATUS REASON: MESSAGE", matches.
func (s *scene) shows(kind, pattern string) {
	s.Helper()
	s.eventually("condition "+kind+" matches", func(t assert.TestingT) {
		found := s.resource().Condition(kind)
		assert.Regexp(t, "^"+pattern, fmt.Sprintf("%s %s: %s", found.Status, found.Reason, found.Message))
	})
}

// calm waits until the cluster is Ready with nothing to do.
func (s *scene) calm() {
	s.Helper()
	s.eventually("the cluster is Ready and idle", func(t assert.TestingT) {
		cluster := s.resource()
		assert.Equal(t, metav1.ConditionTrue, cluster.Condition(v1alpha1.ConditionReady).Status, cluster.Condition(v1alpha1.ConditionReady).Message)
		assert.Equal(t, metav1.ConditionTrue, cluster.Condition(v1alpha1.ConditionAvailable).Status)
		assert.Empty(t, cluster.Pending())
		assert.Nil(t, cluster.Status.Operation)
	})
}

// announced waits for an Event, written as "TYPE REASON: MESSAGE", that matches.
func (s *scene) announced(pattern string) {
	s.Helper()
	s.eventually("there is an Event", func(t assert.TestingT) {
		var all []string
		for _, event := range s.events() {
			if event.Source.Component == "holdfast" {
				all = append(all, event.Type+" "+event.Reason+": "+event.Message)
			}
		}
		assert.Regexp(t, "(?m)^"+pattern, strings.Join(all, "\n"))
	})
}

// psql runs statements as the superuser on one instance, in the application's database.
func (s *scene) psql(instance string, statements ...string) (string, error) {
	args := []string{"exec", names.Pod(instance), "--", "psql", "-h", "/tmp", "-d", "app", "-XAtq", "-v", "ON_ERROR_STOP=1"}
	for _, statement := range statements {
		args = append(args, "-c", statement)
	}
	output, err := rig.Kubectl(s.ctx, s.Namespace, "", args...)
	return strings.TrimSpace(output), err
}

func (s *scene) asSuperuser(statements ...string) string {
	s.Helper()
	return must(s.psql(s.live().Primary(), statements...))(s)
}

func (s *scene) standbys() []string {
	live := s.live()
	return slices.DeleteFunc(live.Instances(s.Cluster), func(name string) bool { return name == live.Primary() })
}

func TestKubectlAloneDrivesAClusterAndARefusedSpecResumesByItself(t *testing.T) {
	s := parallelScene(t, 1)
	manifest := fmt.Sprintf(`{"apiVersion": "holdfast.dev/v1alpha1", "kind": "DatabaseCluster", "metadata": {"name": "db"}, "spec": {
		"engine": "Postgres", "version": 17, "instances": 1, "storage": {"size": "1Gi", "class": %q}, "networkPolicy": {}, "parameters": {"work_mem": "5MB"},
		"backups": {"repositories": [{"name": "far", "s3": {"endpoint": "https://s3.storage.svc:8333", "bucket": "backups", "secretName": %q}}]}}}`, s.Namespace, keysSecret)
	s.kubectlIn(manifest, "apply", "-f", "-")
	s.shows(v1alpha1.ConditionStalled, "(?s)True Refused: .*no such storage class.*Secret s3-credentials does not exist")
	s.announced("Warning ProvisionRefused: .*no such storage class")
	assert.Regexp(t, `db +Postgres +1 +False +ProvisionRefused +Refused`, s.kubectlIn("", "get", "dbc"))

	class := &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}, Provisioner: "holdfast.dev/local", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
	require.NoError(t, s.kube.Create(s.ctx, class))
	t.Cleanup(func() { assert.NoError(t, s.kube.Remove(s.ctx, class)) })
	require.NoError(t, s.kube.Put(s.ctx, s.bucketKeys(), nil))
	s.kubectlIn("", "wait", "--for=condition=Ready", "dbc/db", "--timeout=4m")
	s.kubectlIn("", "wait", "--for=condition=Ready", "backups", "--all", "--timeout=4m")
	history := s.resource().Status.History
	require.Len(t, history, 2, "it is tried again once, when all that it lacked is there")
	assert.Equal(t, "holdfast", history[0].RequestedBy)
	s.shows(v1alpha1.ConditionBackedUp, "True Succeeded")
	s.shows(v1alpha1.ConditionUpdatePending, "False UpToDate")
	assert.Regexp(t, `db +Postgres +17 +1 +True +Verified +db-1`, s.kubectlIn("", "get", "dbc"))
	assert.Contains(t, s.kubectlIn("", "explain", "dbc.spec.deletion.policy"), "Purge destroys them")
	assert.Contains(t, s.kubectlIn("", "get", "networkpolicy"), "db-pods")
	assert.Regexp(t, `db-1 +primary +true +node\d +- +\d+/100 +[\d.]+ \wiB of [\d.]+ \wiB \(\d+%\) +1Gi`, s.cli(0, "", "status", "db"))

	s.kubectlIn(strings.Replace(manifest, "5MB", "7MB", 1), "apply", "-f", "-")
	s.kubectlIn("", "wait", "--for=condition=Ready", "dbc/db", "--timeout=4m")
	assert.Equal(t, "7MB", s.query("SHOW work_mem"), "the wait ended before the change")
	assert.Contains(t, s.cli(2, "", "retry", "db"), "nothing to retry")

	// Archiving fails while the keys are wrong, and every file is archived once they are right again.
	operations := s.resource().Status.History
	keys := s.bucketKeys()
	keys.Data[bucket.KeySecret] = []byte("revoked")
	require.NoError(t, s.kube.Put(s.ctx, keys, nil))
	s.eventually("archiving is seen to fail", func(t assert.TestingT) {
		s.asSuperuser(`SELECT pg_logical_emit_message(true, '', '')`, `SELECT pg_switch_wal()`)
		assert.Equal(t, metav1.ConditionFalse, s.resource().Condition(v1alpha1.ConditionArchiving).Status)
	})
	s.shows(v1alpha1.ConditionArchiving, "False Failing: .*repository far: bucket backups .* answers SignatureDoesNotMatch")
	s.announced("Warning ArchivingFailing")
	assert.Regexp(t, `holdfast_archive_pending_files\{cluster="db",namespace="`+s.Namespace+`"\} [1-9]`, s.metrics())
	assert.Contains(t, s.metrics(), `holdfast_cluster_condition{cluster="db",namespace="`+s.Namespace+`",type="Archiving"} 0`)
	s.shows(v1alpha1.ConditionReady, "True")
	held := strings.Fields(s.asSuperuser(`SELECT left(name, 24) FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready'`))
	require.NotEmpty(t, held)
	require.NoError(t, s.kube.Put(s.ctx, s.bucketKeys(), nil))
	s.eventually("every file is archived", func(t assert.TestingT) {
		assert.Equal(t, "0", s.asSuperuser(`SELECT count(*) FROM pg_reload_conf(), pg_ls_archive_statusdir() WHERE name LIKE '%.ready'`))
	})
	s.shows(v1alpha1.ConditionArchiving, "True Working")
	assert.Equal(t, operations, s.resource().Status.History, "the mended keys are taken up with no operation")
	archive := s.kubectlIn("", "exec", "db-1-0", "--", "pgbackrest", "repo-ls", "--recurse", "archive")
	for _, file := range held {
		assert.Contains(t, archive, file)
	}

	s.kubectlIn("", "patch", "dbc", "db", "--type=merge", "-p", `{"spec": {"deletion": {"policy": "Purge"}}}`)
	s.kubectlIn("", "delete", "dbc", "db", "--timeout=4m")
	assert.Empty(t, s.leftovers())
	s.announced("Normal TeardownSucceeded")
}

func (s *scene) metrics() string {
	return s.kubectlIn("", "get", "--raw", "/api/v1/namespaces/"+rig.Worker.Namespace+"/pods/"+rig.Worker.Name+":8081/proxy/metrics")
}

func (s *scene) namespaceGone() {
	s.eventually("the namespace is gone", func(t assert.TestingT) {
		exists, err := s.kube.Find(s.ctx, names.Cluster{}.Key(s.Namespace), &corev1.Namespace{})
		assert.NoError(t, err)
		assert.False(t, exists)
	})
}

func TestAForegroundDeleteKeepsTheOrderAndADeletedNamespaceGoesAway(t *testing.T) {
	s := parallelScene(t, 1)
	s.withBucket()
	s.guardOrder()
	s.gateBackups()
	s.succeeds(s.apply())
	s.backupPod(gated)
	pods := s.pods()
	s.kubectlIn("", "delete", "dbc", "db", "--cascade=foreground", "--wait=false")
	s.waitsFor("backup .* has until")
	s.eventually("the garbage collector is done", func(t assert.TestingT) { assert.Equal(t, []string{v1alpha1.Finalizer}, s.resource().Finalizers) })
	assert.Equal(t, pods, s.pods())
	request := s.resource().Request()
	s.openGate()
	s.backupsSucceed()
	s.succeeds(request)

	// Neither a pause, nor protection, nor a backup that is waiting holds the namespace, and Purge spares the bucket.
	s.spec.Deletion = v1alpha1.Deletion{Policy: v1alpha1.Purge, Protected: true}
	s.succeeds(s.apply())
	s.backupPod(gated)
	s.cli(0, "", "pause", "db")
	s.kubectlIn("", "delete", "namespace", s.Namespace, "--wait=false")
	s.namespaceGone()
	assert.Len(t, s.epochs(), 1)
}
