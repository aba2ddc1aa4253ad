package pgbouncer

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

// supervisor is PgBouncer's parent, so the two end together. It reloads what has changed, and ends every pause that has no lease.
type supervisor struct {
	// loaded is the hash of the configuration. It is nil while PgBouncer does not answer.
	loaded atomic.Pointer[string]

	lock    sync.Mutex
	console *pgconn.PgConn
	// files is a hash of all that PgBouncer has read.
	files string
	lease lease
}

// Supervise runs PgBouncer until ctx ends, and then lets the running transactions finish.
func Supervise(ctx context.Context) error {
	s := &supervisor{}
	if _, _, err := stage(); err != nil {
		return err
	}
	shareFileLimit()
	process := exec.Command("pgbouncer", configFile)
	process.Stdout, process.Stderr = os.Stdout, os.Stderr
	if err := process.Start(); err != nil {
		return fmt.Errorf("the image must have PgBouncer: %w", err)
	}
	context.AfterFunc(ctx, func() {
		time.Sleep(time.Second) // Until then, the Service may still send new clients here.
		_ = process.Process.Signal(os.Interrupt)
	})
	ended := make(chan error, 2)
	go func() { ended <- process.Wait() }()
	go func() { ended <- s.serve() }()
	go wait.UntilWithContext(ctx, func(context.Context) { s.tend() }, 200*time.Millisecond)
	return <-ended
}

// stage copies the mounted files to where PgBouncer reads them, and returns the configuration's hash and one of everything.
func stage() (config, all string, err error) {
	var contents [][]byte
	for _, file := range []string{
		path.Join(configFolder, configKey), path.Join(loginFolder, engine.KeyPassword), engine.ServerCertFile, engine.ServerKeyFile, engine.ServerAuthorityFile,
	} {
		content, readErr := os.ReadFile(file)
		contents, err = append(contents, content), errors.Join(err, readErr)
	}
	for file, content := range map[string][]byte{
		configFile: contents[0], usersFile: []byte(pgx.Identifier{User}.Sanitize() + " " + pgx.Identifier{string(contents[1])}.Sanitize() + "\n"),
	} {
		if had, _ := os.ReadFile(file); err == nil && !bytes.Equal(had, content) {
			err = os.WriteFile(file, content, 0o600)
		}
	}
	return names.Hash(contents[0]), names.Hash(slices.Concat(contents...)), err
}

func openConsole(ctx context.Context) (*pgconn.PgConn, error) {
	return pgconn.Connect(ctx, fmt.Sprintf("host=%s port=%d user=pgbouncer dbname=pgbouncer", socketFolder, Port))
}

func (s *supervisor) tend() {
	s.lock.Lock()
	defer s.lock.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := s.agree(ctx); err != nil && s.loaded.Swap(nil) != nil {
		slog.Warn("PgBouncer does not answer", "error", err)
	}
}

// agree makes PgBouncer agree with the lease and the files.
func (s *supervisor) agree(ctx context.Context) (err error) {
	if s.console == nil || s.console.IsClosed() {
		if s.console, err = openConsole(ctx); err != nil {
			return err
		}
	}
	state, err := s.console.Exec(ctx, "SHOW STATE").ReadAll()
	if err != nil {
		return err
	}
	paused := slices.ContainsFunc(state[0].Rows, func(row [][]byte) bool { return string(row[0]) == "paused" && string(row[1]) == "yes" })
	if paused && !s.lease.holds(time.Now()) {
		s.lease.stopPausing()
		if err := s.console.Exec(ctx, "RESUME").Close(); err != nil {
			return err
		}
	}
	config, files, err := stage()
	if err == nil && files != s.files {
		err = s.console.Exec(ctx, "RELOAD").Close()
	}
	if err == nil {
		s.files = files
		s.loaded.Store(&config)
	}
	return err
}

// evict takes the user's name in hexadecimal. A client that stayed would work again once the name has its next password.
func (s *supervisor) evict(ctx context.Context, user string) {
	console, err := openConsole(ctx)
	if err != nil { // Then it has no clients.
		return
	}
	defer console.Close(ctx)
	clients, _ := console.Exec(ctx, "SHOW CLIENTS").ReadAll()
	for _, result := range clients {
		column := func(name string) int {
			return slices.IndexFunc(result.FieldDescriptions, func(field pgconn.FieldDescription) bool { return field.Name == name })
		}
		for _, row := range result.Rows {
			if hex.EncodeToString(row[column("user")]) == user {
				_ = console.Exec(ctx, "KILL_CLIENT "+string(row[column("id")])).Close() // It may have left.
			}
		}
	}
}
