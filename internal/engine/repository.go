package engine

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Volumes lists the repositories that are on volumes.
func (b Blueprint) Volumes() []v1alpha1.Repository {
	return slices.DeleteFunc(slices.Clone(b.Spec.Backups.Repositories), func(r v1alpha1.Repository) bool { return r.Volume == nil })
}

// RepositoryPath is where the repository host mounts one.
func RepositoryPath(repository string) string { return "/repositories/" + repository }

// HostRepositories gives a pod the repositories' volumes. It runs on through a restore.
func (b Blueprint) HostRepositories(pod corev1.PodSpec, objects Objects) (*Member, error) {
	b.Epoch = names.Line(b.Epoch)
	var claims []corev1.PersistentVolumeClaim
	for _, repository := range b.Volumes() {
		claims = append(claims, b.Claim(names.RepositoryVolume(repository.Name), *repository.Volume))
		MountClaim(&pod, names.RepositoryVolume(repository.Name), RepositoryPath(repository.Name))
	}
	member, err := b.Member(b.Cluster.RepositoryHost(), names.ComponentRepository, corev1.PodTemplateSpec{Spec: pod}, objects, claims...)
	return &member, err
}
