//go:build cluster

package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/engine"
)

// example is a manifest from the manual, under the scene's name.
func (s *scene) example(file, name string) string {
	return strings.Replace(string(must(os.ReadFile("../examples/"+file))(s)), "name: "+name, "name: db", 1)
}

func TestTheCommandLineTakesAClusterThroughItsLife(t *testing.T) {
	s := parallelScene(t, 3)
	minimal := s.example("minimal.yaml", "orders")
	for cause, edit := range map[string][2]string{
		`unknown field "spec.instancs"`:                    {"instances", "instancs"},
		"metadata.name":                                    {"name: db", "name: My_DB"},
		`spec.storage.size: "1GB" is not a quantity`:       {"1Gi", "1GB"},
		"spec.version":                                     {`"17"`, "12"},
		"no such storage class (available: fixed, local":   {"1Gi", "1Gi\n    class: fast"},
		"spec.parameters[work_men]":                        {"spec:", "spec:\n  parameters: {work_men: 1MB}"},
		"Secret absent does not exist":                     {"spec:", "spec:\n  podTemplate: {spec: {imagePullSecrets: [{name: absent}]}}"},
		`spec.podTemplate: unknown field "spec.nodeName2"`: {"spec:", "spec:\n  podTemplate: {spec: {nodeName2: x}}"},
		"must be less than or equal to memory limit":       {"spec:", "spec:\n  resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}"},
	} {
		assert.Contains(t, s.cli(2, strings.Replace(minimal, edit[0], edit[1], 1), "apply", "-f", "-"), cause)
	}
	_, refusal := rig.Kubectl(s.ctx, s.Namespace, strings.Replace(minimal, "1Gi", `"1e1.5"`, 1), "apply", "-f", "-") // It would make every list unreadable.
	require.ErrorContains(t, refusal, "1e1.5 is not a quantity")
	assert.Contains(t, s.cli(0, "", "list"), "There are no clusters")

	assert.Contains(t, s.cli(5, minimal, "apply", "-f", "-", "--timeout", "1s"), "To reattach: holdfast status db")
	assert.Contains(t, s.cli(0, "", "status", "db", "--wait"), "Provision succeeded")
	assert.Equal(t, "db: no change\n", s.cli(0, minimal, "apply", "-f", "-"))
	s.eventually("it is shown as ready", func(t assert.TestingT) {
		assert.Regexp(t, `db +postgres 17 +3 +Ready`, s.cli(0, "", "list"))
		assert.Regexp(t, `(?s)2 of 2 ready.*NO BACKUPS`, s.cli(0, "", "status", "db"))
	})
	assert.Regexp(t, `Provision +Succeeded .* admin`, s.cli(0, "", "history", "db"))
	assert.Equal(t, "app\n", s.cli(0, "", "connect", "db", "--", "-Atq", "-c", `\connect`, "-c", `\connect`, "-c", "SELECT current_user"))
	assert.Equal(t, "db: no change\n", s.cli(0, s.cli(0, "", "list", "-o", "yaml"), "plan", "-f", "-"))
	assert.Regexp(t, `(?s)Restarts: +nothing.*Recreates: +StatefulSet.*Writes pause: +never.*Cannot be undone: .*Grow`,
		s.cli(0, strings.Replace(minimal, "1Gi", "2Gi", 1), "plan", "-f", "-"))
	assert.Contains(t, s.cli(2, strings.Replace(minimal, "1Gi", "1Mi", 1), "apply", "-f", "-"), "must be at least 256Mi")
	assert.Contains(t, s.cli(2, "", "backup", "create", "db"), "has no backup repository")

	assert.Contains(t, s.cli(2, "yes\n", "delete", "db", "--purge"), "nothing was changed")
	s.shows(v1alpha1.ConditionReady, "True")
	s.cli(0, "db\n", "delete", "db", "--purge")
	assert.Empty(t, s.leftovers())
}

func TestTemporalsOwnClientStartsEachOperationOnce(t *testing.T) {
	s := parallelScene(t, 1)
	address := s.temporalAddress()
	execute := func(workflow, fields string) (string, error) {
		input := fmt.Sprintf(`{"namespace": %q, "name": "db"%s}`, s.Namespace, fields)
		output, err := exec.CommandContext(t.Context(), "temporal", "workflow", "execute", "--address", address,
			"--task-queue", "holdfast", "--type", workflow, "--input", input).CombinedOutput()
		return string(output), err
	}
	succeeds := func(workflow, fields string) {
		output, err := execute(workflow, fields)
		require.NoError(t, err, output)
	}
	fails := func(workflow, fields, cause string) {
		output, err := execute(workflow, fields)
		require.Error(t, err)
		assert.Contains(t, output, cause)
	}
	spec := `, "spec": {"engine": "Postgres", "version": 17, "instances": 1, "storage": {"size": "1Gi"},
		"backups": {"repositories": [{"name": "near", "volume": {"size": "1Gi"}}]}%s}`

	fails("Upgrade", fmt.Sprintf(spec, ""), "there is no cluster db")
	succeeds("Provision", fmt.Sprintf(spec, ""))
	succeeds("Provision", fmt.Sprintf(spec, ""))
	assert.Len(t, s.resource().Status.History, 1)
	succeeds("Upgrade", fmt.Sprintf(spec, `, "parameters": {"work_mem": "9MB"}`))
	assert.Equal(t, "9MB", s.query(`SHOW work_mem`))
	succeeds("Backup", "")
	assert.Len(t, s.backups(), 2)
	fails("Teardown", `, "policy": "Purge"`, `unknown field "policy"`)
	succeeds("Teardown", `, "spec": {"policy": "purge"}`)
	assert.Empty(t, s.leftovers())
}

func TestATerminatedWorkflowIsTakenOver(t *testing.T) {
	s := parallelScene(t, 1)
	s.overlay(`{"spec": {"nodeSelector": {"nowhere": "true"}}}`)
	stuck := s.apply()
	s.waitsFor("cannot be scheduled")
	require.NoError(t, s.temporal().TerminateWorkflow(s.ctx, stuck.WorkflowID(), "", "a test"))
	s.spec.PodTemplate = nil
	s.succeeds(s.apply())
}

func TestABackupCanBeCancelledAndBlocksNoOther(t *testing.T) {
	extended(t)
	s := parallelScene(t, 1)
	s.withVolume()
	s.gateBackups()
	s.succeeds(s.apply())
	s.backupPod(gated)
	s.cli(0, "", "backup", "cancel", "db")
	assert.Equal(t, v1alpha1.BackupCancelled, s.backups()[0].Status.Phase)
	assert.Len(t, s.live().Pods, 2, "its pod is gone")
	assert.Contains(t, s.cli(0, "", "status", "db"), "NO BACKUPS")

	second := must(s.client.Backup(s.ctx, s.Namespace, "db", ""))(s)
	require.NoError(t, s.kube.Remove(s.ctx, s.backupPod(gated))) // The first try dies.
	s.openGate()
	s.succeeds(second)
	assert.Contains(t, s.cli(0, "", "status", "db"), "the last good one is "+second.Name)
}

func TestNoSecretReachesAHistoryALogAnEventOrAStatus(t *testing.T) {
	s := parallelScene(t, 1)
	var cluster v1alpha1.DatabaseCluster
	require.NoError(t, yaml.Unmarshal([]byte(s.example("backups.yaml", "shop")), &cluster))
	s.withBucket()
	s.spec = cluster.Spec
	s.spec.Instances, s.spec.Postgres.SuperuserLogin = 1, true
	s.spec.Parameters["log_statement"], s.spec.Parameters["log_min_duration_statement"] = "all", "0"
	planted := []string{"planted-app-password", "planted-superuser-password", "planted-wrong-id", "planted-wrong-key"}
	for i, name := range []string{s.AppSecret(), s.SuperuserSecret()} {
		require.NoError(t, s.kube.Create(s.ctx, &corev1.Secret{ObjectMeta: s.Meta(name), StringData: map[string]string{engine.KeyPassword: planted[i]}}))
	}
	wrong := s.bucketKeys()
	wrong.Data[bucket.KeyID], wrong.Data[bucket.KeySecret] = []byte(planted[2]), []byte(planted[3])
	require.NoError(t, s.kube.Put(s.ctx, wrong, nil))
	s.ends(s.apply(), v1alpha1.Refused)
	require.NoError(t, s.kube.Put(s.ctx, s.bucketKeys(), nil))
	s.succeeds(s.apply())
	s.backupsSucceed()
	require.Contains(t, string(s.secret(s.AppSecret())[engine.KeyURI]), planted[0])
	require.NoError(t, s.kube.Put(s.ctx, wrong, nil))
	failed := s.cli(1, "", "backup", "create", "db", "--repository", "far")

	planted = append(planted, "SCRAM-SHA-256$", string(s.bucketKeys().Data[bucket.KeyID]), string(s.bucketKeys().Data[bucket.KeySecret]))
	for _, name := range []string{s.CASecret(), s.TLSSecret()} {
		planted = append(planted, strings.Split(string(s.secret(name)[corev1.TLSPrivateKeyKey]), "\n")[1])
	}
	places := map[string]string{
		"the CLI": failed, "logs": s.logs(100000), "events": fmt.Sprint(s.events()),
		"resources":           string(must(yaml.Marshal(s.resource()))(s)) + string(must(yaml.Marshal(s.backups()))(s)),
		"pods and the record": string(must(yaml.Marshal(s.live()))(s)),
	}
	require.Contains(t, places["logs"], "pg_current_xact_id", "statements are logged")
	for id, history := range s.histories() {
		places[id] = string(must(history.Marshal())(s))
	}
	require.Greater(t, len(places), 9)
	for place, text := range places {
		for i, secret := range planted {
			leaked := strings.Contains(text, secret) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(secret)))
			assert.False(t, leaked, "secret %d is in %s", i, place)
		}
	}
}
