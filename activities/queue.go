package activities

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// queued returns the Backups in a cluster's queue, without those that have ended or were deleted.
func (a *Activities) queued(ctx context.Context, cluster *v1alpha1.DatabaseCluster) ([]*v1alpha1.Backup, error) {
	var open []*v1alpha1.Backup
	for _, name := range cluster.Status.Backups {
		backup := &v1alpha1.Backup{}
		exists, err := a.Kube.Find(ctx, names.Of(cluster).Key(name), backup)
		if err != nil {
			return nil, err
		}
		if next, ok := backup.Next(); exists && ok && next.Type != v1alpha1.OperationDrill {
			open = append(open, backup)
		}
	}
	return open, nil
}

// requestBackups also queues them, so that a delete that follows at once waits for them.
func (s *step) requestBackups(ctx context.Context) error {
	for _, repository := range s.target.Spec.Backups.Repositories {
		if !slices.Contains(s.Names, repository.Name) {
			continue
		}
		backup, err := s.firstBackup(ctx, repository)
		if err != nil {
			return err
		}
		if err := s.changeStatus(ctx, func(status *v1alpha1.ClusterStatus) { status.Enqueue(backup) }); err != nil {
			return err
		}
	}
	if !s.live.Unprepared || len(s.Names) < len(s.target.Spec.Backups.Repositories) {
		return nil
	}
	if err := s.removeJobs(ctx, s.Cluster, s.Cluster.Work(prepareWork)); err != nil {
		return err
	}
	s.live.Unprepared = false
	return s.live.Save(ctx, s.Kube)
}

// firstBackup is named after the run: a repository that comes back, or an adopted cluster, needs another.
func (s *step) firstBackup(ctx context.Context, repository v1alpha1.Repository) (string, error) {
	backup := &v1alpha1.Backup{
		ObjectMeta: s.Cluster.Meta(s.Cluster.Backup(repository.Name+"-first", runID(ctx))),
		Spec:       v1alpha1.BackupSpec{Cluster: s.Cluster.Name, Repository: repository.Name},
	}
	return backup.Name, client.IgnoreAlreadyExists(s.Kube.Create(ctx, backup))
}

// awaitBackups does not wait for a pod that cannot start, which the operation may be about to mend.
func (s *step) awaitBackups(ctx context.Context) error {
	var pods corev1.PodList
	if err := s.Kube.List(ctx, &pods, k8s.Labelled(s.Cluster.Namespace, s.Cluster.Component(names.ComponentJob))); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if !ended && (k8s.Young(&pod) || k8s.Working(&pod)) {
			return k8s.Busy("a backup is running in pod %s. To go on without it: holdfast backup cancel %s -n %s", pod.Name, s.Cluster.Name, s.Cluster.Namespace)
		}
	}
	return nil
}

// settleBackups can trust the queue, which takes no more once the cluster is being deleted.
func (s *step) settleBackups(ctx context.Context) error {
	open, err := s.queued(ctx, s.resource)
	if err != nil {
		return err
	}
	if len(open) == 0 {
		return s.removeAllJobs(ctx)
	}
	deadline := s.resource.DeletionTimestamp.Add(time.Duration(s.resource.Spec.WithDefaults().Deletion.BackupDeadlineSeconds) * time.Second)
	if s.resource.DeleteOptions().RunningBackups == v1alpha1.WaitForBackups && !s.resource.Status.Hibernated && time.Now().Before(deadline) {
		return k8s.Waiting("backup %s has until %s (%s). To go on without it: holdfast delete %s -n %s --backups cancel",
			open[0].Name, deadline.UTC().Format(time.RFC3339), open[0].Status.Text(), s.Cluster.Name, s.Cluster.Namespace)
	}
	waiting := k8s.Waiting("backup %s is being cancelled", open[0].Name)
	for _, backup := range slices.Backward(open) { // From the back, so that none moves up and starts.
		running, _ := backup.Next()
		if err := client.IgnoreNotFound(s.Kube.Annotate(ctx, backup, v1alpha1.AnnotationCancel, running.WorkflowID())); err != nil {
			return err
		}
	}
	return waiting
}
