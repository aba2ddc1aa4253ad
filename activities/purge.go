package activities

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// purgeBackups leaves a final backup, with its entry in the catalog.
func (s *step) purgeBackups(ctx context.Context) error {
	final, kept, err := s.keptByPurge(ctx)
	if err != nil {
		return err
	}
	if !s.resource.DeleteOptions().AbandonBackups && s.secrets.Epoch != "" {
		repositories := s.resource.Spec.WithDefaults().Backups.Repositories
		for _, manifests := range []*engine.Manifests{s.live.Applied, s.live.Target} {
			if manifests != nil {
				repositories = slices.Concat(manifests.Spec.Backups.Repositories, repositories)
			}
		}
		done := map[string]bool{kept.Location(): true}
		for _, repository := range repositories {
			if repository.S3 == nil || done[repository.Location()] {
				continue
			}
			if err := s.emptyBucket(ctx, repository); err != nil {
				return err
			}
			done[repository.Location()] = true
		}
	}
	catalog, err := inventory.ReadCatalog(ctx, s.Kube, s.Cluster)
	if err != nil {
		return err
	}
	if catalog.Spec != nil {
		catalog.Spec.Backups.Repositories = slices.DeleteFunc(catalog.Spec.Backups.Repositories, func(r v1alpha1.Repository) bool { return r.Name != kept.Name })
	}
	if err := catalog.Save(ctx, s.Kube); err != nil {
		return err
	}
	return s.Kube.Sweep(ctx, k8s.Sweep{
		Kinds: []client.ObjectList{&v1alpha1.BackupList{}}, Selector: client.InNamespace(s.Cluster.Namespace),
		Spare: func(backup client.Object) bool {
			return backup.(*v1alpha1.Backup).Spec.Cluster != s.Cluster.Name || backup.GetName() == final
		},
	})
}

// emptyBucket deletes this line of epochs alone. Another may belong to a cluster of the same name in another Kubernetes cluster.
func (s *step) emptyBucket(ctx context.Context, repository v1alpha1.Repository) error {
	folder, err := s.secrets.Bucket(ctx, repository.S3)
	if folder == nil {
		return err
	}
	for range 10 {
		epochs, err := folder.Epochs(ctx)
		own := slices.IndexFunc(epochs, func(epoch string) bool { return names.IsEpoch(epoch) && names.SameLine(epoch, s.secrets.Epoch) })
		if err == nil && own < 0 {
			return nil
		}
		if err == nil {
			err = folder.RemoveSome(ctx, epochs[own])
		}
		if err != nil {
			if s.target != nil {
				_ = secrets.RefreshKeys(ctx, s.Kube, s.engine, s.target.Blueprint, nil) // Their owner may have mended them. If not, err stands.
			}
			return s.abandonable("repository " + repository.Name + ": " + err.Error())
		}
	}
	return k8s.Busy("deleting the files of repository %s", repository.Name)
}

func (s *step) purgeVolumes(ctx context.Context) error {
	_, kept, err := s.keptByPurge(ctx)
	if err != nil {
		return err
	}
	needed := func(claim client.Object) bool {
		return kept.Volume != nil && claim.GetName() == s.Cluster.RepositoryClaim(kept.Name)
	}
	return s.sweep(ctx, s.Cluster.Labels(), needed, &corev1.PersistentVolumeClaimList{})
}

func (s *step) purgeSecrets(ctx context.Context) error {
	_, kept, err := s.keptByPurge(ctx)
	if err != nil {
		return err
	}
	needed := func(secret client.Object) bool {
		return len(kept.Secrets()) > 0 && secret.GetName() == s.Cluster.KeysSecret()
	}
	return s.sweep(ctx, s.Cluster.Labels(), needed, &corev1.SecretList{})
}
