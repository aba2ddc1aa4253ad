//go:build cluster

package e2e

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/rollout"
)

// updates lists the results of the cluster's Updates, newest first.
func (s *scene) updates() (results []v1alpha1.Result) {
	for _, past := range s.resource().Status.History {
		if past.Type == v1alpha1.OperationUpdate {
			results = append(results, past.Result)
		}
	}
	return results
}

func (s *scene) heldBy() string { return s.resource().Annotations[v1alpha1.AnnotationRollout] }

// It kills the worker, so no other test runs beside it.
func TestARolloutHaltsAtABadCanaryAndOutlastsAPauseAndAWorker(t *testing.T) {
	extended(t)
	s := newScene(t, 1)
	canary, second, paused := s, s.beside("db2"), s.beside("db3")
	fleet := []*scene{canary, second, paused}
	for _, c := range fleet {
		c.apply()
	}
	for _, c := range fleet {
		c.succeeds(c.resource().Request())
	}
	s.kubectlIn("", "label", "dbc", "--all", "fleet="+s.Namespace)
	s.cli(0, "", "pause", paused.Name)
	s.kubectlIn("", "create", "rolebinding", "tenant", "--clusterrole=edit", "--user=tenant")
	s.kubectlIn("", "create", "role", "starter", "--verb=*", "--resource=rollouts.holdfast.dev")
	s.kubectlIn("", "create", "rolebinding", "starter", "--role=starter", "--user=viewer")
	s.kubectlIn("", "create", "rolebinding", "viewer", "--clusterrole=view", "--user=viewer")
	t.Cleanup(func() { s.kubectlIn("", "delete", "rollouts", "--all") })
	start := func(code int, args ...string) string {
		return s.cli(code, "", slices.Concat([]string{"rollout", "-l", "fleet=" + s.Namespace}, args)...)
	}
	writers, pods := []*rig.Writer{canary.write(), second.write()}, second.pods()

	assert.Regexp(t, `db3 +Skipped +the cluster is paused.*\n.*/db +Queued +1 *\n.*/db2 +Queued +2`, start(0, "-A", "--image", image+"-next", "--dry-run"))
	assert.Contains(t, start(2, "--as=viewer"), "needs the right to patch databaseclusters in namespace "+s.Namespace)
	const everywhere = `{apiVersion: holdfast.dev/v1alpha1, kind: Rollout, metadata: {name: all}, spec: {allNamespaces: true, selector: fleet=none}}`
	_, refusal := rig.Kubectl(s.ctx, s.Namespace, everywhere, asTenant, "create", "-f", "-")
	assert.ErrorContains(t, refusal, "needs the right to patch databaseclusters in every namespace")

	assert.Regexp(t, `(?s)/db +Failed +1 +Undone.*/db2 +Queued.*bad: Halted`, start(1, asTenant, "--name", "bad", "--image", image+"-missing"))
	assert.Equal(t, pods, second.pods())
	assert.Equal(t, s.Namespace+"/bad", second.heldBy())
	assert.Contains(t, start(2, "--image", image+"-next"), "is held by rollout "+s.Namespace+"/bad")
	assert.Contains(t, s.cli(2, "", "rollout", "resume", "bad", "--as=viewer"), "needs the right to patch")
	s.cli(0, "", "rollout", "cancel", "bad", asTenant)
	assert.Empty(t, second.heldBy())

	s.eventually("the canary is Ready again", func(t assert.TestingT) { assert.True(t, canary.ready()) })
	start(0, "--name", "good", "--image", image+"-next", "--wait=false")
	s.eventually("the canary is being updated", func(t assert.TestingT) { assert.NotNil(t, canary.resource().Status.Operation) })
	s.local("kill", rig.Worker.Namespace, rig.Worker.Name, "worker")
	assert.Regexp(t, `(?s)/db +Updated.*/db2 +Queued.*good: Paused`, s.cli(0, "", "rollout", "pause", "good"))
	assert.Equal(t, pods, second.pods())

	good := must(s.client.GetRollout(s.ctx, s.Namespace, "good"))(s)
	id := rollout.RefOf(good).WorkflowID()
	assert.Contains(t, s.cli(0, "", "rollout", "resume", "good"), "Succeeded: 2 updated, 0 up to date, 1 skipped")
	var report struct{ Clusters []v1alpha1.RolloutCluster }
	require.NoError(t, json.Unmarshal([]byte(s.cli(0, "", "rollout", "status", "good", "-o", "json")), &report))
	require.Len(t, report.Clusters, 3)
	for i, state := range []v1alpha1.RolloutState{v1alpha1.StateUpdated, v1alpha1.StateUpdated, v1alpha1.StateSkipped} {
		assert.Equal(t, state, report.Clusters[i].State)
		assert.Empty(t, fleet[i].heldBy())
	}
	assert.Equal(t, []v1alpha1.Result{v1alpha1.Succeeded, v1alpha1.Undone}, canary.updates())
	assert.Equal(t, []v1alpha1.Result{v1alpha1.Succeeded}, second.updates())
	assert.Empty(t, paused.updates())
	for i, writer := range writers {
		assert.Equal(t, image+"-next", fleet[i].resource().Status.Image)
		assert.Empty(t, fleet[i].resource().Spec.Image)
		fleet[i].keeps(writer)
	}
	s.record("rollout", id)
}
