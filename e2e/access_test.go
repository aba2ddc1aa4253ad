//go:build cluster

package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

// part runs one stretch of a test that shares its cluster with the others.
func (s *scene) part(name string, run func(*scene)) {
	s.Run(name, func(t *testing.T) { run(s.in(t)) })
}

func TestDatabasesAndUsers(t *testing.T) {
	s := parallelScene(t, 1)
	billing := s.database("billing")
	reporter := s.user("reporter", v1alpha1.Read, billing)
	manifests := strings.Split(strings.ReplaceAll(s.example("access.yaml", "none"), "cluster: orders", "cluster: db"), "---")
	s.kubectlIn(manifests[0], "apply", "-f", "-")
	id := v1alpha1.AccessWorkflowID(s.says(reporter, "Waiting: .*cluster db does not exist"))
	early := s.database("early")
	s.save(s.user("first", v1alpha1.Write, early), early)
	s.succeeds(s.apply())
	s.login("first").may(`SELECT`) // The cluster is not Ready before them.

	s.part("a user waits quietly, and follows its database at once", func(s *scene) {
		s.says(reporter, "Waiting: .*Database billing does not exist")
		connection := s.temporal()
		s.eventually("the workflow rests", func(t assert.TestingT) {
			events := s.history(connection, id, "").GetEvents()
			assert.Equal(t, enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED, events[len(events)-1].GetEventType())
			assert.Empty(t, must(connection.DescribeWorkflow(s.ctx, id, ""))(s).RawResponse.GetPendingActivities())
		})
		before, version := s.history(connection, id, "").GetEvents(), s.says(reporter, "Waiting").GetResourceVersion()
		assert.Never(s, func() bool { return len(s.history(connection, id, "").GetEvents()) > len(before) }, 17*time.Second, time.Second, "past a resync")
		assert.Equal(s, version, s.says(reporter, "Waiting").GetResourceVersion())
		for _, event := range before {
			assert.NotRegexp(s, "Timer|Failed", event.GetEventType().String())
			assert.LessOrEqual(s, event.GetActivityTaskStartedEventAttributes().GetAttempt(), int32(1))
		}
		assert.Contains(s, s.cli(0, manifests[1], "apply", "-f", "-"), `Database "billing" exists`)
		s.says(reporter, "Ready")
		s.login("reporter").may(`SELECT similarity('a', 'b'), 'invoices'::regnamespace`)
		assert.Regexp(s, `reporter +db +reporter +billing:read +reporter-login +Ready`, s.cli(0, "", "user"))
		assert.Regexp(s, `billing +db +billing +billing_owner +Ready`, s.cli(0, "", "database", "list"))
	})
	s.part("a typo is rejected", func(s *scene) {
		for wrong, message := range map[string]string{"access: admin": "must be read, write or owner", "acess: read": `unknown field "spec.grants[0].acess"`} {
			bad := strings.NewReplacer("access: read", wrong, "name: reporter", "name: typo").Replace(manifests[0])
			_, refusal := rig.Kubectl(s.ctx, s.Namespace, bad, "apply", "-f", "-")
			assert.ErrorContains(s, refusal, message)
			assert.Contains(s, s.cli(2, bad, "apply", "-f", "-"), "spec.grants[0].ac")
		}
	})
	s.part("rights", func(s *scene) { s.rights(v1alpha1.Server{Cluster: s.Name}, "own") })
	s.part("rotation", func(s *scene) { s.rotation(early) })
	s.part("secrets", func(s *scene) { s.secrets(early) })
	s.part("adoption", (*scene).adoption)
	s.part("an existing server whose admin is no superuser", func(s *scene) {
		s.asSuperuser(`CREATE ROLE master LOGIN CREATEDB CREATEROLE PASSWORD 'p@ss w'`, `ALTER ROLE master SET log_statement = 'all'`)
		uri := "postgres://master:p%40ss%20w@" + s.Host(s.ReadWrite()) + "/postgres\n"
		admin := s.putSecret("admin", map[string]string{"uri": strings.Replace(uri, "p%40", "", 1), "ca.crt": string(s.secret(s.AppSecret())["ca.crt"])})
		probe := s.database("probe")
		probe.Spec.Server = v1alpha1.Server{AdminSecret: "admin"}
		s.save(probe)
		s.says(probe, "Unreachable: .*password authentication failed")
		s.putSecret("admin", map[string]string{"uri": uri, "ca.crt": admin.StringData["ca.crt"]})
		s.rights(probe.Spec.Server, "far")
		last := s.user("last", v1alpha1.Owner, probe)
		s.grant(last)
		s.cli(0, "", "rotate", "last")
		password := string(s.login("last").data[engine.KeyPassword])
		log := string(must(s.kube.Logs(s.ctx, s.live().Pod(s.Instance(1)), names.DatabaseContainer, 100000))(s))
		assert.Contains(s, log, `ALTER ROLE "last_alt"`)
		assert.NotContains(s, log, password)
		s.remove(admin, last, probe) // In the worst order.
		assert.Equal(s, "0", s.asSuperuser(`SELECT count(*) FROM pg_roles WHERE rolname LIKE 'last%'`))
	})
	s.part("a user that was deleted while its cluster was away stays out", func(s *scene) {
		stays, goes := s.login("reporter"), s.login("first")
		s.succeeds(s.delete(retain))
		s.says(reporter, "Waiting: .*cluster db does not exist")
		s.remove(s.user("first", v1alpha1.Write, early))
		s.succeeds(s.apply())
		stays.may(`SELECT`)
		goes.isTurnedAway()
	})
}

// rights has the same story on any server, with the worst names that PostgreSQL allows.
func (s *scene) rights(server v1alpha1.Server, prefix string) {
	shop := s.database(prefix + "-shop")
	shop.Spec = v1alpha1.DatabaseSpec{Server: server, Name: prefix + ` "Shöp"; a/b?c=d+%25'\$$ ` + strings.Repeat("é", 16), Schemas: []string{`a "b`}, Extensions: []string{"citext"}}
	user := func(name string, level v1alpha1.Level) *v1alpha1.DatabaseUser {
		user := s.user(prefix+"-"+name, level, shop)
		user.Spec.Name = prefix + ` "` + name + `":@/&+'é\`
		return user
	}
	reading, writing, owning, building := user("reader", "Read"), user("writer", v1alpha1.Write), user("owner", v1alpha1.Owner), user("builder", v1alpha1.Owner)
	building.Spec.Options, building.Spec.ConnectionLimit = []v1alpha1.RoleOption{"createdb"}, new(int32(7))
	s.grant(reading, writing, owning, building, shop)
	reader, writer, owner, builder := s.login(reading.Name), s.login(writing.Name), s.login(owning.Name), s.login(building.Name)
	reader.isKnownToEveryDriver("")

	owner.may(`CREATE TABLE "a ""b".t (id serial, v citext)`, `CREATE FUNCTION f() RETURNS int RETURN 1`, `REVOKE ALL ON FUNCTION f FROM PUBLIC`)
	builder.may(`CREATE SCHEMA later`, `CREATE TABLE later.t (id serial)`, `ALTER TABLE "a ""b".t ADD x int`, `CREATE DATABASE `+prefix+`_scratch`,
		`SELECT 1 / (rolconnlimit = 7)::int FROM pg_roles WHERE rolname = session_user`)
	for _, table := range []string{`"a ""b".t`, `later.t`} {
		writer.may(`INSERT INTO `+table+` DEFAULT VALUES`, `UPDATE `+table+` SET id = id`, `SELECT f()`)
		writer.mayNot(`DROP TABLE `+table, `CREATE TABLE `+table+`2 ()`)
		reader.may(`SELECT 1 / count(*) FROM `+table, `SELECT last_value FROM `+table+`_id_seq`, `SELECT f()`)
		reader.mayNot(`INSERT INTO `+table+` VALUES (9)`, `DELETE FROM `+table, `SELECT nextval('`+table+`_id_seq')`, `CREATE TABLE u ()`)
		owner.may(`DELETE FROM ` + table + ` WHERE false`)
	}
	owner.mayNot(`CREATE DATABASE no`, `CREATE ROLE no`)
	reader.in("app").mayNot(`SELECT`)
	s.login("first").in(shop.Spec.Name).mayNot(`SELECT`)

	session := must(owner.open(engine.KeyURI))(s)
	defer session.Close(s.ctx)
	writing.Spec.Grants[0].Access, owning.Spec.Grants[0].Access = v1alpha1.Read, v1alpha1.Write
	s.grant(writing, owning)
	writer.may(`SELECT FROM later.t`)
	writer.mayNot(`INSERT INTO later.t VALUES (9)`)
	owner.may(`INSERT INTO later.t VALUES (9)`)
	owner.mayNot(`DROP TABLE "a ""b".t`)
	_, err := session.Exec(s.ctx, `DROP TABLE "a ""b".t`)
	assert.Error(s, err, "a session from before keeps the right")

	builder.may(`DROP DATABASE ` + prefix + `_scratch`)
	s.remove(building)
	builder.isTurnedAway()
	reader.may(`SELECT 1 / count(*) FROM later.t`, `SELECT 1 / (relowner = datdba)::int FROM pg_class, pg_database WHERE pg_class.oid = 'later.t'::regclass AND datname = current_database()`)
	assert.False(s, must(s.kube.Find(s.ctx, s.Key(building.SecretName()), &corev1.Secret{}))(s))

	s.remove(shop)
	s.says(reading, "Waiting: .*Database "+shop.Name+" does not exist")
	s.remove(writing)
	writer.isTurnedAway()
	shop.Spec.DropOnDelete = true
	s.grant(shop, reading)
	reader.may(`SELECT 1 / count(*) FROM later.t`)
	busy := must(reader.open(engine.KeyURI))(s)
	defer busy.Close(s.ctx)
	s.remove(shop)
	s.says(reading, "Waiting")
	s.remove(reading, owning)
	assert.Empty(s, s.asSuperuser(`SELECT datname FROM pg_database WHERE datname LIKE '`+prefix+`%' UNION SELECT rolname FROM pg_roles WHERE rolname LIKE '%`+prefix+` %'`))
}

func (s *scene) rotation(database *v1alpha1.Database) {
	user := s.user("turning", v1alpha1.Owner, database)
	s.grant(user)
	first := s.login("turning")
	first.may(`CREATE TABLE turning ()`)
	s.asSuperuser(`ALTER ROLE turning SET search_path = "a b", public`)
	assert.Contains(s, s.cli(0, "", "rotate", "turning"), "So does the one before")
	second := s.login("turning")
	assert.NotEqual(s, first.data[engine.KeyPassword], second.data[engine.KeyPassword])
	first.may(`SELECT FROM turning`)
	second.may(`ALTER TABLE turning ADD x int`, `SELECT 1 / (current_setting('search_path') = '"a b", public')::int`)
	assert.Contains(s, s.cli(2, "", "rotate", "turning"), "grace period")

	session := must(second.open(engine.KeyURI))(s)
	defer session.Close(s.ctx)
	s.cli(0, "", "rotate", "turning", "--revoke")
	third := s.login("turning")
	third.may(`SELECT FROM turning`)
	first.isTurnedAway()
	second.isTurnedAway()
	assert.Error(s, session.Ping(s.ctx))

	user.Spec.Rotation = v1alpha1.Rotation{Schedule: "* * * * *", GracePeriodSeconds: 2}
	s.grant(user)
	s.eventually("the schedule rotates it, and the grace period ends", func(t assert.TestingT) { assert.ErrorContains(t, third.try(`SELECT`), "SQLSTATE 28") })
	user.Spec.Rotation = v1alpha1.Rotation{}
	s.grant(user)
	s.login("turning").may(`DROP TABLE turning`)
	s.remove(user)
}

func (s *scene) secrets(database *v1alpha1.Database) {
	user := s.user("custom", v1alpha1.Read, database)
	user.Spec.PasswordSecret = &v1alpha1.PasswordSecret{Name: "mine"}
	user.Spec.Secret = v1alpha1.SecretExtras{Labels: labels.Set{"team": "a"}, Annotations: labels.Set{"note": "b"}, Templates: labels.Set{"DSN": "{{.User}}:{{.Password | urlescape}}@{{.Host}}"}}
	foreign := s.putSecret("custom-login", map[string]string{"precious": "yes"})
	s.save(user)
	s.says(user, "Waiting: .*Secret mine does not exist")
	s.putSecret("mine", map[string]string{"password": `p ä'"@:/%+&` + "\n"})
	s.says(user, "Refused: Secret custom-login exists")
	assert.Equal(s, map[string][]byte{"precious": []byte("yes")}, s.secret(foreign.Name))
	require.NoError(s, s.kube.Delete(s.ctx, foreign))
	s.says(user, "Ready")
	old := s.login("custom")
	old.may(`SELECT`)
	assert.Equal(s, "custom:p%20%C3%A4%27%22%40%3A%2F%25%2B%26@"+s.Host(s.ReadWrite()), string(old.data["DSN"]))
	assert.Equal(s, "a b", s.kubectlIn("", "get", "secret", "custom-login", "-o", "jsonpath={.metadata.labels.team} {.metadata.annotations.note}"))

	works := func(what, password string) {
		s.eventually(what, func(t assert.TestingT) {
			var secret corev1.Secret
			if assert.NoError(t, s.kube.Get(s.ctx, s.Key("custom-login"), &secret)) && assert.Equal(t, password, string(secret.Data[engine.KeyPassword])) {
				assert.NoError(t, login{s, secret.Data}.try(`SELECT`))
			}
		})
	}
	s.putSecret("mine", map[string]string{"password": "second"})
	works("the new password is followed", "second")
	old.isTurnedAway()
	require.NoError(s, s.kube.Delete(s.ctx, foreign))
	works("the Secret is put back", "second")
	s.says(user, "Ready")
	s.asSuperuser(`ALTER ROLE custom PASSWORD 'by hand'`)
	works("a change on the server is put back", "second")

	user.Spec.SecretName, user.Spec.Secret = "moved", v1alpha1.SecretExtras{}
	s.grant(user)
	login{s, s.secret("moved")}.may(`SELECT`)
	assert.False(s, must(s.kube.Find(s.ctx, s.Key("custom-login"), &corev1.Secret{}))(s))
	s.remove(user)
	assert.Equal(s, "second", string(s.secret("mine")["password"]))
}

func (s *scene) adoption() {
	s.asSuperuser(`CREATE ROLE legacy LOGIN PASSWORD 'old'`)
	s.execute(`CREATE TABLE earlier AS SELECT 1`)
	app := s.database("app")
	user, rival, super := s.user("legacy", v1alpha1.Read, app), s.user("rival", v1alpha1.Read, app), s.user("postgres", v1alpha1.Read, app)
	rival.Spec.Name, rival.Spec.Adopt, super.Spec.Adopt = "legacy", true, true
	s.save(app, user)
	s.says(app, `Refused: database "app" exists.*spec.adopt`)
	app.Spec.Adopt = true
	s.grant(app)
	s.says(user, `Refused: role "legacy" exists.*spec.adopt`)
	user.Spec.Adopt = true
	s.grant(user)
	s.execute(`CREATE TABLE later AS SELECT 1`)
	s.login("legacy").may(`SELECT FROM earlier, later`)
	s.save(rival, super)
	s.says(rival, `Refused: role "legacy" belongs to DatabaseUser`)
	s.says(super, `Refused: role "postgres" runs the server`)
	s.remove(super)
	s.login("legacy").may(`SELECT`)
	s.remove(user)
	s.says(rival, "Ready")

	first, second := s.database("first"), s.database("second")
	first.Spec.DropOnDelete, second.Spec.Name, second.Spec.Adopt = true, "first", true
	s.grant(first)
	s.grant(second)
	s.remove(first)
	assert.Equal(s, "first", s.asSuperuser(`SELECT datname FROM pg_database WHERE datname = 'first'`), "it is shared")
}

// It kills the worker, so no other test runs beside it.
func TestAWorkerThatDiesBetweenARoleAndItsSecretLeavesOneOfEach(t *testing.T) {
	s := newScene(t, 1)
	database := s.database("shop")
	s.save(database)
	s.succeeds(s.apply())
	var roles atomic.Value
	s.intercept(func(request *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) {
		if request.Name == "unlucky-login" && roles.Load() == nil {
			roles.Store(s.asSuperuser(`SELECT rolname FROM pg_roles WHERE rolname LIKE 'unlucky%'`))
			assert.NoError(t, rig.Local(s.ctx, "kill", rig.Worker.Namespace, rig.Worker.Name, "worker"))
			deny(response, http.StatusServiceUnavailable, "the worker died before this")
		}
	})
	s.grant(s.user("unlucky", v1alpha1.Read, database))
	assert.Equal(t, "unlucky", roles.Load())
	assert.Equal(t, "unlucky", s.asSuperuser(`SELECT rolname FROM pg_roles WHERE rolname LIKE 'unlucky%'`))
	assert.Equal(t, "secret/unlucky-login", strings.TrimSpace(s.kubectlIn("", "get", "secrets", "-l", names.LabelUser, "-o", "name")))
	s.login("unlucky").may(`SELECT`)
}
