package activities

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/preflight"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// errand is one look at the work on a Backup.
type errand struct {
	*Activities
	BackupInput
	backup  *v1alpha1.Backup
	cluster *v1alpha1.DatabaseCluster
	applied *engine.Manifests
	place   backups.Place
	// notYet, if set, is why no try may start now.
	notYet error
}

// runErrand repeats work until it is done, and shows in the Backup what it waits for.
func (a *Activities) runErrand(ctx context.Context, in BackupInput, step string, work func(errand, context.Context) (BackupResult, error)) (result BackupResult, err error) {
	e := errand{Activities: a, BackupInput: in}
	if err := e.read(ctx, step); err != nil && !isPending(err) {
		return result, err
	}
	own := k8s.Source{Kind: &v1alpha1.BackupList{}, Selector: k8s.Named(in.Cluster.Key(in.Request.Name))}
	err = a.wait(ctx, waiting{
		Wait: k8s.Wait{Sources: append(clusterSources(in.Cluster), own), Patience: copyPatience(&e.cluster.Spec)},
		publish: func(reason string) error {
			_, err := a.changeBackup(ctx, in.Request, func(backup *v1alpha1.Backup) { backup.Status.WaitingFor = reason })
			return err
		},
	}, func(ctx context.Context) error {
		if err = e.read(ctx, step); err == nil {
			result, err = work(e, ctx)
		}
		return err
	})
	return result, err
}

func (e *errand) read(ctx context.Context, step string) (err error) {
	if e.backup, err = e.changeBackup(ctx, e.Request, func(backup *v1alpha1.Backup) { backup.Status.Step = step }); err != nil {
		return err
	}
	e.cluster = &v1alpha1.DatabaseCluster{}
	if err := fault.NoCluster(e.Cluster.Namespace, e.Cluster.Name, e.Kube.Get(ctx, e.Cluster.Key(e.Cluster.Name), e.cluster)); err != nil {
		return err
	}
	if e.notYet = e.turn(ctx); e.notYet != nil && !isPending(e.notYet) {
		return e.notYet
	}
	record, err := inventory.ReadRecord(ctx, e.Kube, e.Cluster)
	if err != nil {
		return err
	}
	// The operation that it waits for may add the repository.
	if e.applied = record.Applied; e.applied == nil {
		return cmp.Or(e.notYet, fault.Final("cluster %s has not been provisioned", e.Cluster.Name))
	}
	i, err := e.applied.Spec.Backups.Find(e.backup.Repository())
	if err != nil {
		return cmp.Or(e.notYet, fault.Final("cluster %s %w", e.Cluster.Name, err))
	}
	e.place = e.applied.Place(i)
	e.place.Epoch = cmp.Or(e.backup.Status.Epoch, e.place.Epoch)
	return nil
}

// turn returns a *k8s.Pending while an operation or an earlier backup comes first.
func (e *errand) turn(ctx context.Context) error {
	if e.Request.Type == v1alpha1.OperationDrill {
		if e.cluster.DeletionTimestamp != nil {
			return fault.Interrupted("cluster " + e.cluster.Name + " is being deleted")
		}
		return nil
	}
	if next, ok := e.cluster.Next(); ok && e.cluster.DeletionTimestamp == nil {
		return k8s.Busy("the cluster's %s comes first", next.Type)
	}
	if e.cluster.Status.Hibernated && e.Request.Type == v1alpha1.OperationBackup && !isFinal(e.backup, e.cluster) {
		return k8s.Busy("%s", e.cluster.Hibernation())
	}
	open, err := e.queued(ctx, e.cluster)
	if len(open) > 0 && open[0].Name != e.Request.Name {
		return k8s.Busy("backup %s comes first", open[0].Name)
	}
	return err
}

// run has the agent carry a task out. Prepare, if set, completes the pod of each try.
func (e errand) run(ctx context.Context, task backups.Task, prepare func(*corev1.PodSpec, *inventory.Inventory) error) (backups.Report, error) {
	j := job{blueprint: e.applied.Blueprint, component: names.ComponentJob, work: e.Request.WorkflowID(), id: e.Request.WorkflowID()}
	if task.Verb == backups.Drill {
		j.component = names.ComponentRestore
	}
	j.pod = func(live *inventory.Inventory) (pod corev1.PodSpec, err error) {
		if e.notYet != nil {
			return pod, e.notYet
		}
		if pod, err = e.agent(ctx, j.blueprint, task); err == nil && prepare != nil {
			err = prepare(&pod, live)
		}
		return pod, err
	}
	return e.runJob(ctx, j)
}

func (e errand) task(verb backups.Verb) backups.Task {
	return e.applied.Task(verb, e.place, backups.Target{
		Label: e.backup.Status.Label, Epoch: e.backup.Status.Epoch, Serving: serving(e.cluster, e.applied.Blueprint),
	})
}

// TakeBackup waits for the Backup's place in the queue, and runs its Job.
func (a *Activities) TakeBackup(ctx context.Context, in BackupInput) (BackupResult, error) {
	return a.runErrand(ctx, in, "Take the backup", errand.take)
}

func (e errand) take(ctx context.Context) (result BackupResult, err error) {
	if e.backup.Spec.Type.Usual() == v1alpha1.Incremental && !e.applied.ReplaysLog {
		return result, fault.Final("%s has only full backups", e.applied.Spec.Engine)
	}
	task := e.task(backups.Take)
	task.ID, task.Type, task.Host = string(e.backup.UID), e.backup.Spec.Type.Usual(), e.applied.PrimaryHost()
	task.Retention, _ = v1alpha1.ParseRetention(e.place.Repository.Retention) // It was checked before it was applied.
	switch {
	case isFinal(e.backup, e.cluster) && e.cluster.DeletionTimestamp != nil && e.cluster.DeleteOptions().Policy == v1alpha1.Purge:
		task.Retention = v1alpha1.Retention{Count: 1}
	case e.cluster.Doubts(e.place.Repository.Name) && task.Retention != (v1alpha1.Retention{}):
		task.Retention, result.Message = v1alpha1.Retention{}, "nothing was expired, since the repository's last drill failed"
	default:
		for _, shelved := range e.cluster.Status.Shelved { // The restore may have to be tried again, to another time.
			task.Spared = append(task.Spared, shelved.Epoch)
		}
	}
	if e.cluster.Doubts(e.place.Repository.Name) { // It would build on what may be damaged.
		task.Type = v1alpha1.Full
	}
	report, err := e.run(ctx, task, func(pod *corev1.PodSpec, live *inventory.Inventory) error {
		primary, err := primaryOf(live)
		if err != nil {
			return err
		}
		e.applied.Reach(pod, primary)
		kind, err := engines.For(e.applied.Spec)
		if err != nil || e.cluster.DeletionTimestamp == nil { // Until then the monitor does it.
			return err
		}
		return secrets.RefreshKeys(ctx, e.Kube, kind, e.applied.Blueprint, live.Pods)
	})
	if err != nil {
		return result, err
	}
	i := slices.IndexFunc(report.Listing, func(entry backups.Entry) bool { return entry.ID == task.ID })
	if i < 0 {
		return result, fault.Final("the repository does not list the backup that was just taken")
	}
	result.Message, result.Stored = cmp.Or(report.Note, result.Message), report.Listing[i].In(e.place.Repository.Name)
	return result, e.noteListing(ctx, report)
}

// DrillBackup restores a backup onto a volume that goes with its pod.
func (a *Activities) DrillBackup(ctx context.Context, in BackupInput) (BackupResult, error) {
	return a.runErrand(ctx, in, "Restore and check the backup", func(e errand, ctx context.Context) (BackupResult, error) {
		if e.backup.Status.Phase != v1alpha1.BackupSucceeded {
			return BackupResult{}, fault.Interrupted("a Backup that is " + string(e.backup.Status.Phase) + " cannot be restored")
		}
		if err := e.useOwnProgram(ctx); err != nil {
			return BackupResult{}, err
		}
		task := e.task(backups.Drill)
		task.Query = e.applied.Spec.Backups.Verify.Query
		report, err := e.run(ctx, task, func(pod *corev1.PodSpec, _ *inventory.Inventory) error {
			engine.Mount(pod, "scratch", backups.DataFolder, e.applied.Scratch(e.Request.WorkflowID()))
			return nil
		})
		return BackupResult{Message: report.Note, RestoreTime: report.RestoreTime}, err
	})
}

// useOwnProgram is for a backup that may be of an earlier major version.
func (e *errand) useOwnProgram(ctx context.Context) error {
	record, err := inventory.ReadRecord(ctx, e.Kube, e.Cluster)
	if err != nil || record.Applied == nil || e.backup.Status.Epoch == e.applied.Epoch {
		return err
	}
	_, opening, _ := preflight.FindOwn(ctx, e.Kube, record, v1alpha1.RestorePoint{Backup: e.backup.Name}) // The agent checks for itself.
	kind, err := engines.For(opening.Spec)
	if err == nil && opening.Spec.Version != e.applied.Spec.Version {
		e.applied, err = engine.Render(kind, opening)
	}
	return err
}

// ExpireBackup deletes a backup from its repository.
func (a *Activities) ExpireBackup(ctx context.Context, in BackupInput) (BackupResult, error) {
	return a.runErrand(ctx, in, "Delete the backup's data", func(e errand, ctx context.Context) (BackupResult, error) {
		if e.backup.Status.Phase != v1alpha1.BackupSucceeded {
			return BackupResult{}, nil
		}
		report, err := e.run(ctx, e.task(backups.Remove), nil)
		if err == nil && names.SameLine(e.place.Epoch, e.applied.Epoch) {
			err = e.noteListing(ctx, report)
		}
		return BackupResult{}, err
	})
}
