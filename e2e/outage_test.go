//go:build cluster

package e2e

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
)

// It stops the worker and erases Temporal's database, so no other test runs beside it.
func TestTheRunbookWorksWithoutHoldfastAndRequestsOutliveTemporal(t *testing.T) {
	s, deleted, changed := newScene(t, 2), newScene(t, 1), newScene(t, 1)
	s.withVolume()
	for _, request := range []v1alpha1.Request{s.apply(), deleted.apply(), changed.apply()} {
		s.succeeds(request)
	}
	s.backupsSucceed()
	changed.overlay(`{"spec": {"nodeSelector": {"` + changed.Namespace + `": "yes"}}}`)
	upgrade := changed.apply()
	changed.waitsFor("cannot be scheduled")
	interrupted := changed.resource().Status.Operation.RunID

	bringBack := s.stopHoldfast()
	s.kubectl("-n", rig.Worker.Namespace, "delete", "pvc", "temporal-"+rig.Worker.Name)
	s.kubectl("label", "nodes", "--all", changed.Namespace+"=yes")
	teardown := deleted.delete(v1alpha1.DeleteOptions{})

	writer, first := s.write(), s.live().Primary()
	assert.Regexp(t, first+`-0 .* Leader`, s.runbook("", "Keep Holdfast's hands off", "See who is primary"))
	s.runbook("", "See who is primary", "Switch over")
	assert.NotContains(t, []string{"", first}, s.live().Primary())
	s.keeps(writer)

	beforeMistake := s.query(`SELECT clock_timestamp()::text`)
	s.execute(`ALTER TABLE written RENAME TO mistake`)
	s.restoreByHand(beforeMistake)
	assert.Zero(t, must(writer.Stop().Lost(s.ctx, s.table()))(s))

	// No restore brings back an unlogged table's rows, which shows that there was one.
	s.execute(`CREATE UNLOGGED TABLE unlogged AS SELECT 1`)
	since := s.write().Stop()
	s.restoreByHand("")
	assert.Zero(t, must(since.Lost(s.ctx, s.table()))(s))
	assert.Equal(t, "0", s.query(`SELECT count(*)::text FROM unlogged`))

	lastRows := deleted.write().Stop()
	bringBack()
	deleted.succeeds(teardown)
	deleted.succeeds(deleted.apply())
	assert.Zero(t, must(lastRows.Lost(s.ctx, deleted.table()))(s))
	changed.succeeds(upgrade)
	assert.NotEqual(t, interrupted, changed.resource().Status.History[0].RunID)
	assert.Contains(t, changed.live().Pod(changed.Instance(1)).Spec.NodeSelector, changed.Namespace)

	s.eventually("Holdfast keeps its hands off", func(t assert.TestingT) {
		assert.Equal(t, "Paused", s.resource().Condition(v1alpha1.ConditionPaused).Reason)
	})
	s.runbook("", "Hand back")
	s.cli(0, "", "backup", "create", s.Name)
	s.shows(v1alpha1.ConditionReady, "True")
}

// stopHoldfast returns what starts it again. That also runs if the test ends first.
func (s *scene) stopHoldfast() (bringBack func()) {
	scale := func(replicas string) {
		s.kubectl("-n", rig.Worker.Namespace, "scale", "statefulset/holdfast", "--replicas", replicas)
	}
	bringBack = sync.OnceFunc(func() {
		scale("1")
		s.kubectl("-n", rig.Worker.Namespace, "wait", "pod", rig.Worker.Name, "--for=create", "--for=condition=Ready", "--timeout", patience.String())
	})
	s.Cleanup(bringBack)
	scale("0")
	s.kubectl("-n", rig.Worker.Namespace, "wait", "pod", rig.Worker.Name, "--for=delete", "--timeout", patience.String())
	return bringBack
}

func (s *scene) restoreByHand(to string) {
	s.Helper()
	s.runbook(to, "See who is primary", "Restore in place")
	s.execute(`CREATE TABLE IF NOT EXISTS restores (n int); INSERT INTO restores VALUES (1)`)
	const count = `SELECT count(*)::text FROM restores`
	want, standby := s.query(count), must(rig.ThroughService(s.ctx, s.kube, s.Key(s.ReadOnly()), must(rig.URI(s.ctx, s.kube, s.Cluster))(s)))(s)
	s.eventually("the standby follows", func(t assert.TestingT) {
		var got string
		assert.NoError(t, standby.Do(s.ctx, func(conn *pgx.Conn) error { return conn.QueryRow(s.ctx, count).Scan(&got) }))
		assert.Equal(t, want, got)
	})
}

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// blanks are the blocks in which the reader fills in values.
	blanks = regexp.MustCompile(`^(ns|to)=.*\n$`)
)

// runbook runs the code blocks of some sections of docs/runbook.md as they are written, and returns what they print.
func (s *scene) runbook(to string, headings ...string) string {
	s.Helper()
	page, script := string(must(os.ReadFile("../docs/runbook.md"))(s)), ""
	for _, heading := range append([]string{"Set up"}, headings...) {
		_, section, found := strings.Cut(page, "\n## "+heading+"\n")
		require.True(s, found, "the runbook has no section %q", heading)
		section, _, _ = strings.Cut(section, "\n## ")
		for _, block := range shellBlock.FindAllStringSubmatch(section, -1) {
			script += blanks.ReplaceAllString(block[1], "")
		}
	}
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	bash := exec.CommandContext(ctx, "bash", "-evc", script)
	bash.Env = append(os.Environ(), "ns="+s.Namespace, "name="+s.Name, "to="+to)
	output, err := bash.CombinedOutput()
	require.NoError(s, err, "%s", output)
	return string(output)
}
