package pgbouncer

import (
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/supervisor"
)

// pooler is PgBouncer's parent, so the two end together. It reloads what has changed, and ends every pause that has no lease.
type pooler struct {
	supervisor.State
	lock    sync.Mutex
	console *pgconn.PgConn
	// config is a hash of the configuration that PgBouncer has read, and files one of all that it has.
	config, files string
	lease         lease
}

// Supervise runs PgBouncer until ctx ends, and then lets the running transactions finish.
func Supervise(ctx context.Context, _ []string) error {
	s := &pooler{}
	if _, err := stage(); err != nil {
		return err
	}
	s.Serve(s.answer)
	stopping, stop := context.WithCancel(context.Background())
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) }) // Until then, the Service may still send new clients here.
	return supervisor.Run(stopping, exec.Command("pgbouncer", configFile), syscall.SIGINT, func(*os.Process) { s.tend() })
}

var (
	mountedConfig   = path.Join(configFolder, configKey)
	mountedPassword = path.Join(loginFolder, engine.KeyPassword)
)

// stage copies the mounted files to where PgBouncer reads them.
func stage() (supervisor.Files, error) {
	files, err := supervisor.Read(mountedConfig, mountedPassword, engine.ServerCertFile, engine.AuthorityFile, engine.ServerAuthorityFile)
	if err != nil {
		return nil, err
	}
	return files, supervisor.Files{
		configFile: files[mountedConfig], usersFile: []byte(pgx.Identifier{User}.Sanitize() + " " + pgx.Identifier{string(files[mountedPassword])}.Sanitize() + "\n"),
	}.Write()
}

func openConsole(ctx context.Context) (*pgconn.PgConn, error) {
	return pgconn.Connect(ctx, fmt.Sprintf("host=%s port=%d user=pgbouncer dbname=pgbouncer", socketFolder, Port))
}

func (s *pooler) tend() {
	s.lock.Lock()
	defer s.lock.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	s.Report(s.agree(ctx))
}

// agree makes PgBouncer agree with the lease and the files.
func (s *pooler) agree(ctx context.Context) (err error) {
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
	files, err := stage()
	if err == nil && files.Hash() != s.files {
		err = s.console.Exec(ctx, "RELOAD").Close()
	}
	if err == nil {
		s.files, s.config = files.Hash(), names.Hash(files[mountedConfig])
		s.Loaded(files)
	}
	return err
}

// evict takes the user's name in hexadecimal. A client that stayed would work again once the name has its next password.
func (s *pooler) evict(ctx context.Context, user string) {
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
