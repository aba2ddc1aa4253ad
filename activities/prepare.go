package activities

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
)

const prepareWork = "prepare"

func (s *step) prepareRepositories(ctx context.Context) error {
	if host := s.target.RepositoryHost; host != nil {
		if err := s.healthy(ctx, []string{host.Set.Name}); err != nil {
			return err
		}
	}
	var err error
	prepare := job{
		blueprint: s.target.Blueprint, component: names.ComponentJob, work: prepareWork, id: runID(ctx) + s.target.Epoch,
		pod: func(live *inventory.Inventory) (corev1.PodSpec, error) {
			primary, err := primaryOf(live)
			if err != nil {
				return corev1.PodSpec{}, err
			}
			return s.engine.PrepareJob(s.target.Blueprint, primary)
		},
	}
	if s.engine.ReplaysLog() {
		_, err = s.runJob(ctx, prepare)
	}
	for _, repository := range s.target.Spec.Backups.Repositories {
		if repository.Volume != nil && err == nil {
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: s.Cluster.Meta(s.Cluster.RepositoryClaim(repository.Name))}
			err = s.Kube.Annotate(ctx, claim, names.AnnotationLastEpoch, s.target.Epoch)
		}
	}
	return err
}
