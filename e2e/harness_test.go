//go:build cluster

// Package e2e tests Holdfast on the local cluster: real pods, PostgreSQL, S3 and Temporal.
package e2e

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
	"github.com/holdfast-db/holdfast/starter"
)

// patience is long because several tests share two cores. Nothing that passes waits for it.
const patience = 4 * time.Minute

var connect = sync.OnceValues(func() (*k8s.Client, error) { return rig.Connect(rig.LocalContext) })

// scene is one test's namespace, and the cluster named db in it.
type scene struct {
	*testing.T
	names.Cluster
	ctx    context.Context
	kube   *k8s.Client
	client *starter.Client
	// spec is what apply applies.
	spec v1alpha1.ClusterSpec
	// external is the Temporal that the workers use, unless that is the embedded one.
	external *externalTemporal
}

func newScene(t *testing.T, instances int32) *scene {
	kube, err := connect()
	require.NoError(t, err)
	namespace, err := rig.NewNamespace(t.Context(), kube, "test", "restricted")
	require.NoError(t, err)
	s := &scene{
		T: t, Cluster: names.Cluster{Namespace: namespace.Name, Name: "db"}, ctx: context.Background(), kube: kube, client: starter.For(kube, "", ""),
		spec: v1alpha1.ClusterSpec{Engine: "postgres", Version: "17", Instances: instances, Storage: v1alpha1.Volume{Size: resource.MustParse("1Gi")}},
	}
	t.Cleanup(func() {
		s.clean()
		assert.NoError(t, kube.Remove(s.ctx, namespace))
	})
	return s
}

func (s *scene) clean() {
	if s.Failed() {
		s.explain()
	}
	_ = s.client.Pause(s.ctx, s.Namespace, s.Name, false) // It may not exist.
	if request, err := s.client.Delete(s.ctx, s.Namespace, s.Name, v1alpha1.DeleteOptions{Policy: v1alpha1.Purge, AbandonBackups: true}); err == nil {
		s.succeeds(request)
	}
}

// in is the same scene for a subtest.
func (s *scene) in(t *testing.T) *scene {
	part := *s
	part.T = t
	return &part
}

// beside is another cluster in the same namespace.
func (s *scene) beside(name string) *scene {
	other := *s
	other.Name, other.spec = name, *s.spec.DeepCopy()
	s.Cleanup(other.clean)
	return &other
}

// extended leaves a test to `make e2e`, since CI's time is limited. It is for what is rare, or what a faster test also covers.
func extended(t *testing.T) {
	if testing.Short() {
		t.Skip("run it with: make e2e")
	}
}

func parallelScene(t *testing.T, instances int32) *scene {
	t.Parallel()
	return newScene(t, instances)
}

func must[T any](value T, err error) func(*scene) T {
	return func(s *scene) T {
		s.Helper()
		require.NoError(s, err)
		return value
	}
}

// eventually repeats a costly check less often, since it takes the cores from what it waits for.
func (s *scene) eventually(what string, check func(assert.TestingT)) {
	s.Helper()
	var took time.Duration
	require.EventuallyWithT(s, func(t *assert.CollectT) {
		time.Sleep(min(4*took, 1500*time.Millisecond))
		defer func(start time.Time) { took = time.Since(start) }(time.Now())
		check(t)
	}, patience, 200*time.Millisecond, what)
}

func (s *scene) manifest() *v1alpha1.DatabaseCluster {
	return &v1alpha1.DatabaseCluster{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name}, Spec: *s.spec.DeepCopy()}
}

func (s *scene) overlay(template string) {
	s.spec.PodTemplate = &runtime.RawExtension{Raw: []byte(template)}
}

func (s *scene) apply() v1alpha1.Request {
	s.Helper()
	return must(s.client.Apply(s.ctx, s.manifest()))(s)
}

func (s *scene) delete(options v1alpha1.DeleteOptions) v1alpha1.Request {
	s.Helper()
	return must(s.client.Delete(s.ctx, s.Namespace, s.Name, options))(s)
}

// ends waits for a request's outcome, and returns its message.
func (s *scene) ends(request v1alpha1.Request, want v1alpha1.Result) string {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	outcome := must(s.client.Follow(ctx, request, nil))(s)
	require.Equal(s, want, outcome.Result, "%s: %s", request.Type, outcome.Message)
	return outcome.Message
}

func (s *scene) succeeds(request v1alpha1.Request) {
	s.Helper()
	s.ends(request, v1alpha1.Succeeded)
}

func (s *scene) resource() *v1alpha1.DatabaseCluster {
	s.Helper()
	return must(s.client.Get(s.ctx, s.Namespace, s.Name))(s)
}

func (s *scene) ready() bool {
	return meta.IsStatusConditionTrue(s.resource().Status.Conditions, v1alpha1.ConditionReady)
}

// waitsFor waits until the status gives a reason that matches, and returns it.
func (s *scene) waitsFor(pattern string) (reason string) {
	s.Helper()
	s.eventually("the status names the cause", func(t assert.TestingT) {
		cluster, err := s.client.Get(s.ctx, s.Namespace, s.Name)
		if assert.NoError(t, err) && assert.NotNil(t, cluster.Status.Operation) {
			reason = cluster.Status.Operation.WaitingFor
			assert.Regexp(t, pattern, reason)
		}
	})
	return reason
}

func (s *scene) live() *inventory.Inventory {
	s.Helper()
	return must(inventory.Read(s.ctx, s.kube, s.Cluster))(s)
}

// pods identifies the members' pods.
func (s *scene) pods() map[string]types.UID {
	uids := map[string]types.UID{}
	for _, pod := range s.live().Pods {
		if names.Member(&pod) != "" {
			uids[names.Member(&pod)] = pod.UID
		}
	}
	return uids
}

func (s *scene) secret(name string) map[string][]byte {
	var secret corev1.Secret
	require.NoError(s, s.kube.Get(s.ctx, s.Key(name), &secret))
	return secret.Data
}

func (s *scene) dialWith(uri string) rig.Dial {
	return must(rig.ThroughService(s.ctx, s.kube, s.Key(s.ReadWrite()), uri))(s)
}

// dial logs in with the published Secret, through the published Service.
func (s *scene) dial() rig.Dial { return s.dialWith(must(rig.URI(s.ctx, s.kube, s.Cluster))(s)) }

func (s *scene) query(sql string) (answer string) {
	s.Helper()
	require.NoError(s, s.dial().Do(s.ctx, func(conn *pgx.Conn) error { return conn.QueryRow(s.ctx, sql).Scan(&answer) }))
	return answer
}

func (s *scene) write() *rig.Writer { return s.writeTo(s.table()) }

func (s *scene) writeTo(table rig.Table) *rig.Writer {
	writer := must(rig.Write(s.ctx, table))(s)
	s.Cleanup(func() { writer.Stop() })
	return writer
}

// keeps stops a writer that is still able to write, and looks for all its rows.
func (s *scene) keeps(writer *rig.Writer) {
	s.Helper()
	require.NoError(s, writer.More(s.ctx, 5))
	require.Zero(s, must(writer.Stop().Lost(s.ctx, s.table()))(s), "acknowledged rows were lost")
}

// cli runs the holdfast program in the test's namespace, and returns all that it printed.
func (s *scene) cli(wantCode int, stdin string, args ...string) string {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	var output bytes.Buffer
	program := exec.CommandContext(ctx, "holdfast", append([]string{"-n", s.Namespace}, args...)...)
	program.Stdin, program.Stdout, program.Stderr = strings.NewReader(stdin), &output, &output
	if _, exited := errors.AsType[*exec.ExitError](program.Run()); !exited {
		require.NotNil(s, program.ProcessState, "holdfast is not on PATH")
	}
	require.Equal(s, wantCode, program.ProcessState.ExitCode(), "holdfast %v:\n%s", args, &output)
	return output.String()
}

// kubectlIn runs in the test's namespace, and returns what it printed.
func (s *scene) kubectlIn(stdin string, args ...string) string {
	s.Helper()
	return must(rig.Kubectl(s.ctx, s.Namespace, stdin, args...))(s)
}

func (s *scene) kubectl(args ...string) {
	s.Helper()
	s.kubectlIn("", args...)
}

func (s *scene) local(args ...string) {
	s.Helper()
	require.NoError(s, rig.Local(s.ctx, args...))
}
