package activities

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/k8s"
)

func isFinal(backup *v1alpha1.Backup, cluster *v1alpha1.DatabaseCluster) bool {
	return backup.Annotations[v1alpha1.AnnotationFinal] == string(cluster.UID)
}

// takenFinal is the final backup that has succeeded, in this run of the teardown or an earlier one, or nil.
func (s *step) takenFinal(ctx context.Context) (*v1alpha1.Backup, error) {
	all, err := s.starter(ctx).Backups(ctx, s.Cluster.Namespace, s.Cluster.Name)
	for _, backup := range slices.Backward(all) {
		if isFinal(&backup, s.resource) && backup.Status.Phase == v1alpha1.BackupSucceeded {
			return &backup, err
		}
	}
	return nil, err
}

// keptByPurge names the final backup and its repository. Both are empty if none was asked for.
func (s *step) keptByPurge(ctx context.Context) (string, v1alpha1.Repository, error) {
	final, err := s.takenFinal(ctx)
	if final == nil && err == nil && s.resource.DeleteOptions().FinalBackup {
		err = fault.Final("the Backup resource of the final backup is gone, so the purge cannot tell what to keep. "+
			"To leave all that is in buckets: holdfast delete %s -n %s --abandon-backups", s.Cluster.Name, s.Cluster.Namespace)
	}
	if final == nil {
		return "", v1alpha1.Repository{}, err
	}
	catalog, err := inventory.ReadCatalog(ctx, s.Kube, s.Cluster)
	if err != nil {
		return "", v1alpha1.Repository{}, err
	}
	spec := cmp.Or(catalog.Spec, s.resource.Spec.WithDefaults())
	i, err := spec.Backups.Find(final.Status.Repository)
	if err != nil {
		return "", v1alpha1.Repository{}, fault.Final("the final backup %s cannot be kept: the cluster %w", final.Name, err)
	}
	return final.Name, spec.Backups.Repositories[i], nil
}

// finalBackup puts itself in the queue, which takes no other Backup once the cluster is being deleted.
func (s *step) finalBackup(ctx context.Context) error {
	if taken, err := s.takenFinal(ctx); err != nil || taken != nil {
		return err
	}
	wayOut := fmt.Sprintf("To go on without it: holdfast delete %s -n %s --no-final-backup", s.Cluster.Name, s.Cluster.Namespace)
	if s.live.Applied == nil || len(s.live.Applied.Spec.Backups.Repositories) == 0 {
		return fault.Final("nothing was deleted, since there is no repository for the final backup. %s", wayOut)
	}
	repositories := &s.live.Applied.Spec.Backups
	backup := &v1alpha1.Backup{
		ObjectMeta: s.Cluster.Meta(s.Cluster.Backup("final", runID(ctx))),
		Spec:       v1alpha1.BackupSpec{Cluster: s.Cluster.Name, Repository: repositories.Repositories[repositories.ForFinal()].Name},
	}
	backup.Annotations = map[string]string{v1alpha1.AnnotationFinal: string(s.resource.UID)}
	exists, err := s.Kube.Find(ctx, client.ObjectKeyFromObject(backup), backup)
	if err == nil && !exists {
		if err := s.db.Disconnect(ctx); err != nil { // A write after the backup would be lost.
			return k8s.Waiting("%s. %s", err.Error(), wayOut)
		}
		if err = s.changeStatus(ctx, func(status *v1alpha1.ClusterStatus) { status.Enqueue(backup.Name) }); err == nil {
			err = s.Kube.Create(ctx, backup)
		}
	}
	switch status := backup.Status; {
	case err != nil || status.Phase == v1alpha1.BackupSucceeded:
		return err
	case status.Phase.Ended():
		return fault.Final("nothing was deleted, since the final backup %s is %s: %s. To try again: holdfast retry %s -n %s. %s",
			backup.Name, status.Phase, status.Message, s.Cluster.Name, s.Cluster.Namespace, wayOut)
	}
	return k8s.Waiting("backup %s (%s). %s", backup.Name, cmp.Or(backup.Status.Text(), "Queued"), wayOut)
}
