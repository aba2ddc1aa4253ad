package preflight

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// Origin is a v1alpha1.Source that has been looked up.
type Origin struct {
	Place  backups.Place
	Target backups.Target
	// Base is the backup that a restore is expected to start from. It is empty if only the repository can say.
	Base backups.Entry
	// Sealed is as in inventory.Catalog.
	Sealed bool
}

// Find looks a source up for a cluster, and refuses it as far as the catalog allows. The agent checks again in the repository.
func Find(ctx context.Context, kube *k8s.Client, reader *engine.Manifests, source *v1alpha1.Source) (Origin, error) {
	origin := Origin{
		Place:  backups.Place{Cluster: names.Cluster{Namespace: cmp.Or(source.Namespace, reader.Cluster.Namespace), Name: source.Cluster}},
		Target: backups.Target{Label: source.Backup},
	}
	if err := fault.Invalid(source.Validate(nil)); err != nil {
		return origin, err
	}
	if source.Time != "" && !reader.ReplaysLog {
		return origin, fault.Final("%s cannot be restored to a time; name a backup, or leave the time out for the newest", reader.Spec.Engine)
	}
	if source.Time != "" {
		origin.Target.Time, _ = v1alpha1.ParseTime(source.Time) // It is valid.
	}
	if source.S3 != nil {
		origin.Place.Repository = v1alpha1.Repository{Name: source.S3.Bucket, S3: source.S3, Encryption: source.Encryption}
		return origin, nil
	}
	catalog, err := catalogOf(ctx, kube, origin.Place.Cluster, reader)
	if err != nil {
		return origin, err
	}
	if catalog.Spec.Engine != reader.Spec.Engine {
		return origin, fault.Final("cluster %s runs %s, and this one %s", source.Cluster, catalog.Spec.Engine, reader.Spec.Engine)
	}
	origin.Place.Epoch, origin.Target.Serving, origin.Sealed = catalog.Serving.Epoch, catalog.Serving, catalog.Sealed
	repository, err := origin.byName(ctx, kube, source)
	if err != nil {
		return origin, err
	}
	i, err := catalog.Spec.Backups.Find(repository)
	if err != nil {
		return origin, fault.Final("cluster %s %w", source.Cluster, err)
	}
	if repository == "" && catalog.Serving.Epoch == "" { // Volumes seldom outlive what held the catalog.
		i = catalog.Spec.Backups.ForFinal()
	}
	if newest, known := catalog.Newest(); known && repository == "" && source.Backup == "" && !reader.ReplaysLog { // No log makes up for an older one.
		i = newest
	}
	origin.Place.Repository = catalog.Spec.Backups.Repositories[i]
	listing, known := catalog.Listings[origin.Place.Repository.Location()]
	if origin.Target.Epoch != "" && !names.SameLine(origin.Target.Epoch, origin.Place.Epoch) { // It is of an earlier cluster of that name.
		origin.Place.Epoch, known = origin.Target.Epoch, false
	}
	if !known {
		return origin, nil
	}
	candidates, err := listing.Choose(origin.Target, time.Now())
	if err == nil {
		origin.Base, err = candidates[0], candidates[0].Fits(reader.Format(), reader.VolumeBytes())
	}
	return origin, within("repository "+origin.Place.Repository.Name+" of "+source.Cluster, err)
}

// FindOwn is Find for a cluster's own backups, of whichever major version. It also returns the blueprint that opens them.
func FindOwn(ctx context.Context, kube *k8s.Client, record *inventory.Record, point v1alpha1.RestorePoint) (Origin, engine.Blueprint, error) {
	source := &v1alpha1.Source{Cluster: record.Applied.Cluster.Name, RestorePoint: point}
	origin, err := Find(ctx, kube, record.Applied, source)
	opening := record.Opening(origin.Base.Format)
	if opening.Spec.Version != record.Applied.Spec.Version {
		err = origin.Base.Fits(origin.Base.Format, opening.VolumeBytes())
	}
	return origin, opening, err
}

// catalogOf stands in for one that is missing with what the cluster has applied, or with the reader's own repositories
// if that takes the source's name, as after the loss of the Kubernetes cluster.
func catalogOf(ctx context.Context, kube *k8s.Client, source names.Cluster, reader *engine.Manifests) (*inventory.Catalog, error) {
	catalog, err := inventory.ReadCatalog(ctx, kube, source)
	if err != nil || catalog.Spec != nil {
		return catalog, err
	}
	record, err := inventory.ReadRecord(ctx, kube, source)
	switch {
	case err != nil:
		return nil, err
	case record.Applied != nil:
		catalog.Follow(record.Applied.Blueprint, time.Time{})
	case source == reader.Cluster && len(reader.Spec.Backups.Repositories) > 0:
		catalog.Spec = reader.Spec
	default:
		return nil, fault.Final("namespace %s has no cluster %s, and no list of its backups; to read its bucket, set spec.source.s3", source.Namespace, source.Name)
	}
	return catalog, nil
}

// byName turns the name of a Backup into its label, and returns the repository to read. Any other name is a label.
func (o *Origin) byName(ctx context.Context, kube *k8s.Client, source *v1alpha1.Source) (string, error) {
	if source.Backup == "" || len(validation.IsDNS1123Subdomain(source.Backup)) > 0 {
		return source.Repository, nil
	}
	var backup v1alpha1.Backup
	switch exists, err := kube.Find(ctx, o.Place.Cluster.Key(source.Backup), &backup); {
	case err != nil:
		return "", err
	case !exists || backup.Spec.Cluster != source.Cluster:
		return "", fault.Final("cluster %s has no Backup %s; see: holdfast backup list %s", source.Cluster, source.Backup, source.Cluster)
	case backup.Status.Phase != v1alpha1.BackupSucceeded:
		return "", fault.Final("Backup %s cannot be restored: it is %s", backup.Name, cmp.Or(backup.Status.Phase, "Queued"))
	case cmp.Or(source.Repository, backup.Status.Repository) != backup.Status.Repository:
		return "", fault.Final("Backup %s is in repository %s, not %s", backup.Name, backup.Status.Repository, source.Repository)
	}
	o.Target.Label, o.Target.Epoch = backup.Status.Label, backup.Status.Epoch
	return backup.Status.Repository, nil
}

// cloning is the spec's source while it still counts, which is until the cluster has data.
func (c Check) cloning(target *engine.Manifests) *v1alpha1.Source {
	if c.Live.Provisioned(c.Cluster) || len(c.Live.Data()) > 0 {
		return nil
	}
	return target.Spec.Source
}

// source checks that all exists that the restore's pod mounts.
func (c Check) source(ctx context.Context, target *engine.Manifests) error {
	source := c.cloning(target)
	if source == nil {
		return nil
	}
	origin, err := Find(ctx, c.Kube, target, source)
	if err == nil {
		err = origin.Reachable(ctx, c.Kube, target)
	}
	return within("spec.source", err)
}

// Reachable checks that the volume and the keys exist with which the origin is read.
func (o Origin) Reachable(ctx context.Context, kube *k8s.Client, reader *engine.Manifests) error {
	e, err := engines.For(reader.Spec)
	if err != nil {
		return err
	}
	pod, err := reader.Agent(e, "", reader.Task(backups.Restore, o.Place, o.Target), false)
	for _, reference := range k8s.References(&pod) {
		if err == nil && reference.Name != reader.Cluster.TLSSecret() {
			err = kube.Resolve(ctx, reader.Cluster.Namespace, reference)
		}
	}
	return within("repository "+o.Place.Repository.Name, err)
}

// sourceBucket checks that a bucket that is read with the user's own keys opens, and has the source's folder.
func (c Check) sourceBucket(ctx context.Context, target *engine.Manifests) error {
	source := c.cloning(target)
	if source == nil {
		return nil
	}
	origin, err := Find(ctx, c.Kube, target, source)
	s3 := origin.Place.Repository.S3
	if err != nil || s3 == nil || origin.Place.Epoch != "" {
		return err
	}
	var secret corev1.Secret
	if err := c.Kube.Get(ctx, target.Cluster.Key(s3.SecretName), &secret); err != nil {
		return err
	}
	keys, err := bucket.ReadKeys(&secret)
	if err != nil {
		return within("spec.source", err)
	}
	switch epochs, err := listEpochs(ctx, origin.Place.Cluster, s3, keys); {
	case err != nil:
		return fault.Final("spec.source: %w", err)
	case len(epochs) == 0:
		return fault.Final("spec.source: bucket %s has nothing under %s; check the cluster's name and its namespace", s3.Bucket, origin.Place.Cluster.BucketPrefix())
	}
	return nil
}
