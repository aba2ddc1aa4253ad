package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// localServer is the connection string of the server that the agent runs.
const localServer = "host=" + socketFolder + " user=" + superuser + " dbname=postgres"

// connected runs work in a database, or with none in that of the connection string.
func connected(ctx context.Context, server, database string, work func(*pgx.Conn) error) error {
	config, err := pgx.ParseConfig(server)
	if err != nil {
		return err
	}
	config.Database = cmp.Or(database, config.Database)
	if maps.Copy(config.RuntimeParams, immune()); server == localServer { // A drill's query is the user's own.
		delete(config.RuntimeParams, "search_path")
	}
	session, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer session.Close(ctx)
	return work(session)
}

// settings is the configuration of a server that nothing can reach, with the limits that the primary's data needs.
// It preloads the given libraries, or with "-" the primary's.
func (c conversion) settings(ctx context.Context, preload string) (text string, err error) {
	err = connected(ctx, c.primary(), "", func(session *pgx.Conn) error {
		return session.QueryRow(ctx, `SELECT string_agg(format('%s = %L', name, CASE WHEN name ~ 'preload' AND $1 <> '-' THEN $1 ELSE setting END), E'\n')
			FROM pg_settings WHERE name IN ('max_connections', 'max_worker_processes', 'max_wal_senders', 'max_replication_slots', 'max_prepared_transactions',
				'max_locks_per_transaction', 'track_commit_timestamp', 'wal_level', 'shared_preload_libraries', 'max_wal_size')`, preload).Scan(&text)
	})
	return text + "\nlisten_addresses = ''\nunix_socket_directories = '" + socketFolder + "'\nshared_buffers = 64MB\njit = off\n" +
		"dynamic_shared_memory_type = sysv\nmax_logical_replication_workers = 0\nrecovery_init_sync_method = syncfs\n", err
}

var copied = regexp.MustCompile(`^(\d+)/(\d+) kB`)

// copy takes the primary's files, without the configuration that would make the copy act for the cluster.
func (c conversion) copy(ctx context.Context, flags ...string) error {
	err := c.new.run(ctx, func(line string) {
		if match := copied.FindStringSubmatch(line); match != nil {
			done, _ := strconv.ParseInt(match[1], 10, 64) // They have matched.
			all, _ := strconv.ParseInt(match[2], 10, 64)
			c.tell("copying the primary's data: " + backups.Amount(done<<10, all<<10))
		}
	}, "pg_basebackup", append(flags, "--dbname="+c.primary(), "--pgdata="+oldFolder, "--checkpoint=fast", "--no-manifest", "--progress")...)
	if err != nil {
		return err
	}
	settings, err := c.settings(ctx, "-")
	return cmp.Or(err, os.WriteFile(oldFolder+"/postgresql.conf", []byte(settings), 0o600), os.WriteFile(oldFolder+autoConfig, nil, 0o600),
		os.WriteFile(oldFolder+"/pg_hba.conf", []byte("local all "+superuser+" peer\n"), 0o600))
}

const standbySignal = oldFolder + "/standby.signal"

// follow makes a copy that has every write of the primary, and returns once both have shut down.
func (c conversion) follow(ctx context.Context) error {
	err := connected(ctx, c.primary(), "", func(primary *pgx.Conn) error {
		if err := cmp.Or(c.copy(ctx, "--sync-method=syncfs"), os.WriteFile(standbySignal, nil, 0o600),
			os.WriteFile(oldFolder+autoConfig, []byte("primary_conninfo = '"+c.primary()+"'\nwal_receiver_create_temp_slot = on\n"), 0o600)); err != nil {
			return err
		}
		// The copy has slots of its own while it is made and once it streams. This one is only for in between: it does not advance,
		// and a server ends the session of a slot that falls too far behind. All go with their sessions.
		if _, err := primary.Exec(ctx, `SELECT pg_create_physical_replication_slot('holdfast_upgrade_' || pg_backend_pid(), true, true)`); err != nil {
			return err
		}
		c.tell("the copy is starting")
		if err := c.old.start(ctx, oldFolder, "-c wal_retrieve_retry_interval=200ms"); err != nil {
			return fmt.Errorf("the copy does not start: %w", err)
		}
		return connected(ctx, localServer, "", func(standby *pgx.Conn) error { return c.catchUp(ctx, primary, standby) })
	})
	if err != nil {
		return err
	}
	err = connected(ctx, localServer, "", func(standby *pgx.Conn) error { return c.awaitShutdown(ctx, standby) })
	if err = cmp.Or(err, c.old.stop(ctx, oldFolder), os.Remove(standbySignal)); err != nil {
		return fault.Final("the copy did not get the primary's last write: %w", err)
	}
	return nil
}

// catchUp leaves little for either server to flush while writes are paused.
func (c conversion) catchUp(ctx context.Context, primary, standby *pgx.Conn) error {
	closeUp := func() error {
		return wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			var (
				end       string
				lag       int64
				streaming bool
			)
			if err := primary.QueryRow(ctx, `SELECT pg_current_wal_flush_lsn()::text`).Scan(&end); err != nil {
				return false, err
			}
			err := standby.QueryRow(ctx, `SELECT ($1::text::pg_lsn - pg_last_wal_replay_lsn())::bigint, EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming')`,
				end).Scan(&lag, &streaming)
			if streaming && err == nil {
				_, err = primary.Exec(ctx, `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE active_pid = pg_backend_pid()`)
			}
			if lag > maxLag {
				c.tell("the copy is " + backups.Size(lag) + " behind the primary")
			}
			return streaming && lag <= maxLag, err
		})
	}
	checkpoint := func(session *pgx.Conn) error {
		_, err := session.Exec(ctx, `CHECKPOINT`)
		return err
	}
	return cmp.Or(closeUp(), checkpoint(primary), closeUp(), checkpoint(standby), c.consumers(ctx, primary))
}

// How long the copy waits once the primary has gone: for its last record, and for a cue that the kubelet is slow to pass on.
const (
	lostAfter = 5 * time.Second
	cueWait   = 2 * time.Minute
)

// awaitShutdown returns once the last record that the copy has replayed is the checkpoint of a shutdown that came after the cue.
// A server sends that one to its standbys before it ends. No other checkpoint is its own redo point.
func (c conversion) awaitShutdown(ctx context.Context, standby *pgx.Conn) error {
	heard, replayed := time.Now(), ""
	return wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		var busy, down bool
		err := standby.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming') OR at <> $1, at
			FROM (SELECT pg_last_wal_replay_lsn()::text at) replayed`, replayed).Scan(&busy, &replayed)
		cue, _ := os.ReadFile(backups.CueFile) // It may be in the middle of a change.
		through, cued := parseSegment(string(cue))
		switch {
		case err != nil:
		case busy:
			heard = time.Now()
			c.tell(backups.Following)
		case !cued:
			if c.tell(backups.Uncued); time.Since(heard) > cueWait {
				err = errors.New("the primary has gone before its time")
			}
		default:
			if _, err = standby.Exec(ctx, `CHECKPOINT`); err == nil {
				err = standby.QueryRow(ctx, `SELECT checkpoint_lsn = redo_lsn AND checkpoint_lsn - '0/0' > $1::bigint AND pg_last_wal_replay_lsn() - checkpoint_lsn < 256
					FROM pg_control_checkpoint()`, int64(through+1)*segmentSize).Scan(&down)
			}
			if err == nil && !down && time.Since(heard) > lostAfter {
				err = errors.New("the primary has gone at " + replayed + ", and not by a clean shutdown")
			}
		}
		return down, err
	})
}
