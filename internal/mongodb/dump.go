package mongodb

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/archives"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/supervisor"
)

// tool implements backups.Tool. A backup is mongodump's archive, with the oplog of the time that it took.
type tool struct {
	*archives.Store
	backups.Task
	tell func(string)
}

// Tool implements engine.Engine.
func (Engine) Tool(task backups.Task, tell func(string)) (backups.Tool, error) {
	keys, err := engine.MountedKeys(task.Place.Repository)
	if err != nil {
		return nil, err
	}
	store, err := archives.Open(task.Place, keys)
	return tool{store, task, tell}, err
}

// Take implements backups.Tool.
func (t tool) Take(ctx context.Context) error {
	files, err := supervisor.Read(engine.MemberKeyFile)
	if err != nil {
		return err
	}
	size, err := t.sizeOnDisk(ctx, string(files[engine.MemberKeyFile]))
	if err != nil {
		return err
	}
	const loginFile = "/tmp/login.yaml" // Not the command line, which others can read.
	login, err := json.Marshal(map[string]string{"password": string(files[engine.MemberKeyFile])})
	if err = cmp.Or(err, os.WriteFile(loginFile, login, 0o600)); err != nil {
		return err
	}
	entry := backups.Entry{Period: t.Target.Serving, Type: v1alpha1.Full, ID: t.ID, Format: t.Format, DatabaseBytes: size}
	return t.Write(ctx, entry, func(done int64) { t.tell(backups.Size(done) + " done") }, func(archive io.Writer) error {
		dump := exec.CommandContext(ctx, "mongodump", "--host="+hostPort(t.Host), "--ssl", "--sslCAFile="+engine.ServerAuthorityFile, "--config="+loginFile,
			"--username="+system("").Username, "--authenticationDatabase=local", "--authenticationMechanism=SCRAM-SHA-256", "--oplog", "--archive")
		dump.Stdout = archive
		return finish(dump)
	})
}

// sizeOnDisk is what a restore needs room for. The archive is larger, since the server compresses.
func (t tool) sizeOnDisk(ctx context.Context, key string) (int64, error) {
	roots, err := cert.NewPool(engine.ServerAuthorityFile)
	if err != nil {
		return 0, err
	}
	m, err := connect(hostPort(t.Host), &tls.Config{RootCAs: roots}, system(key), nil)
	if err != nil {
		return 0, err
	}
	defer m.close()
	databases, err := m.ListDatabases(ctx, doc("name", doc("$ne", "local")))
	return databases.TotalSize, err
}

var failed = regexp.MustCompile(`(?m)(?:Failed|error [\w ]+): .*`)

// finish runs a tool, and keeps the part of its log that says why it failed.
func finish(program *exec.Cmd) error {
	var log bytes.Buffer
	program.Stderr = &log
	if err := program.Run(); err != nil {
		return fmt.Errorf("%s: %.1000s (%w)", program.Args[0], failed.Find(log.Bytes()), err)
	}
	return nil
}

// Restore implements backups.Tool. The server that it fills is no member of a set, and listens only on its pod's loopback.
func (t tool) Restore(ctx context.Context, candidates backups.Listing, _ bool, ready func(backups.Restored) error) (string, error) {
	entry := candidates[0]
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := cmp.Or(os.RemoveAll(dataFolder), os.MkdirAll(dataFolder, 0o700)); err != nil {
		return "", err
	}
	server := exec.CommandContext(ctx, "mongod", "--dbpath="+dataFolder, "--bind_ip=127.0.0.1", "--nounixsocket", "--wiredTigerCacheSizeGB=0.5", "--setParameter=ttlMonitorEnabled=false")
	m, err := connect(hostPort("127.0.0.1"), nil, nil, nil)
	if err = cmp.Or(err, server.Start()); err != nil {
		return "", err
	}
	defer func() { _ = server.Process.Kill() }() // It may have ended.
	defer m.close()
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) { return m.run(ctx, "ping", 1) == nil, nil })
	if err != nil {
		return "", fmt.Errorf("mongod did not start: %w", err)
	}
	// Building an index, or checking one, takes long and reads nothing of the archive.
	var read atomic.Int64
	began := time.Now()
	go wait.UntilWithContext(ctx, func(context.Context) {
		t.tell(backups.Size(read.Load()) + " read, in " + time.Since(began).Round(time.Second).String())
	}, 2*time.Second)
	err = t.Read(ctx, entry, read.Store, func(archive io.Reader) error {
		restore := exec.CommandContext(ctx, "mongorestore", "--host="+hostPort("127.0.0.1"), "--archive", "--oplogReplay", "--stopOnError", "--bypassDocumentValidation")
		restore.Stdin = archive
		return finish(restore)
	})
	if err != nil {
		return "", err
	}
	if err := ready(restored{m}); err != nil {
		return "", err
	}
	return fmt.Sprintf("restored backup %s of epoch %s, which ended at %s", entry.Label, entry.Epoch, entry.Ended.UTC().Format(time.RFC3339)),
		cmp.Or(server.Process.Signal(syscall.SIGTERM), server.Wait())
}

// restored implements backups.Restored.
type restored struct{ member }

// Disown leaves no password of the past that works, and no lock.
func (r restored) Disown(ctx context.Context) error {
	return cmp.Or(r.dropUsers(ctx, marked, nil), r.dropUsers(ctx, doc("user", app), nil), r.Database(ledger).Collection("locks").Drop(ctx))
}

// Check validates every collection with its indexes.
func (r restored) Check(ctx context.Context) error {
	databases, err := r.ListDatabaseNames(ctx, doc("name", doc("$ne", "local")))
	for _, database := range databases {
		collections, err := r.Database(database).ListCollectionNames(ctx, doc("type", "collection"))
		if err != nil {
			return err
		}
		for _, collection := range collections {
			var result struct {
				Valid  bool
				Errors []string
			}
			if err := r.Database(database).RunCommand(ctx, doc("validate", collection, "full", true)).Decode(&result); err != nil {
				return err
			}
			if !result.Valid {
				return fault.Final("collection %s.%s is damaged: %.1000s", database, collection, strings.Join(result.Errors, "; "))
			}
		}
	}
	return err
}
