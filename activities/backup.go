package activities

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/metrics"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// BackupInput is a request of a Backup, and the cluster that it is of.
type BackupInput struct {
	Request v1alpha1.Request `json:"request"`
	Cluster names.Cluster    `json:"cluster"`
	Began   time.Time        `json:"began"`
}

// changeBackup edits the status of a Backup that still asks for the request. Any other ends the workflow.
func (a *Activities) changeBackup(ctx context.Context, request v1alpha1.Request, edit func(*v1alpha1.Backup)) (*v1alpha1.Backup, error) {
	backup := &v1alpha1.Backup{}
	return backup, gone(a.Kube.ChangeStatus(ctx, client.ObjectKey{Namespace: request.Namespace, Name: request.Name}, backup, func() error {
		if next, ok := backup.Next(); !ok || next != request {
			return fault.ErrSuperseded
		}
		edit(backup)
		return nil
	}))
}

// BeginBackup marks a Backup as being worked on.
func (a *Activities) BeginBackup(ctx context.Context, request v1alpha1.Request) (BackupInput, error) {
	backup, err := a.changeBackup(ctx, request, func(backup *v1alpha1.Backup) {
		if backup.Status.Progress = (v1alpha1.Progress{Step: "Start"}); request.Type == v1alpha1.OperationBackup {
			backup.SetPhase(v1alpha1.BackupRunning, "")
			backup.Status.StartedAt = cmp.Or(backup.Status.StartedAt, new(metav1.Now()))
		}
	})
	return BackupInput{Request: request, Cluster: names.Cluster{Namespace: request.Namespace, Name: backup.Spec.Cluster}, Began: time.Now()}, err
}

// QueueBackup registers a Backup on its cluster. That write and the delete are ordered by the API server, so a teardown
// either sees the Backup or the Backup is refused.
func (a *Activities) QueueBackup(ctx context.Context, in BackupInput) error {
	cluster := &v1alpha1.DatabaseCluster{}
	return fault.NoCluster(in.Cluster.Namespace, in.Cluster.Name, a.Kube.ChangeStatus(ctx, in.Cluster.Key(in.Cluster.Name), cluster, func() error {
		if cluster.DeletionTimestamp != nil && !slices.Contains(cluster.Status.Backups, in.Request.Name) {
			return fault.Final("cluster %s is being deleted", cluster.Name)
		}
		cluster.Status.Enqueue(in.Request.Name)
		return nil
	}))
}

// BackupResult is what the work on a Backup has found.
type BackupResult struct {
	Message     string                `json:"message,omitempty"`
	Stored      v1alpha1.StoredBackup `json:"stored,omitzero"`
	RestoreTime time.Duration         `json:"restoreTime,omitempty"`
}

// BackupOutcome is how the work on a Backup ended.
type BackupOutcome struct {
	BackupInput
	BackupResult
	Result v1alpha1.Result `json:"result"`
}

func (in BackupOutcome) record(backup *v1alpha1.Backup) {
	if backup.Status.Progress = (v1alpha1.Progress{}); in.Request.Type != v1alpha1.OperationBackup {
		backup.EndErrand(in.Request, v1alpha1.Errand{Result: in.Result, Message: in.Message, RestoreMilliseconds: in.RestoreTime.Milliseconds()})
		return
	}
	backup.SetPhase(v1alpha1.BackupPhase(in.Result), in.Message)
	backup.Status.StoredBackup, backup.Status.FinishedAt = in.Stored, new(metav1.Now())
}

// FinishBackup records the outcome once the work's pods are gone, so that a Backup that has ended needs nothing.
func (a *Activities) FinishBackup(ctx context.Context, in BackupOutcome) error {
	err := a.wait(ctx, waiting{Wait: k8s.Wait{Sources: clusterSources(in.Cluster)}}, func(ctx context.Context) error {
		return a.removeJobs(ctx, in.Cluster, in.Cluster.Work(in.Request.WorkflowID()))
	})
	if err != nil {
		return err
	}
	if err := a.leaveQueue(ctx, in); err != nil {
		return err
	}
	// A follower takes the resource's removal for an expiry's success.
	purged := in.Request.Type == v1alpha1.OperationExpire && in.Result == v1alpha1.Succeeded
	backup, err := a.changeBackup(ctx, in.Request, func(backup *v1alpha1.Backup) {
		if !purged {
			in.record(backup)
		}
	})
	if errors.Is(err, fault.ErrSuperseded) {
		return nil
	}
	if err != nil {
		return err
	}
	metrics.Ended(in.Request.Type, in.Result, in.Began)
	normal := !in.Result.Bad() && (in.Request.Type != v1alpha1.OperationBackup || in.Result != v1alpha1.Succeeded || in.Message == "")
	a.Kube.Announce(ctx, backup, normal, string(in.Request.Type)+string(in.Result), cmp.Or(in.Message, "Label "+backup.Status.Label))
	if !purged {
		return nil
	}
	return a.Kube.Remove(ctx, backup)
}

// leaveQueue also notes the outcome on the cluster. It comes before the Backup has its own, after which no workflow is started for it again.
func (a *Activities) leaveQueue(ctx context.Context, in BackupOutcome) error {
	backup := &v1alpha1.Backup{}
	exists, err := a.Kube.Find(ctx, in.Cluster.Key(in.Request.Name), backup)
	if err != nil || exists && backup.UID != in.Request.UID { // The place in the queue is now another Backup's of the same name.
		return err
	}
	if next, ok := backup.Next(); ok && next == in.Request {
		in.record(backup)
	}
	cluster := &v1alpha1.DatabaseCluster{}
	return client.IgnoreNotFound(a.Kube.ChangeStatus(ctx, in.Cluster.Key(in.Cluster.Name), cluster, func() error {
		switch {
		case in.Request.Type == v1alpha1.OperationDrill && backup.Status.Drill.Number == in.Request.Action:
			cluster.NoteDrill(backup)
		case in.Request.Type == v1alpha1.OperationBackup && slices.Contains(cluster.Status.Backups, in.Request.Name):
			cluster.NoteBackup(backup)
		}
		cluster.Status.Backups = slices.DeleteFunc(cluster.Status.Backups, func(name string) bool { return name == in.Request.Name })
		return nil
	}))
}
