//go:build cluster

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

func TestLogsAreFollowedAcrossRestartsWithNoLineRepeated(t *testing.T) {
	extended(t)
	s := parallelScene(t, 1)
	s.succeeds(s.apply())
	mark := func(text string) { s.execute(`DO $$BEGIN RAISE LOG E'mark ` + text + `'; END$$`) }
	mark(`early \x1b[2J\u009b`)
	assert.Regexp(t, `(?m)^\[db-1\] .*mark early \\x1b\[2J\\u009b$`, s.cli(0, "", "logs", "db", "--since", "1h"))
	assert.Equal(t, 1, strings.Count(s.cli(0, "", "logs", "db", "db-1", "--tail", "1"), "\n"))
	assert.Contains(t, s.cli(2, "", "logs", "db", "db-7"), "(available: db-1)")
	assert.Contains(t, s.cli(2, "", "logs", "db", "-c", "nobody"), "(available: database)")
	assert.Contains(t, s.cli(1, "", "logs", "db", "--previous"), "previous terminated container")

	output := must(os.Create(filepath.Join(t.TempDir(), "log")))(s)
	defer output.Close()
	follow := exec.CommandContext(t.Context(), "holdfast", "-n", s.Namespace, "logs", "db", "--follow", "--tail", "50")
	follow.Stdout = output
	require.NoError(t, follow.Start())
	ended := make(chan error, 1)
	go func() { ended <- follow.Wait() }()
	printed := func() string { return string(must(os.ReadFile(output.Name()))(s)) }
	sees := func(text string) {
		s.eventually("the log has "+text, func(t assert.TestingT) { assert.Contains(t, printed(), text) })
	}
	sees("mark early")

	s.local("kill", s.Namespace, "db-1-0", "database")
	mark("restarted")
	sees("mark restarted")
	s.eventually("the log before the restart is kept", func(t assert.TestingT) {
		assert.NotZero(t, s.live().Pod("db-1").Status.ContainerStatuses[0].RestartCount)
	})
	assert.Contains(t, s.cli(0, "", "logs", "db", "--previous"), "mark early")
	s.cli(0, "", "restart", "db")
	mark("replaced")
	sees("mark replaced")
	s.spec.Instances = 2
	s.succeeds(s.apply())
	sees("[db-2] ")

	s.succeeds(s.delete(v1alpha1.DeleteOptions{Policy: v1alpha1.Purge}))
	s.eventually("it ends with the cluster", func(t assert.TestingT) { assert.NotEmpty(t, ended) })
	require.NoError(t, <-ended)
	marks := slices.DeleteFunc(strings.Split(printed(), "\n"), func(line string) bool { return !strings.Contains(line, "LOG:  mark") })
	assert.Len(t, marks, 3)
}
