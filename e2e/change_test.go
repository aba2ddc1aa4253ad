//go:build cluster

package e2e

import (
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

// timeline rises by one with each new primary.
func (s *scene) timeline() string {
	return s.query(`SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)`)
}

func (s *scene) started() string { return s.query(`SELECT pg_postmaster_start_time()::text`) }

func (s *scene) claims() map[string]types.UID {
	uids := map[string]types.UID{}
	for _, claim := range s.live().Claims {
		uids[claim.Name] = claim.UID
	}
	return uids
}

// olderRelease puts in StatefulSets that differ from this release's in every immutable field but the claim templates.
func (s *scene) olderRelease() {
	for _, member := range s.live().Applied.Members() {
		older := member.Set.DeepCopy()
		older.Spec.ServiceName, older.Spec.PodManagementPolicy = "older", appsv1.OrderedReadyPodManagement
		older.Spec.Selector.MatchLabels["older"] = "true"
		older.Spec.Template.Labels = labels.Merge(older.Spec.Template.Labels, older.Spec.Selector.MatchLabels)
		s.eventually("the StatefulSet is replaced", func(t assert.TestingT) { assert.NoError(t, s.kube.PutStatefulSet(s.ctx, older)) })
	}
}

// It kills the worker, so no other test runs beside it.
func TestImmutableFieldsChangeAroundRunningPodsThoughTheWorkerDies(t *testing.T) {
	s := newScene(t, 2)
	s.withVolume()
	s.succeeds(s.apply())
	s.backupsSucceed()
	s.olderRelease()
	writer, pods, claims, started := s.write(), s.pods(), s.claims(), s.started()

	var killed atomic.Bool
	s.intercept(func(request *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) {
		if request.Operation == admissionv1.Create && request.Kind.Kind == "StatefulSet" && killed.CompareAndSwap(false, true) {
			assert.NoError(t, rig.Local(s.ctx, "kill", rig.Worker.Namespace, rig.Worker.Name, "worker"))
			deny(response, http.StatusServiceUnavailable, "the worker died before this")
		}
	})
	s.spec.Storage.Size, s.spec.Backups.Repositories[0].Volume.Size = resource.MustParse("2Gi"), resource.MustParse("3Gi")
	s.succeeds(s.apply())
	require.True(t, killed.Load())
	assert.Equal(t, pods, s.pods())
	assert.Equal(t, started, s.started())
	live := s.live()
	for _, member := range live.Applied.Members() {
		set := live.Set(member.Set.Name)
		assert.Equal(t, member.Set.Spec.Selector, set.Spec.Selector)
		assert.Equal(t, s.Pods(), set.Spec.ServiceName)
		assert.True(t, metav1.IsControlledBy(live.Pod(set.Name), set))
	}
	assert.Equal(t, "2Gi", live.Claim(names.DataVolume, s.Instance(1)).Status.Capacity.Storage().String())
	assert.Equal(t, "3Gi", live.Claim("repo-near", s.RepositoryHost()).Status.Capacity.Storage().String())

	// New mounts, of the user's objects and of a Secret that Holdfast has yet to make, along with another recreate.
	old := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "old"}, Data: map[string]string{"a": "1"}}
	require.NoError(t, s.kube.Put(s.ctx, old, nil))
	require.NoError(t, s.kube.Put(s.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "new"}}, nil))
	s.withBucket()
	s.spec.Storage.Class = "local"
	s.overlay(`{"spec": {
		"volumes": [{"name": "new", "configMap": {"name": "new"}}, {"name": "old", "configMap": {"name": "old", "items": [{"key": "b", "path": "b"}]}}],
		"containers": [{"name": "database", "volumeMounts": [{"name": "new", "mountPath": "/new"}, {"name": "old", "mountPath": "/old"}]}]}}`)
	_, err := s.client.Apply(s.ctx, s.manifest())
	require.ErrorContains(t, err, "spec.podTemplate: ConfigMap old has no key b")
	old.Data["b"] = "2"
	require.NoError(t, s.kube.Put(s.ctx, old, nil))
	s.succeeds(s.apply())
	s.backupsSucceed()
	assert.Equal(t, claims, s.claims())
	for _, event := range s.events() {
		assert.NotRegexp(t, "^FailedMount: .*(not found|non-existent)", event.Reason+": "+event.Message, "a pod waited for a mount")
	}
	s.keeps(writer)
}

func TestABadChangeHurtsOneStandbyAndIsUndone(t *testing.T) {
	s := parallelScene(t, 3)
	s.succeeds(s.apply())
	good, writer, started, primary := *s.spec.DeepCopy(), s.write(), s.started(), s.live().Primary()
	impossible := `{"spec": {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
		{"nodeSelectorTerms": [{"matchExpressions": [{"key": "nowhere", "operator": "Exists"}]}]}}}}}`

	for cause, spoil := range map[string]func(){
		"ImagePullBackOff":               func() { s.spec.Image = image + "-missing" },
		`could not access file "absent"`: func() { s.spec.Postgres.Preload = []string{"absent"} },
		"pg_hba.conf rejects connection": func() { s.spec.Postgres.HBA = []string{"host all app all reject"} },
		"rejects a pg_hba rule":          func() { s.spec.Postgres.HBA = []string{"hostssl all all all guesswork"} },
	} {
		before := s.pods()
		s.spec = *good.DeepCopy()
		spoil()
		assert.Contains(t, s.ends(s.apply(), v1alpha1.Undone), cause)
		maps.DeleteFunc(before, func(name string, uid types.UID) bool { return s.pods()[name] == uid })
		assert.LessOrEqual(t, len(before), 1, "only the canary restarts")
		assert.NotContains(t, before, primary)
		s.shows(v1alpha1.ConditionReady, "True")
		assert.True(t, s.resource().Stalled())
		assert.Equal(t, s.spec, s.resource().Spec, "the spec is its owner's")
	}

	// An impossible affinity looks like a wait for a new node, so it lasts until a cancel, a newer spec or the deadline.
	s.spec = *good.DeepCopy()
	s.overlay(impossible)
	s.apply()
	s.waitsFor("cannot be scheduled")
	s.cli(0, "", "cancel", "db")
	s.shows(v1alpha1.ConditionReady, "True")
	stuck := s.apply()
	s.waitsFor("cannot be scheduled")
	assert.False(t, s.ready())
	s.spec = good
	s.succeeds(s.apply())
	s.ends(stuck, v1alpha1.Superseded)
	assert.False(t, s.resource().Stalled())

	assert.Equal(t, started, s.started(), "the primary never restarted")
	s.keeps(writer)
}

func TestARollingChangeUnderLoadSwitchesOverOnceAndLosesNothing(t *testing.T) {
	s := parallelScene(t, 3)
	s.spec.Postgres.StrictSynchronous = true
	s.succeeds(s.apply())
	writer, before := s.write(), s.pods()
	require.Equal(t, "00000001", s.timeline())

	s.spec.Image = image + "-next"
	s.spec.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")}
	s.spec.Parameters = map[string]v1alpha1.Scalar{"max_connections": "120"}
	s.overlay(`{"spec": {"containers": [{"name": "sidecar", "image": "` + image + `", "args": ["sleep", "infinity"],
		"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}]}}`)
	s.succeeds(s.apply())

	assert.Equal(t, "00000002", s.timeline())
	for name, uid := range s.pods() {
		assert.NotEqual(t, before[name], uid)
		assert.Len(t, s.live().Pod(name).Spec.Containers, 2)
	}
	assert.Equal(t, "256MB 120", s.query(`SELECT current_setting('shared_buffers') || ' ' || current_setting('max_connections')`))
	assert.Regexp(t, `^ANY 1 \(.+,.+\)$`, s.query(`SHOW synchronous_standby_names`))
	s.keeps(writer)
}

func TestWhatAReloadCanDoRestartsNothing(t *testing.T) {
	s := parallelScene(t, 1)
	s.spec.Postgres.Initdb.ICULocale = "de-DE"
	s.spec.Postgres.Preload = []string{"pg_stat_statements"}
	s.succeeds(s.apply())
	started := s.started()
	assert.Equal(t, "on de-DE", s.query(`SELECT current_setting('data_checksums') || ' ' || datlocale FROM pg_database WHERE datname = 'app'`))
	assert.NotContains(t, s.leftovers(), "Secret db-superuser")

	text := `it's "100%" \ #ü`
	s.spec.Parameters = map[string]v1alpha1.Scalar{"Work_Mem": "12MB", "jit": "false", "log_line_prefix": v1alpha1.Scalar(text), "pg_stat_statements.track": "all"}
	s.spec.Postgres.HBA = []string{"hostssl postgres app all reject"}
	s.spec.Postgres.SuperuserLogin = true
	s.succeeds(s.apply())
	assert.Equal(t, "12MB off "+text, s.query(`SELECT concat_ws(' ', current_setting('work_mem'), current_setting('jit'), current_setting('log_line_prefix'))`))
	assert.Contains(t, s.cli(2, "", "connect", "db", "--", "-d", "postgres", "-c", "SELECT"), "pg_hba.conf rejects")
	superuser := s.dialWith(string(s.secret(s.SuperuserSecret())[engine.KeyURI]))
	require.NoError(t, must(superuser(s.ctx))(s).Close(s.ctx))

	s.spec.Postgres.SuperuserLogin = false
	s.succeeds(s.apply())
	_, err := superuser(s.ctx)
	require.ErrorContains(t, err, "pg_hba.conf rejects")
	assert.NotContains(t, s.leftovers(), "Secret db-superuser")
	assert.Equal(t, started, s.started())
}

func TestScalingAndLowerLimitsKeepThePrimaryAndEveryRow(t *testing.T) {
	extended(t)
	s := parallelScene(t, 1)
	s.succeeds(s.apply())
	writer := s.write()
	s.spec.Instances = 2
	s.succeeds(s.apply())
	assert.Contains(t, s.cli(2, "", "switchover", "db", "--to", "db-7"), `no ready standby "db-7"`)
	s.cli(0, "", "switchover", "db", "--to", "db-2")
	require.Equal(t, "db-2", s.live().Primary())

	s.spec.Parameters = map[string]v1alpha1.Scalar{"max_connections": "50"}
	s.succeeds(s.apply())
	assert.Equal(t, "50", s.query(`SHOW max_connections`))
	before := s.pods()
	s.cli(0, "", "restart", "db")
	for name, uid := range s.pods() {
		assert.NotEqual(t, before[name], uid)
	}

	require.Equal(t, "db-2", s.live().Primary())
	started := s.started()
	s.spec.Instances = 1
	s.succeeds(s.apply())
	assert.Equal(t, []string{"data-db-2-0"}, slices.Collect(maps.Keys(s.claims())))
	assert.Equal(t, started, s.started())
	s.keeps(writer)
}
