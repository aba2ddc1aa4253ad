package activities

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

func (s *step) purgeBackups(ctx context.Context) error {
	if !s.resource.DeleteOptions().AbandonBackups && s.secrets.Epoch != "" {
		repositories := s.resource.Spec.WithDefaults().Backups.Repositories
		for _, manifests := range []*engine.Manifests{s.live.Applied, s.live.Target} {
			if manifests != nil {
				repositories = slices.Concat(manifests.Spec.Backups.Repositories, repositories)
			}
		}
		done := map[string]bool{}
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
	return s.Kube.Sweep(ctx, k8s.Sweep{
		Kinds: []client.ObjectList{&v1alpha1.BackupList{}}, Selector: client.InNamespace(s.Cluster.Namespace),
		Spare: func(backup client.Object) bool { return backup.(*v1alpha1.Backup).Spec.Cluster != s.Cluster.Name },
	})
}

// emptyBucket deletes this epoch alone. Another may belong to a cluster of the same name in another Kubernetes cluster.
func (s *step) emptyBucket(ctx context.Context, repository v1alpha1.Repository) error {
	folder, err := s.secrets.Bucket(ctx, repository.S3)
	if folder == nil {
		return err
	}
	for range 10 {
		found, err := folder.RemoveSome(ctx, s.secrets.Epoch)
		if err != nil {
			if s.target != nil {
				_ = secrets.RefreshKeys(ctx, s.Kube, s.engine, s.target.Blueprint, nil) // Their owner may have mended them. If not, err stands.
			}
			return s.abandonable("repository " + repository.Name + ": " + err.Error())
		}
		if found == 0 {
			return nil
		}
	}
	return k8s.Busy("deleting the files of repository %s", repository.Name)
}

func (s *step) purgeVolumes(ctx context.Context) error {
	return s.sweep(ctx, s.Cluster.Labels(), nil, &corev1.PersistentVolumeClaimList{})
}

func (s *step) purgeSecrets(ctx context.Context) error {
	return s.sweep(ctx, s.Cluster.Labels(), nil, &corev1.SecretList{})
}
