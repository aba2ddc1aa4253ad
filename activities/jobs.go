package activities

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/health"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

const jobTries = 3

// removeJobs waits until the Jobs' pods and scratch volumes are gone. It gives up on one whose node has gone silent: a Job has no data of
// its own, and a backup that never finishes is not listed in its repository.
func (a *Activities) removeJobs(ctx context.Context, cluster names.Cluster, selector labels.Set) error {
	jobs := k8s.Sweep{Kinds: []client.ObjectList{&batchv1.JobList{}, &corev1.PodList{}, &corev1.PersistentVolumeClaimList{}}, Selector: k8s.Labelled(cluster.Namespace, selector)}
	err := a.Kube.Sweep(ctx, jobs)
	if isPending(err) {
		jobs.Spare = func(object client.Object) bool { return !k8s.Overdue(object) }
		jobs.Options = []client.DeleteOption{client.GracePeriodSeconds(0)}
		return cmp.Or(a.Kube.Sweep(ctx, jobs), err)
	}
	return err
}

func (s *step) removeAllJobs(ctx context.Context) error {
	return cmp.Or(s.removeJobs(ctx, s.Cluster, s.Cluster.Component(names.ComponentJob)), s.removeJobs(ctx, s.Cluster, s.Cluster.Component(names.ComponentRestore)))
}

// job is work that a pod does.
type job struct {
	blueprint engine.Blueprint
	component names.Component
	// work labels the Jobs, and id names them.
	work, id string
	// pod is called before each try, and may say why none can start.
	pod func(live *inventory.Inventory) (corev1.PodSpec, error)
}

// runJob returns the report of the first try that succeeds. The Jobs of earlier tries stay, so that it knows where it is.
func (a *Activities) runJob(ctx context.Context, j job) (backups.Report, error) {
	var failure error
	for try := 1; try <= jobTries; try++ {
		var live batchv1.Job
		exists, err := a.Kube.Find(ctx, j.blueprint.Cluster.Key(j.blueprint.Cluster.Job(j.id, try)), &live)
		if err == nil && !exists {
			err = a.startJob(ctx, j, try)
		}
		if err != nil {
			return backups.Report{}, err
		}
		report, err := a.jobReport(ctx, &live)
		if !errors.Is(err, k8s.ErrJobFailed) {
			return report, err
		}
		failure = err
	}
	if trouble := health.Repositories(ctx, a.Kube, j.blueprint); trouble != nil {
		return backups.Report{}, fault.Final("after %d tries, %w; %s", jobTries, failure, trouble.Error())
	}
	return backups.Report{}, fault.Final("after %d tries, %w", jobTries, failure)
}

// jobReport adds what an agent has said last to its Job's state. Only a report that is new in this try counts as progress.
func (a *Activities) jobReport(ctx context.Context, live *batchv1.Job) (report backups.Report, err error) {
	pod, err := a.Kube.JobResult(ctx, live)
	if pod == nil || !engine.RunsAgent(pod) {
		return report, err
	}
	pieces := int64(1)
	if err == nil { // The runtime stores a long line in pieces of 16 KiB, and each counts as a line.
		pieces = 1000
	}
	log, logErr := a.Kube.Logs(ctx, pod, pod.Spec.Containers[0].Name, pieces)
	log = bytes.TrimSpace(log)
	log = log[bytes.LastIndexByte(log, '\n')+1:]
	if err == nil {
		err = cmp.Or(logErr, json.Unmarshal(log, &report))
		return report, err
	}
	_ = json.Unmarshal(log, &report) // It may not have started, or have been killed.
	switch {
	case isPending(err):
		return report, &k8s.Pending{Reason: cmp.Or(report.Progress, err.Error()), Progress: live.CreationTimestamp.Unix()}
	case report.Final:
		return report, fault.Final("%s", report.Error)
	case report.Error != "":
		return report, fmt.Errorf("%s %w: %s", k8s.Describe(live), k8s.ErrJobFailed, report.Error)
	}
	return report, err
}

func (a *Activities) startJob(ctx context.Context, j job, try int) error {
	live, err := inventory.Read(ctx, a.Kube, j.blueprint.Cluster)
	if err != nil {
		return err
	}
	pod, err := j.pod(live)
	if err != nil {
		return err
	}
	created := j.blueprint.Job(j.component, j.work, j.id, try, pod)
	if err := client.IgnoreAlreadyExists(a.Kube.Create(ctx, created)); err != nil {
		return fmt.Errorf("create %s: %w", k8s.Describe(created), err)
	}
	return k8s.Busy("%s is starting", k8s.Describe(created))
}

// agent is the pod for a task.
func (a *Activities) agent(ctx context.Context, blueprint engine.Blueprint, task backups.Task) (corev1.PodSpec, error) {
	e, err := engines.For(blueprint.Spec)
	if err != nil {
		return corev1.PodSpec{}, err
	}
	source := task.Place.Cluster
	hosted := task.Place.Repository.Volume != nil
	if hosted {
		if hosted, err = a.Kube.Find(ctx, source.Key(source.RepositoryHost()), &appsv1.StatefulSet{}); err != nil {
			return corev1.PodSpec{}, err
		}
	}
	return blueprint.Agent(e, a.Installation.Worker, task, hosted)
}

func primaryOf(live *inventory.Inventory) (*corev1.Pod, error) {
	if live.Primary() == "" {
		return nil, k8s.Waiting("the cluster has no primary")
	}
	return live.Pod(live.Primary()), nil
}
