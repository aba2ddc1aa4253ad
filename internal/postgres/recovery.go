package postgres

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/pgbouncer"
)

// recovery is a server that the agent runs on restored data. It implements backups.Restored.
type recovery struct {
	tool
	epoch string
	// first and last are the WAL files that there are to replay, and restored the newest so far.
	first, last, restored segment
	// enough says that the replay is to stop where the last begins.
	enough bool
	// archived is when the last of them was written.
	archived time.Time
	// committed is the time of the last commit that was replayed.
	committed string
	server    *exec.Cmd
}

// apart keeps the server from reaching anything, or acting for the cluster that it is a copy of: it has no address, no
// archiver, and no workers for subscriptions or extensions. It also makes its log one that can be read.
var apart = []string{
	"listen_addresses=", "ssl=off", "archive_mode=off", "hot_standby=off", "max_worker_processes=0", "max_logical_replication_workers=0",
	"autovacuum=off", "synchronous_standby_names=", "primary_conninfo=", "shared_buffers=128MB", "huge_pages=off", "recovery_init_sync_method=syncfs",
	"lc_messages=C", "log_destination=stderr", "log_line_prefix=", "log_min_messages=warning", "log_error_verbosity=terse", "log_timezone=UTC",
}

var (
	restoredFile        = regexp.MustCompile(`^LOG:  restored log file "(\w+)"`)
	lastCommit          = regexp.MustCompile(`^LOG:  last completed transaction was at log time (.*)`)
	errTargetNotReached = errors.New("recovery ended before configured recovery target was reached")
)

// replay starts the server, with a target that is a line of its configuration or empty, and returns once it has left recovery.
func (r *recovery) replay(ctx context.Context, target string) error {
	// Patroni leaves empty targets in a server that was a standby, and those clash with one on the command line.
	const configFile = socketFolder + "/recovery.conf"
	if err := os.WriteFile(configFile, []byte("include '"+dataFolder+"/postgresql.conf'\n"+target), 0o600); err != nil {
		return err
	}
	args := []string{"-D", dataFolder, "-c", "config_file=" + configFile, "-c", "recovery_target_action=promote"}
	for _, setting := range apart {
		args = append(args, "-c", setting)
	}
	r.server = exec.CommandContext(ctx, "postgres", args...)
	r.server.Env = r.Environ(r.epoch)
	if r.last > r.first+8 { // Fetching ahead costs more than it saves on a few files.
		r.server.Env = append(r.server.Env, "PGBACKREST_ARCHIVE_ASYNC=y")
	}
	log, err := r.server.StderrPipe()
	if err != nil {
		return err
	}
	if err := r.server.Start(); err != nil {
		return err
	}
	var trouble string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		line := lines.Text()
		if match := restoredFile.FindStringSubmatch(line); match != nil {
			number, _ := parseSegment(match[1])
			r.restored = max(r.restored, number)
			r.Tell("replaying the log: " + backups.Amount(int64(max(r.restored, r.first)-r.first)*segmentSize, int64(max(r.last, r.restored, r.first)-r.first)*segmentSize))
		}
		if match := lastCommit.FindStringSubmatch(line); match != nil {
			r.committed = match[1]
		}
		if cause, fatal := strings.CutPrefix(line, "FATAL:  "); fatal {
			trouble = cmp.Or(trouble, cause)
		}
		if line == "LOG:  database system is ready to accept connections" {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return nil
		}
	}
	if err = r.server.Wait(); trouble == errTargetNotReached.Error() {
		return errTargetNotReached
	}
	return fmt.Errorf("PostgreSQL cannot recover: %s (%w)", trouble, err)
}

func (r *recovery) stop() error {
	return cmp.Or(r.server.Process.Signal(syscall.SIGINT), r.server.Wait())
}

func (r *recovery) kill() {
	if r.server != nil && r.server.Process != nil {
		_ = r.server.Process.Signal(syscall.SIGQUIT) // It may have ended.
	}
}

// Disown leaves no password of the past that works, and no subscription that would take changes from the source's own.
func (r *recovery) Disown(ctx context.Context) error {
	return connected(ctx, localServer, "", func(session *pgx.Conn) error {
		_, err := session.Exec(ctx, `UPDATE pg_catalog.pg_authid SET rolpassword = NULL WHERE rolname IN ($1, $2, $3)
			OR pg_catalog.starts_with(pg_catalog.shobj_description(oid, 'pg_authid'), $4)`, r.Owner, superuser, pgbouncer.User, engine.MarkUser)
		for _, statement := range []string{
			`UPDATE pg_catalog.pg_subscription SET subenabled = false`, `ALTER SYSTEM RESET restore_command`, `ALTER SYSTEM RESET recovery_target_timeline`,
			`ALTER SYSTEM RESET ` + awaitedSlots,
		} {
			if err == nil && (!strings.HasSuffix(statement, awaitedSlots) || !strings.HasPrefix(session.PgConn().ParameterStatus("server_version"), "16")) {
				_, err = session.Exec(ctx, statement)
			}
		}
		return err
	})
}

// Check reads every table and index with amcheck, which also checks each page's checksum.
func (r *recovery) Check(ctx context.Context) error {
	checking, stop := context.WithCancel(ctx)
	defer stop()
	began := time.Now()
	go wait.UntilWithContext(checking, func(context.Context) {
		r.Tell("checking the data, for " + time.Since(began).Round(time.Second).String())
	}, 5*time.Second)
	amcheck := exec.CommandContext(ctx, "pg_amcheck", "--host="+socketFolder, "--username="+superuser, "--all", "--install-missing",
		"--jobs="+strconv.Itoa(min(runtime.GOMAXPROCS(0), 4)))
	amcheck.Env = append(amcheck.Environ(), "PGOPTIONS=-c statement_timeout=0 -c default_transaction_read_only=off")
	if output, err := amcheck.CombinedOutput(); err != nil {
		return fault.Final("amcheck: %.1000s (%w)", oneLine(string(output)), err)
	}
	if r.Query == "" {
		return nil
	}
	return connected(ctx, localServer, r.Database, func(session *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, time.Hour)
		defer cancel()
		results, err := session.PgConn().Exec(ctx, r.Query).ReadAll()
		if err != nil {
			return fault.Final("spec.backups.verify.query fails: %s", cause(err))
		}
		if last := len(results) - 1; last >= 0 && len(results[last].Rows) > 0 && len(results[last].Rows[0]) > 0 {
			if value := results[last].Rows[0][0]; value != nil && (results[last].FieldDescriptions[0].DataTypeOID != pgtype.BoolOID || string(value) == "t") {
				return nil
			}
		}
		return fault.Final("spec.backups.verify.query returns false, null or no row")
	})
}
