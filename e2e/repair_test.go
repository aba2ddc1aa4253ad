//go:build cluster

package e2e

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/health"
	"github.com/holdfast-db/holdfast/internal/names"
)

// repaired waits until a repair has succeeded that had a matching cause, or found one, and nothing is left to do.
func (s *scene) repaired(cause string) {
	s.Helper()
	s.eventually("a repair succeeds", func(t assert.TestingT) {
		var past []string
		for _, outcome := range s.resource().Status.History {
			past = append(past, fmt.Sprintf("%s %s: %s; %s", outcome.Type, outcome.Result, outcome.Cause, outcome.Message))
		}
		assert.Regexp(t, "(?m)^Repair Succeeded: (.*; (found that )?)?"+cause, strings.Join(past, "\n"))
		drift, err := health.Drift(s.ctx, s.kube, s.resource(), s.live())
		assert.NoError(t, err)
		assert.Empty(t, drift)
	})
	s.calm()
}

func TestWhatIsDeletedOrEditedIsPutBackWithNoRestart(t *testing.T) {
	s := parallelScene(t, 2)
	s.succeeds(s.apply())
	pods, started, secret, primary := s.pods(), s.started(), s.secret(s.AppSecret()), s.live().Primary()
	for _, c := range [][2]string{
		{"Service db-rw is missing", "delete service db-rw"},
		{"Service db-rw was edited", `patch service db-rw --type=json -p [{"op":"replace","path":"/spec/ports/0/port","value":5433}]`},
		{"Service db-ro was edited", `patch service db-ro -p {"spec":{"selector":{"app":"other"}}}`},
		{"ConfigMap db-1 is missing", "delete configmap db-1"},
		{"ConfigMap db-2 was edited", `patch configmap db-2 --type=json -p [{"op":"remove","path":"/data"}]`},
		{"StatefulSet " + primary + " is missing", "delete statefulset " + primary},
		{"StatefulSet db-2 was edited", "set image statefulset/db-2 database=other"},
		{"PodDisruptionBudget db-instances is missing", "delete poddisruptionbudget db-instances"},
		{"Secret db-app is missing", "delete secret db-app"},
		{"Secret db-tls is missing", "delete secret db-tls"},
		{"Secret db-ca is missing", "delete secret db-ca"},
		{"ConfigMap db-record is missing", "delete configmap db-record"},
	} {
		s.kubectlIn("", strings.Fields(c[1])...)
		s.repaired(c[0])
	}
	assert.Equal(t, secret, s.secret(s.AppSecret()), "clients keep their password and their authority")
	assert.Equal(t, pods, s.pods())
	assert.Equal(t, started, s.started())
	assert.True(t, metav1.IsControlledBy(s.live().Pod(primary), s.live().Set(primary)))
	s.announced("Normal RepairStarted: .*since Service db-rw is missing")

	// The Secret is the truth, whichever side was changed.
	s.asSuperuser(`ALTER ROLE app PASSWORD 'forgotten'`)
	s.repaired("the password in Secret db-app is not the server's")
	assert.Equal(t, "app", s.query(`SELECT current_user::text`))
	s.kubectlIn("", "patch", "secret", "db-app", "-p", `{"stringData": {"password": "n3w p@ss/'word"}}`)
	s.repaired("Secret db-app was edited")
	password, _ := must(url.Parse(string(s.secret(s.AppSecret())[engine.KeyURI])))(s).User.Password()
	assert.Equal(t, "n3w p@ss/'word", password)
	assert.Equal(t, "app", s.query(`SELECT current_user::text`))

	// A pause holds repairs, changes and deletes, and the status stays true meanwhile.
	s.cli(0, "", "pause", "db")
	s.kubectlIn("", "delete", "service", "db-rw")
	s.spec.Parameters = map[string]v1alpha1.Scalar{"work_mem": "9MB"}
	change := s.apply()
	s.shows(v1alpha1.ConditionPaused, "True Paused: The Upgrade waits")
	s.shows(v1alpha1.ConditionReady, "False LoginFails")
	assert.Contains(t, s.cli(2, "", "delete", "db"), "holdfast resume db")
	assert.Nil(t, s.resource().Status.Operation)
	assert.NotContains(t, s.kubectlIn("", "get", "services"), "db-rw")
	s.cli(0, "", "resume", "db")
	s.succeeds(change)
	assert.Equal(t, "9MB", s.query("SHOW work_mem"))
}

func TestAStandbyThatCannotCatchUpOrLostItsVolumeIsRebuilt(t *testing.T) {
	s := parallelScene(t, 2)
	s.spec.Parameters = map[string]v1alpha1.Scalar{"max_slot_wal_keep_size": "64MB", "wal_keep_size": "32MB"}
	s.succeeds(s.apply())
	writer, started, standby := s.write(), s.started(), s.standbys()[0]
	volume := s.live().Volume(standby)

	s.cli(0, "", "fence", "db", standby)
	s.shows(v1alpha1.ConditionReady, "False NoStandby: The primary commits alone: instance "+standby+" is fenced")
	for range 12 {
		s.asSuperuser(`SELECT pg_logical_emit_message(true, '', '')`, `SELECT pg_switch_wal()`, `CHECKPOINT`)
	}
	assert.Equal(t, "lost t", s.asSuperuser(`SELECT concat_ws(' ', wal_status, (SELECT sum(size) < 10 * 2^24 FROM pg_ls_waldir()))
		FROM pg_replication_slots WHERE slot_name = '`+strings.ReplaceAll(names.Pod(standby), "-", "_")+`'`), "the slot fills the disk")
	s.kubectlIn("", "annotate", "dbc", "db", v1alpha1.AnnotationFenced+"-")
	s.repaired("the log that " + standby + " needs is gone")
	assert.NotEqual(t, volume.UID, s.live().Volume(standby).UID)
	assert.Equal(t, "reserved", s.asSuperuser(`SELECT wal_status FROM pg_replication_slots WHERE active`))

	volume = s.live().Volume(standby)
	s.kubectlIn("", "delete", "pv", volume.Spec.VolumeName, "--wait=false")
	s.kubectlIn("", "patch", "pv", volume.Spec.VolumeName, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	s.kubectlIn("", "delete", "pod", names.Pod(standby))
	s.repaired("the storage of volume " + volume.Name + " is gone")
	assert.NotEqual(t, volume.UID, s.live().Volume(standby).UID)
	assert.Equal(t, started, s.started())
	s.keeps(writer)
}

func TestEmergencyControlsInterruptAStuckChangeAndSpareTheOnlyCopy(t *testing.T) {
	extended(t)
	s := parallelScene(t, 2)
	s.succeeds(s.apply())
	primary, standby := s.live().Primary(), s.standbys()[0]
	assert.Contains(t, s.cli(2, "", "fence", "db", "db-7"), `no instance "db-7" (available: db-1, db-2)`)
	assert.Contains(t, s.cli(2, "no\n", "rebuild", "db", standby), "nothing was changed")
	assert.Contains(t, s.cli(2, "", "rebuild", "db", primary, "--yes"), "that is the primary")
	assert.Contains(t, s.cli(2, "", "failover", "db", standby, "--yes"), "is a working primary")

	s.overlay(`{"spec": {"nodeSelector": {"nowhere": "true"}}}`)
	stuck := s.apply()
	s.waitsFor("cannot be scheduled")
	s.cli(0, "", "fence", "db", standby)
	assert.True(t, s.resource().Awaits(stuck), "the change is only interrupted")
	s.spec.PodTemplate = nil
	change := s.apply()
	s.shows(v1alpha1.ConditionPaused, "True Fenced: The Upgrade waits")
	s.execute(`CREATE TABLE only_on_the_primary ()`)
	s.kubectlIn("", "annotate", "dbc", "db", v1alpha1.AnnotationFenced+"-")
	s.succeeds(change)

	// The standby misses a write, so Patroni does not promote it, and the fenced primary has the only copy of that.
	s.cli(0, "", "fence", "db", standby)
	s.execute(`CREATE TABLE lost ()`)
	s.cli(0, "", "pause", "db")
	s.cli(0, "", "fence", "db", primary)
	s.shows(v1alpha1.ConditionReady, "False NoPrimary: There is no primary: .*instance "+primary+" is fenced")
	s.announced("Warning AvailableNoPrimary")
	s.cli(0, "", "unfence", "db", standby)
	volume := s.live().Volume(primary)
	assert.Contains(t, s.cli(2, "", "rebuild", "db", primary, "--yes"), "may have the only copy")
	assert.Equal(t, volume.UID, s.live().Volume(primary).UID)

	s.cli(0, "db\n", "failover", "db", standby)
	assert.Equal(t, "only_on_the_primary", s.query(`SELECT string_agg(tablename, ' ') FROM pg_tables WHERE schemaname = 'public'`))
	s.cli(0, "", "rebuild", "db", primary, "--yes")
	assert.NotEqual(t, volume.UID, s.live().Volume(primary).UID)
	s.cli(0, "", "resume", "db")
	s.calm()
	assert.Empty(t, s.resource().Fenced())
}

func TestALogicalConsumerMissesNothingThroughASwitchoverAndAFailover(t *testing.T) {
	s := parallelScene(t, 3)
	s.spec.Parameters, s.spec.Postgres.SuperuserLogin = map[string]v1alpha1.Scalar{"wal_level": "logical"}, true
	consumer := newScene(t, 1)
	provision := consumer.apply()
	s.succeeds(s.apply())
	consumer.succeeds(provision)
	writer := s.write()
	s.asSuperuser(`CREATE PUBLICATION everything FOR ALL TABLES`, `SELECT pg_create_logical_replication_slot('unused', 'pgoutput')`)
	consumer.execute(`CREATE TABLE written (n bigint PRIMARY KEY)`)
	consumer.asSuperuser(fmt.Sprintf(`CREATE SUBSCRIPTION feed CONNECTION '%s' PUBLICATION everything WITH (failover)`, s.secret(s.SuperuserSecret())[engine.KeyURI]))
	copied := func() {
		s.eventually("each standby has a copy of the slot", func(t assert.TestingT) {
			_, _ = s.psql(s.live().Primary(), `SELECT pg_log_standby_snapshot()`) // Otherwise every 15 s.
			for _, standby := range s.standbys() {
				answer, _ := s.psql(standby, `SELECT synced AND NOT temporary FROM pg_replication_slots WHERE slot_name = 'feed'`)
				assert.Equal(t, "t", answer, standby)
			}
		})
	}
	copied()
	assert.Equal(t, "unused", s.asSuperuser(`SELECT slot_name FROM pg_replication_slots WHERE slot_name = 'unused'`), "Patroni dropped it")
	s.cli(0, "", "switchover", "db")
	copied()

	// The primary crashes and stays away, so the consumer must not wait for it.
	primary := s.live().Primary()
	s.local("signal", s.Namespace, names.Pod(primary), names.DatabaseContainer, "STOP")
	s.kubectlIn("", "annotate", "dbc", "db", v1alpha1.AnnotationFenced+"="+primary)
	s.eventually("its pod is being deleted", func(t assert.TestingT) { assert.NotNil(t, s.live().Pod(primary).DeletionTimestamp) })
	s.local("kill", s.Namespace, names.Pod(primary), names.DatabaseContainer)
	require.NoError(t, writer.More(s.ctx, 50))
	rows := writer.Stop()
	const content = `SELECT count(*) || ' ' || sum(n) FROM written`
	s.eventually("the consumer has every row", func(t assert.TestingT) { assert.Equal(t, s.query(content), consumer.query(content)) })
	assert.Zero(t, must(rows.Lost(s.ctx, consumer.table()))(s))
}
