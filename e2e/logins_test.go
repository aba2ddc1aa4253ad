//go:build cluster

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/access"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/k8s"
)

// login is the content of a user's Secret at one moment.
type login struct {
	*scene
	data map[string][]byte
}

func (s *scene) login(user string) login { return login{s, s.secret(user + "-login")} }

// resolve stands in for the cluster's DNS, which the tests' own process does not use.
func (s *scene) resolve(host string) string {
	var service corev1.Service
	require.NoError(s, s.kube.Get(s.ctx, s.Key(strings.TrimSuffix(host, "."+s.Namespace+".svc")), &service))
	return service.Spec.ClusterIP
}

// open uses one of the Secret's URIs as it is.
func (l login) open(key string) (*pgx.Conn, error) {
	config := must(pgx.ParseConfig(string(l.data[key])))(l.scene)
	address := l.resolve(config.Host)
	config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{address}, nil }
	ctx, cancel := context.WithTimeout(l.ctx, time.Minute)
	defer cancel()
	return pgx.ConnectConfig(ctx, config)
}

func (l login) try(sql string) error {
	conn, err := l.open(engine.KeyURI)
	if err == nil {
		defer conn.Close(l.ctx)
		_, err = conn.Exec(l.ctx, sql)
	}
	return err
}

func (l login) may(statements ...string) {
	l.Helper()
	for _, sql := range statements {
		require.NoError(l, l.try(sql), "%s as %s", sql, l.data[engine.KeyUser])
	}
}

func (l login) mayNot(statements ...string) {
	l.Helper()
	for _, sql := range statements {
		require.ErrorContains(l, l.try(sql), "SQLSTATE 42501", "%s as %s", sql, l.data[engine.KeyUser])
	}
}

func (l login) isTurnedAway() {
	l.Helper()
	require.ErrorContains(l, l.try(`SELECT`), "SQLSTATE 28", "as %s", l.data[engine.KeyUser])
}

// in is the same login, for another database.
func (l login) in(database string) login {
	return login{l.scene, map[string][]byte{engine.KeyURI: fmt.Appendf(nil, "%s&dbname=%s", l.data[engine.KeyURI], engine.URLEscape(database))}}
}

// isKnownToEveryDriver has psql, pgx and JDBC each say who and where they are.
func (l login) isKnownToEveryDriver(prefix string) {
	l.Helper()
	const who = `SELECT session_user || '@' || current_database()`
	want, host := string(l.data[engine.KeyUser])+"@"+string(l.data[engine.KeyDatabase]), string(l.data[prefix+engine.KeyHost])
	conn, said := must(l.open(prefix+engine.KeyURI))(l.scene), ""
	defer conn.Close(l.ctx)
	require.NoError(l, conn.QueryRow(l.ctx, who).Scan(&said))
	assert.Equal(l, want, said, "pgx")

	hosts := filepath.Join(l.TempDir(), "hosts")
	require.NoError(l, os.WriteFile(hosts, []byte(l.resolve(host)+" "+host+"\n"), 0o600))
	for _, program := range []*exec.Cmd{
		exec.Command("psql", "-XAt", "-c", who, string(l.data[prefix+engine.KeyURI])),
		exec.Command("java", "-XX:TieredStopAtLevel=1", "-Djdk.net.hosts.file="+hosts, "-cp", "/usr/share/java/postgresql.jar", "testdata/Ask.java", who),
	} {
		program.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "PGHOSTADDR="+l.resolve(host), "JDBC_URL="+string(l.data[prefix+engine.KeyJDBC]))
		output, err := program.CombinedOutput()
		assert.NoError(l, err)
		assert.Equal(l, want+"\n", string(output), program.Args[0])
	}
}

func (s *scene) database(name string) *v1alpha1.Database {
	return &v1alpha1.Database{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name}, Spec: v1alpha1.DatabaseSpec{Server: v1alpha1.Server{Cluster: s.Name}}}
}

func (s *scene) user(name string, level v1alpha1.Level, database *v1alpha1.Database) *v1alpha1.DatabaseUser {
	return &v1alpha1.DatabaseUser{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name}, Spec: v1alpha1.UserSpec{
		Server: database.Spec.Server, Grants: []v1alpha1.Grant{{Database: database.Name, Access: level}},
	}}
}

func (s *scene) save(resources ...v1alpha1.Access) {
	s.Helper()
	for _, resource := range resources {
		must(s.client.ApplyAccess(s.ctx, resource))(s)
	}
}

// says waits until a resource's verdict, written as "REASON: MESSAGE", matches, and returns the resource.
func (s *scene) says(resource v1alpha1.Access, pattern string) (now v1alpha1.Access) {
	s.Helper()
	s.eventually(k8s.Describe(resource)+" says so", func(t assert.TestingT) {
		now = access.RefOf(resource).Empty()
		if assert.NoError(t, s.kube.Get(s.ctx, s.Key(resource.GetName()), now)) && assert.True(t, v1alpha1.Current(now)) {
			assert.Regexp(t, "^"+pattern, now.State().Verdict().Reason+": "+now.State().Verdict().Message)
		}
	})
	return now
}

// grant saves resources, and waits until they work.
func (s *scene) grant(resources ...v1alpha1.Access) {
	s.Helper()
	s.save(resources...)
	for _, resource := range resources {
		s.says(resource, "Ready")
	}
}

// remove deletes objects, and waits until they are gone.
func (s *scene) remove(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		require.NoError(s, s.kube.Delete(s.ctx, object))
	}
	for _, object := range objects {
		s.eventually(k8s.Describe(object)+" is gone", func(t assert.TestingT) {
			left := k8s.Empty(object)
			assert.False(t, must(s.kube.Find(s.ctx, s.Key(object.GetName()), left))(s), "%+v", left)
		})
	}
}

func (s *scene) putSecret(name string, data map[string]string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name}, StringData: data}
	require.NoError(s, s.kube.Put(s.ctx, secret, nil))
	return secret
}
