package preflight_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/preflight"
)

const (
	both = "backups: {repositories: [{name: near, volume: {size: 1Gi}}, {name: far, s3: {endpoint: s3.example, bucket: backups, secretName: keys}}]}"
	// oldEpoch is that of cluster old, and olderEpoch that of an earlier one of its name.
	oldEpoch, olderEpoch = "e0000002aaa", "e0000001zzz"
)

// besideOld checks a new cluster in a namespace that has the catalog and the Backups of cluster old.
func besideOld(t *testing.T, spec string) preflight.Check {
	t.Helper()
	backup := func(name string, phase v1alpha1.BackupPhase, repository, epoch, label string) client.Object {
		return &v1alpha1.Backup{ObjectMeta: named(name), Spec: v1alpha1.BackupSpec{Cluster: "old"}, Status: v1alpha1.BackupStatus{
			Phase: phase, StoredBackup: v1alpha1.StoredBackup{Repository: repository, Epoch: epoch, Label: label},
		}}
	}
	check := fresh(t, spec,
		backup("nightly", v1alpha1.BackupSucceeded, "near", oldEpoch, "F2020"), backup("remote", v1alpha1.BackupSucceeded, "far", oldEpoch, "R"),
		backup("ancient", v1alpha1.BackupSucceeded, "near", olderEpoch, "A"), backup("expired", v1alpha1.BackupExpired, "near", oldEpoch, "E"))
	check.Kube.WithWatch = interceptor.NewClient(check.Kube.WithWatch, interceptor.Funcs{
		Create: func(ctx context.Context, kube client.WithWatch, object client.Object, options ...client.CreateOption) error {
			object.SetUID("uid") // The fake gives none.
			return kube.Create(ctx, object, options...)
		},
	})
	catalog, err := inventory.ReadCatalog(t.Context(), check.Kube, names.Cluster{Namespace: "shop", Name: "old"})
	require.NoError(t, err)
	catalog.Spec, catalog.Serving = &fresh(t, both).Cluster.Spec, backups.Period{Epoch: oldEpoch}
	entry := func(year int, bytes int64, format string) backups.Entry {
		return backups.Entry{Period: catalog.Serving, Label: fmt.Sprint("F", year), Ended: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC), DatabaseBytes: bytes, Format: format}
	}
	catalog.Listings = map[string]backups.Listing{"near": {entry(2018, 1, "postgres 16"), entry(2019, 3<<30, ""), entry(2020, 1, ""), entry(2022, 1, "")}}
	require.NoError(t, catalog.Save(t.Context(), check.Kube))
	return check
}

// find is for cluster db, whose spec has a volume and a bucket.
func find(t *testing.T, text string) (preflight.Origin, error) {
	t.Helper()
	var source v1alpha1.Source
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &source))
	check := besideOld(t, "")
	reader, err := check.Render(t.Context())
	require.NoError(t, err)
	reader.Spec.Backups = fresh(t, both).Cluster.Spec.Backups
	return preflight.Find(t.Context(), check.Kube, reader, &source)
}

func TestFindPicksTheRepositoryTheKeysAndTheBackup(t *testing.T) {
	// The namespace, the repository, the epoch whose keys open it, the label asked for, and the backup to start from.
	for source, want := range map[string][]string{
		"{cluster: old}": {"shop", "near", oldEpoch, "", "F2022"},
		"{cluster: old, time: '2021-01-01 00:00+01'}":      {"shop", "near", oldEpoch, "", "F2020"},
		"{cluster: old, backup: nightly}":                  {"shop", "near", oldEpoch, "F2020", "F2020"},
		"{cluster: old, backup: F2020}":                    {"shop", "near", oldEpoch, "F2020", "F2020"},
		"{cluster: old, backup: remote}":                   {"shop", "far", oldEpoch, "R", ""},
		"{cluster: old, backup: ancient}":                  {"shop", "near", olderEpoch, "A", ""},
		"{cluster: old, namespace: lost, s3: {bucket: b}}": {"lost", "b", "", "", ""},
		"{cluster: db}":                                    {"shop", "far", "", "", ""},
	} {
		origin, err := find(t, source)
		require.NoError(t, err, source)
		require.Equal(t, want, []string{origin.Place.Cluster.Namespace, origin.Place.Repository.Name, origin.Place.Epoch, origin.Target.Label, origin.Base.Label}, source)
	}
}

func TestWithoutALogTheNewestBackupOfAnyRepositoryIsTaken(t *testing.T) {
	check := besideOld(t, "")
	catalog, err := inventory.ReadCatalog(t.Context(), check.Kube, names.Cluster{Namespace: "shop", Name: "old"})
	require.NoError(t, err)
	final := backups.Entry{Period: catalog.Serving, Label: "final", Ended: time.Date(2023, 1, 1, 0, 0, 0, 0, time.UTC)}
	catalog.Listings[catalog.Spec.Backups.Repositories[1].Location()] = backups.Listing{final}
	require.NoError(t, catalog.Save(t.Context(), check.Kube))
	reader, err := check.Render(t.Context())
	require.NoError(t, err)
	for replaysLog, want := range map[bool]string{true: "F2022", false: "final"} {
		reader.ReplaysLog = replaysLog
		origin, err := preflight.Find(t.Context(), check.Kube, reader, &v1alpha1.Source{Cluster: "old"})
		require.NoError(t, err)
		require.Equal(t, want, origin.Base.Label)
	}
}

func TestFindRefusesWhatTheCatalogRulesOut(t *testing.T) {
	for source, want := range map[string]string{
		"{cluster: other}":                                 "namespace shop has no cluster other, and no list of its backups",
		"{cluster: old, repository: other}":                `cluster old has no repository "other" (available: near, far)`,
		"{cluster: old, time: '2021-01-01 00:00'}":         "is ambiguous",
		"{cluster: old, time: '2017-01-01T00:00Z'}":        "repository near of old: no backup covers 2017-01-01T00:00:00Z; it can restore from 2018",
		"{cluster: old, time: '2999-01-01T00:00Z'}":        "is in the future",
		"{cluster: old, backup: F2018}":                    "backup F2018 holds postgres 16, and the spec asks for postgres 17",
		"{cluster: old, backup: F2019}":                    "holds 3.0 GiB, which does not fit",
		"{cluster: old, backup: weekly}":                   "cluster old has no Backup weekly",
		"{cluster: db, backup: nightly}":                   "cluster db has no Backup nightly",
		"{cluster: old, backup: expired}":                  "it is Expired",
		"{cluster: old, backup: nightly, repository: far}": "is in repository near, not far",
	} {
		_, err := find(t, source)
		require.ErrorContains(t, err, want)
		require.True(t, fault.IsFinal(err), source)
	}
}

func TestCloneIsRefusedWithoutWhatItsPodMounts(t *testing.T) {
	requireRefusal(t, besideOld(t, "source: {cluster: old}"), "spec.source: repository near: PersistentVolumeClaim repo-near-old-repo-0 does not exist")
	requireRefusal(t, besideOld(t, "source: {cluster: old, repository: far}"), "spec.source: repository far: Secret old-bucket-keys does not exist")
}

func TestSourceCountsOnlyUntilThereIsData(t *testing.T) {
	for _, check := range []preflight.Check{changed(t, "", "source: {cluster: gone}"), adopting(t, "", "source: {cluster: gone}")} {
		target, err := check.Render(t.Context())
		require.NoError(t, err)
		for _, step := range check.Steps(target) {
			require.NotEqual(t, plan.RestoreData, step.Kind)
		}
	}
}

func TestEncryptionCannotBeSwitchedInARepositoryThatIsInUse(t *testing.T) {
	requireRefusal(t, changed(t, near, "backups: {repositories: [{name: near, volume: {size: 1Gi}, encryption: {secretName: k}}]}"), "cannot be switched on or off")
}
