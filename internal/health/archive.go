package health

import (
	"context"
	"fmt"
	"time"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

var noRepository = v1alpha1.Verdict{Reason: v1alpha1.ReasonNoRepository, Message: "No repository is set; add one to spec.backups.repositories."}

var noLog = v1alpha1.Verdict{Reason: v1alpha1.ReasonNoLog, Message: "This engine archives no log: only its backups can be restored."}

func (e Exam) archive(ctx context.Context, r *Report) error {
	switch {
	case len(e.Spec.Backups.Repositories) == 0:
		r.Archiving = noRepository
	case !e.Engine.ReplaysLog():
		r.Archiving = noLog
	case r.Pulse.ArchiveFailing:
		cause := "see: holdfast logs " + e.Cluster.Name + " " + r.Primary + " -n " + e.Cluster.Namespace
		quick, cancel := context.WithTimeout(ctx, time.Second) // The next pulse is waiting.
		defer cancel()
		if trouble := Repositories(quick, e.Kube, e.Blueprint); trouble != nil {
			cause = trouble.Error()
		}
		r.Archiving = v1alpha1.Verdict{Reason: "Failing", Message: sentence("The log is not being archived, and piles up on the primary's volume; %s", cause)}
	default:
		r.Archiving = v1alpha1.Verdict{True: true, Reason: "Working", Message: "The log reaches every repository."}
	}
	// Holdfast's own copy goes with the Kubernetes cluster, and the backups are then of no use without the user's.
	for _, repository := range e.Spec.Backups.Repositories {
		if repository.Encryption != nil && (r.Archiving.True || r.Archiving == noLog) {
			reason, err := trouble(secrets.Store{Kube: e.Kube, Cluster: e.Cluster, Epoch: e.Epoch}.CheckPassphrase(ctx, repository))
			if err != nil {
				return err
			}
			if reason != "" {
				r.Archiving = v1alpha1.Verdict{Reason: "PassphraseLost", Message: sentence("%s", reason)}
			}
		}
	}
	return nil
}

// Repositories says which one is out of order, in plainer words than a backup tool's.
func Repositories(ctx context.Context, kube *k8s.Client, blueprint engine.Blueprint) error {
	for _, repository := range blueprint.Spec.Backups.Repositories {
		if err := reach(ctx, kube, blueprint.Cluster, repository.S3); err != nil {
			return fmt.Errorf("repository %s: %w", repository.Name, err)
		}
	}
	return nil
}

func reach(ctx context.Context, kube *k8s.Client, cluster names.Cluster, s3 *v1alpha1.S3) error {
	if s3 == nil {
		_, err := kube.Running(ctx, cluster.Key(cluster.RepositoryHost()))
		return err
	}
	folder, err := secrets.Store{Kube: kube, Cluster: cluster}.Bucket(ctx, s3)
	if folder != nil {
		_, err = folder.Epochs(ctx)
	}
	return err
}
