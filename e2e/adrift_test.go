//go:build cluster

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/internal/names"
)

// behindPatroni runs a script in an instance, whose Patroni is frozen meanwhile.
func (s *scene) behindPatroni(instance, script string) {
	s.kubectl("exec", names.Pod(instance), "--", "sh", "-ec", `export PGDATA=/data/postgres
		patroni=$(grep -lx patroni /proc/[0-9]*/comm | cut -d/ -f3)
		kill -STOP $patroni
		`+script+`
		kill -CONT $patroni`)
}

// setAdrift leaves a standby as a rewind does whose primary has gone just after it: short of WAL, and following nobody.
func (s *scene) setAdrift(standby string) {
	s.asSuperuser(`CHECKPOINT`, `SELECT pg_switch_wal()`)
	s.execute(`CREATE TABLE IF NOT EXISTS later (n int); INSERT INTO later VALUES (1)`)
	file, end := s.asSuperuser(`SELECT pg_walfile_name(pg_current_wal_lsn())`), s.asSuperuser(`SELECT pg_current_wal_lsn()`)
	s.eventually("the standby has replayed that", func(t assert.TestingT) {
		replayed, _ := s.psql(standby, `SELECT pg_last_wal_replay_lsn() >= '`+end+`'`)
		assert.Equal(t, "t", replayed)
	})
	s.behindPatroni(standby, `pg_ctl stop
		rm $PGDATA/pg_wal/`+file+`
		pg_ctl start -W -o "-c primary_conninfo=" >/proc/1/fd/1 2>&1
		sleep 1`)
}

func TestAStandbyThatCannotBeRewoundIsCopiedAfresh(t *testing.T) {
	extended(t)
	s := parallelScene(t, 2)
	s.succeeds(s.apply())
	standby, ledger := s.standbys()[0], s.fillLedger()

	// A rewind that is cut short has removed the WAL of the timeline that it was to undo.
	s.behindPatroni(standby, `pg_ctl promote; pg_ctl stop; rm $PGDATA/pg_wal/00000002????????????????`)
	s.execute(`CREATE TABLE later ()`)
	s.eventually("the standby follows again", func(t assert.TestingT) {
		rows, _ := s.psql(standby, `SELECT count(*) FROM ledger WHERE pg_is_in_recovery() AND to_regclass('later') IS NOT NULL`)
		assert.Equal(t, "20000", rows)
	})
	s.calm()
	assert.Equal(t, ledger, s.checksum())
}

func TestAStandbyThatCannotFinishItsStartIsRestarted(t *testing.T) {
	extended(t)
	s := parallelScene(t, 2)
	s.succeeds(s.apply())
	standby := s.standbys()[0]
	claims := s.claims()

	s.setAdrift(standby)
	s.repaired("pod " + names.Pod(standby) + " needs the primary to finish its start")
	s.calm()

	s.cli(0, "", "pause", "db") // So that an operation meets it before a repair does.
	s.setAdrift(standby)
	adrift := s.pods()[standby]
	s.kubectl("patch", "dbc", "db", "--type=merge", "-p", `{"spec": {"parameters": {"work_mem": "8MB"}}}`)
	s.cli(0, "", "resume", "db")
	s.succeeds(s.resource().Request())
	assert.NotEqual(t, adrift, s.pods()[standby])
	assert.Equal(t, claims, s.claims())
}
