package preflight_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/preflight"
	"github.com/holdfast-db/holdfast/k8s"
)

const near = "backups: {repositories: [{name: near, volume: {size: 1Gi, class: fixed}}]}"

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "shop", Name: name} }

func far(endpoint string) string {
	return "backups: {repositories: [{name: far, s3: {endpoint: '" + endpoint + "', bucket: backups, secretName: keys}}]}"
}

// fresh checks a new cluster, with the YAML laid over its spec. Class "elastic" is the default, and "fixed" cannot expand.
func fresh(t *testing.T, spec string, objects ...client.Object) preflight.Check {
	t.Helper()
	cluster := &v1alpha1.DatabaseCluster{ObjectMeta: named("db")}
	for _, text := range []string{`{engine: postgres, version: "17", instances: 2, storage: {size: 2Gi}}`, spec} {
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), &cluster.Spec))
	}
	kube := fake.NewClientBuilder().WithScheme(k8s.Scheme).WithObjects(objects...).WithObjects(
		&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "fixed"}},
		&storagev1.StorageClass{
			ObjectMeta:           metav1.ObjectMeta{Name: "elastic", Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}},
			AllowVolumeExpansion: new(true),
		}).Build()
	return preflight.Check{
		Kube: &k8s.Client{WithWatch: kube}, Cluster: cluster, Installation: engines.Installation{Postgres: "postgres"},
		Live: &inventory.Inventory{Record: &inventory.Record{}},
	}
}

// changed checks a change to a cluster that has its volumes, and no pods.
func changed(t *testing.T, from, to string) preflight.Check {
	t.Helper()
	applied, err := fresh(t, from).Render(t.Context())
	require.NoError(t, err)
	check := fresh(t, to)
	check.Live.Applied = applied
	for _, member := range applied.Members() {
		for _, claim := range member.Set.DeepCopy().Spec.VolumeClaimTemplates {
			claim.Name, claim.Labels = names.Claim(claim.Name, member.Set.Name), labels.Merge(claim.Labels, member.Set.Labels)
			if claim.Spec.StorageClassName == nil {
				claim.Spec.StorageClassName = new("elastic")
			}
			check.Live.Claims = append(check.Live.Claims, claim)
		}
	}
	return check
}

// adopting checks a new cluster that finds the volumes of an earlier one, whose last primary was db-2.
func adopting(t *testing.T, from, to string) preflight.Check {
	t.Helper()
	check := changed(t, from, to)
	check.Live.Applied = nil
	check.Live.Claim(names.DataVolume, "db-2").Annotations[names.AnnotationLastPrimary] = "true"
	return check
}

func requireRefusal(t *testing.T, check preflight.Check, want ...string) {
	t.Helper()
	_, err := check.Render(t.Context())
	for _, part := range want {
		require.ErrorContains(t, err, part)
	}
	require.True(t, fault.IsFinal(err))
	require.Len(t, strings.Split(err.Error(), "\n"), len(want), "a line for each fault")
}

func requireAccepted(t *testing.T, check preflight.Check) {
	t.Helper()
	_, err := check.Render(t.Context())
	require.NoError(t, err)
}

func TestNewClusterIsRefusedForWhatItLacks(t *testing.T) {
	settings := &corev1.ConfigMap{ObjectMeta: named("settings"), Data: map[string]string{"a": ""}}
	volume := func(source string) string { return "podTemplate: {spec: {volumes: [{name: extra, " + source + "}]}}" }
	for spec, want := range map[string]string{
		"engine: mysql":                           `spec.engine: Unsupported value: "mysql"`,
		"storage: {size: 1Gi, class: fast}":       `spec.storage.class: Invalid value: "fast": there is no such storage class (available: elastic, fixed)`,
		strings.Replace(near, "fixed", "slow", 1): `spec.backups.repositories[0].volume.class: Invalid value: "slow"`,
		far("s3.example"):                         "spec.backups.repositories[0].s3.secretName: Secret keys does not exist in namespace shop; create it first",
		volume("secret: {secretName: settings}"):  "spec.podTemplate: Secret settings does not exist in namespace shop",

		volume("configMap: {name: settings, items: [{key: b, path: b}]}"): "spec.podTemplate: ConfigMap settings has no key b; add it first",
	} {
		requireRefusal(t, fresh(t, spec, settings), want)
	}
	for _, source := range []string{"configMap: {name: settings, items: [{key: a, path: a}]}", "secret: {secretName: absent, optional: true}", "secret: {secretName: db-app}"} {
		requireAccepted(t, fresh(t, volume(source), settings))
	}
}

func TestClassIsRequiredWhereThereIsNoDefault(t *testing.T) {
	check := fresh(t, "")
	require.NoError(t, check.Kube.Delete(t.Context(), &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "elastic"}}))
	requireRefusal(t, check, "spec.storage.class: Required value: there is no default storage class (available: fixed)")
}

func TestOfTwoDefaultClassesTheNewerCounts(t *testing.T) {
	newer := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{
		Name: "newer", CreationTimestamp: metav1.Now(), Annotations: map[string]string{k8s.AnnotationDefaultClass: "true"},
	}}
	requireRefusal(t, fresh(t, "storage: {autoGrow: {limit: 5Gi}}", newer), `storage class "newer" cannot expand`)
}

func TestSomeoneElsesObjectIsNotTakenOver(t *testing.T) {
	for _, object := range []client.Object{
		&corev1.Service{ObjectMeta: named("db-rw")}, &corev1.Secret{ObjectMeta: named("db-app")}, &corev1.ConfigMap{ObjectMeta: named("db-record")},
		&corev1.Pod{ObjectMeta: named("db-2-0")}, &corev1.PersistentVolumeClaim{ObjectMeta: named("data-db-1-0")},
	} {
		object.SetLabels(labels.Set{names.LabelCluster: "other"})
		requireRefusal(t, fresh(t, "", object), "the cluster needs "+k8s.Describe(object)+", which exists and is not its own")
		object.SetLabels(labels.Set{names.LabelCluster: "db"})
		requireAccepted(t, fresh(t, "", object))
	}
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	check := fresh(t, "{storage: {size: 1Gi, class: fast}, "+far("s3.example")+"}", &corev1.Service{ObjectMeta: named("db-ro")})
	requireRefusal(t, check, "spec.storage.class", "Secret keys", "Service db-ro")
}

func TestOnlyTheAPIServersRefusalIsFinal(t *testing.T) {
	for answer, final := range map[error]bool{apierrors.NewBadRequest("no"): true, errors.New("connection refused"): false} {
		check := fresh(t, "")
		check.Kube.WithWatch = interceptor.NewClient(check.Kube.WithWatch, interceptor.Funcs{
			Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error { return answer },
		})
		_, err := check.Render(t.Context())
		require.ErrorContains(t, err, "spec.resources or spec.podTemplate: StatefulSet db-1")
		require.Equal(t, final, fault.IsFinal(err))
	}
}

func TestChangeIsRefusedIfTheVolumesCannotFollow(t *testing.T) {
	for _, c := range [][3]string{
		{"", "storage: {size: 1Gi}", "there is no primary to copy it from"},
		{"storage: {size: 2Gi, class: fixed}", "storage: {class: fixed, autoGrow: {limit: 5Gi}}", `spec.storage.autoGrow: Forbidden: storage class "fixed" cannot expand`},
		{"", "storage: {autoGrow: {limit: 1Gi}}", "must be at least the size, 2Gi"},
		{"", "maintenance: {schedule: '0 2 * * SAT', duration: 4}", "spec.maintenance.duration"},
		{near, strings.Replace(near, "1Gi", "512Mi", 1), "volume repo-near-db-repo-0 cannot shrink; ask for at least 1Gi"},
		{"hibernated: true", "version: 18", "holdfast wake db"},
		{near, strings.Replace(near, "1Gi", "2Gi", 1), "spec.backups.repositories[0].volume.size"},
		{"version: 18", "", "the cluster runs postgres 18, which cannot be lowered"},
		{"", "instances: 1", "spec.instances: cannot be lowered while there is no primary"},
	} {
		requireRefusal(t, changed(t, c[0], c[1]), c[2])
	}
	requireAccepted(t, changed(t, "", "storage: {size: 3Gi, class: elastic}"))
	requireAccepted(t, changed(t, "", "storage: {size: 2048Mi}"))
}

func TestChangeKeepsTheEpochAndTheDefaultImage(t *testing.T) {
	check := changed(t, "", "instances: 3")
	check.Installation.Postgres = "newer"
	target, err := check.Render(t.Context())
	require.NoError(t, err)
	require.Equal(t, check.Live.Applied.Epoch, target.Epoch)
	require.Equal(t, "postgres:17", target.Image())
}

func TestClusterThatLostItsVolumesDoesNotStartEmpty(t *testing.T) {
	check := changed(t, "", "")
	check.Cluster.Status.Epoch, check.Live.Claims = check.Live.Applied.Epoch, nil
	requireRefusal(t, check, "every data volume of the cluster is gone")
}

func TestRetainedVolumesAreAdoptedFromTheLastPrimary(t *testing.T) {
	check := adopting(t, "", "instances: 1")
	target, err := check.Render(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"db-2"}, target.InstanceNames)
	require.Equal(t, check.Live.Claims[0].Labels[names.LabelEpoch], target.Epoch)
	require.True(t, slices.ContainsFunc(check.Steps(target), func(step plan.Step) bool { return step.Kind == plan.UnmarkPrimary }))
}

func TestRetainedVolumesAreRefusedInAnotherFormatOrUnmarked(t *testing.T) {
	requireRefusal(t, adopting(t, "version: 16", ""), `volume data-db-1-0 holds postgres 16, database "app", owner "app", encoding UTF8, locale C.UTF-8, and the spec asks for postgres 17`)
	check := adopting(t, "", "")
	delete(check.Live.LastPrimary().Annotations, names.AnnotationLastPrimary)
	requireRefusal(t, check, "none is marked as its last primary's")
}

func repositories(t *testing.T, check preflight.Check) error {
	t.Helper()
	target, err := check.Render(t.Context())
	require.NoError(t, err)
	return check.Repositories(t.Context(), target)
}

func TestBackupsOnAVolumeKeepAClusterFromStartingEmpty(t *testing.T) {
	check := adopting(t, near, near)
	check.Live.Claims[0].Annotations = map[string]string{names.AnnotationLastEpoch: "e2"}
	require.NoError(t, repositories(t, check), "the data is still there")

	check.Live.Claims = check.Live.Claims[:1]
	for _, permission := range []string{"", "e1"} {
		check.Cluster.Spec.StartAfreshAfter = permission
		err := repositories(t, check)
		require.ErrorContains(t, err, "left backups in volume repo-near-db-repo-0")
		require.ErrorContains(t, err, "set spec.startAfreshAfter: e2")
	}
	check.Cluster.Spec.StartAfreshAfter = "e2"
	require.NoError(t, repositories(t, check))
}

func withBucket(t *testing.T, serve http.HandlerFunc) preflight.Check {
	t.Helper()
	server := httptest.NewTLSServer(serve)
	t.Cleanup(server.Close)
	return fresh(t, far(server.URL), &corev1.Secret{ObjectMeta: named("keys"), Data: map[string][]byte{
		bucket.KeyID: []byte("id"), bucket.KeySecret: []byte("hunter2"),
		bucket.KeyAuthority: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	}})
}

func TestBackupsInABucketKeepAClusterFromStartingEmpty(t *testing.T) {
	err := repositories(t, withBucket(t, func(w http.ResponseWriter, r *http.Request) {
		listing := map[string]string{ // Epoch e2 has been emptied.
			"holdfast/shop/db/": "<CommonPrefixes><Prefix>holdfast/shop/db/e1/</Prefix></CommonPrefixes>" +
				"<CommonPrefixes><Prefix>holdfast/shop/db/e2/</Prefix></CommonPrefixes>",
			"holdfast/shop/db/e1/": "<Contents><Key>holdfast/shop/db/e1/backup.info</Key></Contents>",
		}[r.URL.Query().Get("prefix")]
		fmt.Fprint(w, "<ListBucketResult>"+listing+"</ListBucketResult>")
	}))
	require.ErrorContains(t, err, "left backups in bucket backups under holdfast/shop/db/")
	require.ErrorContains(t, err, "set spec.startAfreshAfter: e1")
}

func TestBucketThatTurnsTheKeysDownIsRefusedWithoutRepeatingThem(t *testing.T) {
	err := repositories(t, withBucket(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<Error><Code>AccessDenied</Code><Message>hunter2 is wrong</Message></Error>", http.StatusForbidden)
	}))
	require.ErrorContains(t, err, "answers AccessDenied to the keys in Secret keys")
	require.NotContains(t, err.Error(), "hunter2")
	require.True(t, fault.IsFinal(err))
}
