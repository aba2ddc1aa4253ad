// Package supervisor has what the programs share that run a server in its pod: they are its parent, watch its files, and answer the worker.
package supervisor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-db/holdfast/internal/names"
)

// Run starts a server, and calls tend five times a second. When ctx ends it sends the signal. It returns when the server has ended.
func Run(ctx context.Context, server *exec.Cmd, stop os.Signal, tend func(*os.Process)) error {
	shareFileLimit()
	server.Stdout, server.Stderr = os.Stdout, os.Stderr
	if err := server.Start(); err != nil {
		return fmt.Errorf("the image must have %s: %w", server.Args[0], err)
	}
	context.AfterFunc(ctx, func() { _ = server.Process.Signal(stop) }) // It may have ended.
	go wait.Forever(func() { tend(server.Process) }, 200*time.Millisecond)
	if err := server.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// Files are contents by their paths.
type Files map[string][]byte

// Read reads them all.
func Read(paths ...string) (Files, error) {
	files := Files{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if files[path] = content; err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Hash changes with any of them.
func (f Files) Hash() string { return names.Hash(fmt.Appendf(nil, "%s", map[string][]byte(f))) }

// Write saves those that differ, for their owner alone.
func (f Files) Write() (err error) {
	for path, content := range f {
		if had, _ := os.ReadFile(path); !bytes.Equal(had, content) { // It may not exist.
			err = errors.Join(err, os.WriteFile(path, content, 0o600))
		}
	}
	return err
}
