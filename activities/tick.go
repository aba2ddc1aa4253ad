package activities

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/schedule"
)

// Due is one tick of a Schedule.
type Due struct {
	schedule.Tick
	At time.Time `json:"at"`
}

// AskDue asks for a backup or a drill of each repository. A Schedule that the cluster no longer has removes itself.
func (a *Activities) AskDue(ctx context.Context, due Due) error {
	cluster := &v1alpha1.DatabaseCluster{}
	exists, err := a.Kube.Find(ctx, due.Key(due.Name), cluster)
	if err != nil {
		return err
	}
	if !exists || cluster.UID != due.UID {
		return a.schedules().Remove(ctx, due.Tick)
	}
	record, err := inventory.ReadRecord(ctx, a.Kube, due.Cluster)
	if err != nil || record.Applied == nil || cluster.DeletionTimestamp != nil || cluster.Status.Hibernated {
		return err
	}
	spec := &record.Applied.Spec.Backups
	line, scheduled := due.Kind.Cron(spec)
	if !scheduled {
		return a.schedules().Remove(ctx, due.Tick)
	}
	if line.Repeats(due.At) {
		return nil
	}
	all, err := a.starter(ctx).Backups(ctx, due.Namespace, due.Name)
	for _, repository := range spec.Repositories {
		elsewhere := func(b v1alpha1.Backup) bool { return b.Repository() != repository.Name }
		if err == nil {
			err = a.askOf(ctx, due, repository.Name, slices.DeleteFunc(slices.Clone(all), elsewhere))
		}
	}
	return err
}

// askOf asks for nothing that is still under way, or that has been done since it was due.
func (a *Activities) askOf(ctx context.Context, due Due, repository string, earlier []v1alpha1.Backup) error {
	kind := v1alpha1.Full
	if due.Kind == schedule.Incremental {
		kind = v1alpha1.Incremental
	}
	for _, backup := range earlier {
		_, drilling := backup.Asked(v1alpha1.OperationDrill)
		drilled := drilling || backup.Status.Drill.FinishedAt != nil && !backup.Status.Drill.FinishedAt.Time.Before(due.At)
		taken := (kind == v1alpha1.Incremental || backup.Spec.Type.Usual() == kind) && (!backup.Status.Phase.Ended() || !backup.CreationTimestamp.Time.Before(due.At))
		if due.Kind == schedule.Drill && drilled || due.Kind != schedule.Drill && taken {
			return nil
		}
	}
	if due.Kind == schedule.Drill {
		if _, err := a.starter(ctx).Drill(ctx, due.Namespace, due.Name, repository); !fault.IsFinal(err) { // There is no backup yet, which BackedUp says.
			return err
		}
		return nil
	}
	return client.IgnoreAlreadyExists(a.Kube.Create(ctx, &v1alpha1.Backup{
		ObjectMeta: due.Meta(due.Name + "-" + repository + "-" + string(due.Kind[:4]) + "-" + due.At.UTC().Format("20060102-150405")),
		Spec:       v1alpha1.BackupSpec{Cluster: due.Name, Repository: repository, Type: kind},
	}))
}
