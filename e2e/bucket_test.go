//go:build cluster

package e2e

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/k8s"
)

const keysSecret = "s3-credentials"

func (s *scene) bucketKeys() *corev1.Secret {
	var original corev1.Secret
	require.NoError(s, s.kube.Get(s.ctx, client.ObjectKey{Namespace: "storage", Name: keysSecret}, &original))
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: keysSecret}, Data: original.Data}
}

// withBucket adds the repository "far", and the user's Secret for it.
func (s *scene) withBucket() {
	require.NoError(s, s.kube.Put(s.ctx, s.bucketKeys(), nil))
	s.spec.Backups.Repositories = append(s.spec.Backups.Repositories, v1alpha1.Repository{
		Name: "far", S3: &v1alpha1.S3{Endpoint: "https://s3.storage.svc:8333", Bucket: "backups", SecretName: keysSecret},
	})
}

// withVolume adds the repository "near".
func (s *scene) withVolume() {
	s.spec.Backups.Repositories = append(s.spec.Backups.Repositories, v1alpha1.Repository{Name: "near", Volume: &v1alpha1.Volume{Size: resource.MustParse("1Gi")}})
}

// epochs lists those that have files in the bucket.
func (s *scene) epochs() []string {
	var service corev1.Service
	require.NoError(s, s.kube.Get(s.ctx, client.ObjectKey{Namespace: "storage", Name: "s3"}, &service))
	s3 := &v1alpha1.S3{Endpoint: service.Spec.ClusterIP + ":8333", Bucket: "backups", Region: "us-east-1"}
	return must(must(bucket.Open(s.Cluster, s3, must(bucket.ReadKeys(s.bucketKeys()))(s)))(s).Epochs(s.ctx))(s)
}

func (s *scene) backups() []v1alpha1.Backup {
	var list v1alpha1.BackupList
	require.NoError(s, s.kube.List(s.ctx, &list, client.InNamespace(s.Namespace)))
	return list.Items
}

func (s *scene) backupsSucceed() {
	s.Helper()
	require.NotEmpty(s, s.backups())
	for _, backup := range s.backups() {
		s.succeeds(backup.Request())
	}
}

func isBackupPod(pod corev1.Pod) bool {
	return len(pod.Spec.InitContainers) > 0 && pod.Spec.InitContainers[0].Name == "backup"
}

// gateBackups keeps each backup's pod Pending until openGate.
func (s *scene) gateBackups() {
	s.intercept(func(request *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) {
		var pod corev1.Pod
		if request.Kind.Kind == "Pod" && json.Unmarshal(request.Object.Raw, &pod) == nil && isBackupPod(pod) {
			response.PatchType = new(admissionv1.PatchTypeJSONPatch)
			response.Patch = []byte(`[{"op": "add", "path": "/spec/schedulingGates", "value": [{"name": "holdfast.dev/test"}]}]`)
		}
	})
}

func (s *scene) backupPod(state func(*corev1.Pod) bool) (pod *corev1.Pod) {
	s.Helper()
	s.eventually("there is a backup pod", func(t assert.TestingT) {
		pods := s.live().Pods
		if i := slices.IndexFunc(pods, func(p corev1.Pod) bool { return isBackupPod(p) && state(&p) }); assert.GreaterOrEqual(t, i, 0) {
			pod = &pods[i]
		}
	})
	return pod
}

func gated(pod *corev1.Pod) bool {
	return len(pod.Spec.SchedulingGates) > 0 && pod.DeletionTimestamp == nil
}

func (s *scene) openGate() {
	pod := s.backupPod(gated)
	require.NoError(s, s.kube.Change(s.ctx, client.ObjectKeyFromObject(pod), pod, func() error {
		pod.Spec.SchedulingGates = nil
		return nil
	}))
}

// restoreAndCount restores the latest backup and all WAL in a pod that is set up like the given backup pod, and counts the rows written.
func (s *scene) restoreAndCount(backupPod *corev1.Pod) string {
	container := backupPod.Spec.InitContainers[0]
	container.Env = slices.DeleteFunc(slices.Clone(container.Env), func(v corev1.EnvVar) bool { return strings.HasPrefix(v.Name, "PGBACKREST_PG1_HOST") })
	container.Args = []string{"sh", "-ec", `
		PGBACKREST_SPOOL_PATH=/tmp/spool pgbackrest restore
		pg_ctl -D "$PGBACKREST_PG1_PATH" -o '-c archive_mode=off' -l /tmp/log start || { cat /tmp/log; exit 1; }
		until [ "$(psql -h /tmp -Atc 'SELECT pg_is_in_recovery()')" = f ]; do sleep 0.2; done
		psql -h /tmp -d app -Atc 'SELECT count(*) FROM written'`}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "restore"}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{container}, Volumes: backupPod.Spec.Volumes, SecurityContext: backupPod.Spec.SecurityContext,
		RestartPolicy: corev1.RestartPolicyNever, ActiveDeadlineSeconds: new(int64(patience.Seconds())),
	}}
	engine.Mount(&pod.Spec, "data", "/data", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	require.NoError(s, s.kube.Create(s.ctx, pod))
	s.eventually("the restore ends", func(t assert.TestingT) {
		assert.NoError(t, s.kube.Get(s.ctx, client.ObjectKeyFromObject(pod), pod))
		assert.Contains(t, []corev1.PodPhase{corev1.PodSucceeded, corev1.PodFailed}, pod.Status.Phase)
	})
	log := strings.Split(strings.TrimSpace(string(must(s.kube.Logs(s.ctx, pod, container.Name, 50))(s))), "\n")
	require.Equal(s, corev1.PodSucceeded, pod.Status.Phase, "%s: %s", k8s.Describe(pod), log)
	return log[len(log)-1]
}
