package pgbackrest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// Tool runs pgBackRest on one repository, from the agent's pod.
type Tool struct {
	backups.Task
	Tell    func(string)
	options options
	// root has a folder for each epoch.
	root string
}

// NewTool reads the repository's keys. They reach pgBackRest in its environment, never on a command line.
func NewTool(task backups.Task, server Server, tell func(string)) (*Tool, error) {
	keys, err := engine.MountedKeys(task.Place.Repository)
	t := &Tool{Task: task, Tell: tell, options: common(server), root: backups.VolumeFolder}
	repository, repo := task.Place.Repository, prefix(0)
	t.options.repository(repo, repository)
	t.options.set("spool-path", "/tmp/spool")
	t.options.set("process-max", "4") // More would take too much of the primary's processors from its clients.
	if repository.S3 != nil {
		t.root = "/" + strings.TrimSuffix(task.Place.Cluster.BucketPrefix(), "/")
		t.options.set(repo+"s3-key", keys.ID)
		t.options.set(repo+"s3-key-secret", keys.Secret)
		if len(keys.Authority) > 0 {
			t.options.set(repo+"storage-ca-file", path.Join(backups.KeysFolder, backups.KeyAuthority))
		}
	}
	if repository.Encryption != nil {
		t.options.set(repo+"cipher-pass", keys.Passphrase)
	}
	return t, err
}

// Environ is for pgBackRest, or a program that runs it, to work in an epoch's folder.
func (t *Tool) Environ(epoch string) []string {
	all := append(os.Environ(), "PGBACKREST_REPO1_PATH="+path.Join(t.root, epoch))
	for _, option := range t.options {
		all = append(all, option.Name+"="+option.Value)
	}
	return all
}

func (t *Tool) command(ctx context.Context, epoch string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "pgbackrest", append([]string{"--no-log-timestamp"}, args...)...)
	command.Env, command.WaitDelay = t.Environ(epoch), 5*time.Second
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) } // It then releases its locks.
	return command
}

// The exit codes of pgBackRest that the tool acts on.
const (
	exitChecksum = 26
	exitFormat   = 29
	exitLocked   = 50
	exitCrypto   = 95
)

var errorText = regexp.MustCompile(`(?s)ERROR: \[\d+\]: (.*?)(\n\s*\*\*\*|\nP\d\d |$)`)

// failure has pgBackRest's first error, without the headers of a request, which name a key.
func failure(verb string, err error, log []byte) error {
	exited, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	text := "no reason given"
	if match := errorText.FindSubmatch(log); match != nil {
		text = strings.Join(strings.Fields(string(match[1])), " ")
	}
	switch exited.ExitCode() {
	case exitChecksum, exitFormat, exitCrypto:
		return fault.Final("pgbackrest %s: %s (%w)", verb, text, err)
	}
	return fmt.Errorf("pgbackrest %s: %s (%w)", verb, text, err)
}

// output runs a command that prints data.
func (t *Tool) output(ctx context.Context, epoch string, args ...string) ([]byte, error) {
	var log bytes.Buffer
	command := t.command(ctx, epoch, append(args, "--log-level-console=off", "--log-level-stderr=error")...)
	command.Stderr = &log
	data, err := command.Output()
	return data, failure(args[0], err, log.Bytes())
}
