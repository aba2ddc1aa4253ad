//go:build cluster

package e2e

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

var (
	retain = v1alpha1.DeleteOptions{}
	purge  = v1alpha1.DeleteOptions{Policy: v1alpha1.Purge}
)

// This is the longest test, so it comes first.
func TestCreatingAndPurgingOneNameOverAndOverLeavesNothing(t *testing.T) {
	s := parallelScene(t, 1)
	s.withBucket()
	s.guardOrder()
	random := rand.New(rand.NewPCG(1, 2))
	for cycle := range 20 {
		s.spec.Deletion.RunningBackups = []v1alpha1.RunningBackups{v1alpha1.CancelBackups, v1alpha1.WaitForBackups}[cycle%2]
		provision := s.apply()
		if cycle%7 == 6 {
			s.succeeds(provision)
		}
		// The pause is the test's input. Squaring favours the first seconds, in which most happens.
		share := random.Float64() * float64(min(cycle, 1))
		time.Sleep(time.Duration(share * share * float64(9*time.Second)))
		s.succeeds(s.delete(purge))
		require.Empty(t, s.leftovers(), "cycle %d", cycle)
		require.Empty(t, s.epochs(), "cycle %d", cycle)
	}
}

func TestDeleteDuringTheFirstBackupNeverTakesAnythingFromIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		engine v1alpha1.Engine
		state  string
	}{{v1alpha1.EnginePostgres, "Pending"}, {v1alpha1.EnginePostgres, "Running"}, {v1alpha1.EngineMongoDB, "Pending"}} {
		for _, choice := range []v1alpha1.RunningBackups{v1alpha1.WaitForBackups, v1alpha1.CancelBackups} {
			t.Run(string(c.engine)+"/"+c.state+"/"+string(choice), func(t *testing.T) {
				if c.engine == v1alpha1.EngineMongoDB {
					extended(t)
				}
				s := parallelScene(t, 1)
				s.spec.Engine, s.spec.Version = c.engine, subjects[c.engine].version
				s.withBucket()
				s.gateBackups()
				s.guardOrder()
				s.succeeds(s.apply())
				s.backupPod(gated)
				writer, backup := s.write(), s.backups()[0].Request()
				require.NoError(t, writer.More(s.ctx, 20))
				rows := writer.Stop()
				release := s.openGate
				if c.state == "Running" {
					agent := []string{"signal", s.Namespace, names.Pod(s.Instance(1)), "backup-agent"}
					s.local(append(agent, "STOP")...)
					s.openGate()
					s.backupPod(k8s.Working)
					release = func() { s.local(append(agent, "CONT")...) }
				}

				require.NoError(t, s.kube.Delete(s.ctx, s.bucketKeys()))
				if choice == v1alpha1.CancelBackups {
					s.succeeds(s.delete(v1alpha1.DeleteOptions{Policy: v1alpha1.Purge, RunningBackups: choice}))
					err := s.temporal().GetWorkflow(s.ctx, backup.WorkflowID(), "").Get(s.ctx, nil) // The purge has taken the Backup.
					assert.True(t, temporal.IsCanceledError(err), "%v", err)
					assert.Empty(t, s.leftovers())
					assert.Empty(t, s.epochs())
					return
				}
				teardown := s.delete(retain)
				s.waitsFor("backup db-far-first-.* --backups cancel")
				require.True(t, s.live().Ready(s.Instance(1)), "the primary serves until the backup has ended")
				release()
				s.succeeds(backup)
				s.succeeds(teardown)
				assert.Zero(t, must(rows.Lost(s.ctx, s.clone("copy").table()))(s))
			})
		}
	}
}

// vanishing deletes each object just before the worker does, and notes its kind and its name.
func (s *scene) vanishing() *sync.Map {
	var vanished sync.Map
	s.intercept(func(request *admissionv1.AdmissionRequest, _ *admissionv1.AdmissionResponse) {
		if request.Operation == admissionv1.Delete && request.UserInfo.Username == workerAccount {
			object := &unstructured.Unstructured{}
			object.SetGroupVersionKind(schema.GroupVersionKind(request.Kind))
			object.SetNamespace(request.Namespace)
			object.SetName(request.Name)
			err := s.kube.Delete(s.ctx, object, client.GracePeriodSeconds(0), client.PropagationPolicy("Background"))
			assert.NoError(s, client.IgnoreNotFound(err))
			vanished.Store(request.Kind.Kind, true)
			vanished.Store(request.Name, true)
		}
	})
	return &vanished
}

func TestAnObjectThatVanishesJustBeforeItsDeleteIsASuccess(t *testing.T) {
	s := parallelScene(t, 2)
	s.withVolume()
	s.spec.Postgres.SuperuserLogin = true
	vanished := s.vanishing()
	s.succeeds(s.apply())
	s.backupsSucceed()
	s.spec.Instances, s.spec.Postgres.SuperuserLogin = 1, false
	s.succeeds(s.apply())
	s.succeeds(s.delete(purge))

	assert.Empty(t, s.leftovers())
	for _, kind := range strings.Fields("Pod Job StatefulSet Service Secret ConfigMap PersistentVolumeClaim PodDisruptionBudget Role RoleBinding ServiceAccount Backup") {
		_, raced := vanished.Load(kind)
		assert.True(t, raced, "no %s was deleted", kind)
	}
	for id, history := range s.histories() {
		for _, event := range history.GetEvents() {
			assert.NotContains(t, event.GetActivityTaskStartedEventAttributes().GetLastFailure().GetMessage(), "not found", "%s had to retry", id)
		}
	}
}

func TestADeleteThatFailsForAnyOtherReasonIsReported(t *testing.T) {
	s := parallelScene(t, 1)
	var code atomic.Int32
	s.intercept(func(request *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) {
		if request.Operation == admissionv1.Delete && request.Kind.Kind == "Service" && code.Load() != 0 {
			deny(response, code.Load(), http.StatusText(int(code.Load())))
		}
	})
	s.succeeds(s.apply())
	code.Store(http.StatusGatewayTimeout)
	teardown := s.delete(purge)
	s.waitsFor("delete Service db-.*Gateway Timeout")
	code.Store(http.StatusConflict)
	s.waitsFor("delete Service db-.*Conflict")
	code.Store(http.StatusForbidden)
	assert.Regexp(t, "delete Service db-.*Forbidden", s.ends(teardown, v1alpha1.Failed))
	assert.Len(t, s.live().Data(), 1, "nothing later was removed")

	code.Store(0)
	s.succeeds(s.delete(retain))
	assert.Empty(t, s.leftovers(), "the second delete goes on with the purge")
}

func TestDeletePreemptsAProvisionAndAStuckUpgrade(t *testing.T) {
	eachEngine(t, true, func(s *scene) {
		if s.spec.Engine == v1alpha1.EngineMongoDB {
			extended(s.T)
		}
		s.overlay(`{"spec": {"nodeSelector": {"nowhere": "true"}}}`)
		provision := s.apply()
		s.waitsFor("cannot be scheduled")
		s.succeeds(s.delete(retain))
		s.ends(provision, v1alpha1.Superseded)
		assert.Empty(s, s.leftovers(), "even Retain keeps nothing of a cluster that never had data")

		s.spec.PodTemplate = nil
		s.succeeds(s.apply())
		s.overlay(`{"spec": {"nodeSelector": {"nowhere": "true"}}}`)
		s.apply()
		s.waitsFor("cannot be scheduled")
		s.succeeds(s.delete(retain))
		assert.Empty(s, s.live().Pods)
		assert.Len(s, s.live().Data(), int(s.spec.Instances))
		assert.NotNil(s, s.live().LastPrimary())
	})
}

func TestDeleteWithRevokedKeysSaysSoAndGivesACommandThatGoesOn(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]v1alpha1.DeleteOptions{"Retain": retain, "Purge": purge} {
		t.Run(name, func(t *testing.T) {
			s := parallelScene(t, 1)
			s.withBucket()
			s.succeeds(s.apply())
			s.backupsSucceed()
			revoked := s.bucketKeys()
			revoked.Data[bucket.KeySecret] = []byte("revoked")
			require.NoError(t, s.kube.Put(s.ctx, revoked, nil))
			s.eventually("the copy follows the original", func(t assert.TestingT) {
				assert.Equal(t, "revoked", string(s.secret(s.KeysSecret())[names.Copied(keysSecret, bucket.KeySecret)]))
			})
			if name == "Retain" {
				assert.Regexp(t, "after 3 tries.*bucket backups .* answers SignatureDoesNotMatch", s.cli(1, "", "backup", "create", "db"))
				s.keeps(s.write())
			}

			s.delete(options)
			reason := s.waitsFor("repository far: bucket backups .* answers .* to the keys in Secret s3-credentials")
			_, command, found := strings.Cut(reason, "To go on without it: holdfast ")
			require.True(t, found, reason)
			assert.Contains(t, s.cli(0, "", strings.Fields(command)...), "Teardown succeeded")
			assert.Len(t, s.epochs(), 1, "the bucket is left as it is")
			assert.Equal(t, name == "Purge", len(s.leftovers()) == 0)
		})
	}
}

func TestABackupOutlivesItsClusterAndTwoDeletesBothFinish(t *testing.T) {
	s := parallelScene(t, 1)
	s.withVolume()
	s.spec.Deletion.Protected = true
	s.succeeds(s.apply())
	assert.Contains(t, s.cli(2, "", "delete", "db", "--purge", "--yes"), "set spec.deletion.protected to false")
	s.spec.Deletion.Protected = false
	s.succeeds(s.apply())

	require.NoError(t, s.kube.Delete(s.ctx, s.manifest())) // As kubectl does. The refused purge must not apply to it.
	first, second := s.resource().Request(), s.delete(retain)
	s.succeeds(first)
	s.succeeds(second)
	assert.Len(t, s.live().Claims, 2)

	assert.Contains(t, s.cli(0, "", "backup", "list", "db"), "Succeeded")
	require.NoError(t, s.kube.Delete(s.ctx, &s.backups()[0]))
	assert.Empty(t, s.backups())
}
