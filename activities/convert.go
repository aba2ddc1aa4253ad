package activities

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// conversion is the Job of a major upgrade. Like a restore's, it fills a volume that is discarded unless it comes to serve.
func (s *step) conversion(ctx context.Context, pod func(*inventory.Inventory) (corev1.PodSpec, error)) job {
	return job{blueprint: s.target.Blueprint, component: names.ComponentRestore, work: restoreWork, id: runID(ctx) + string(backups.Convert), pod: pod}
}

// converting is that Job once it has caught up. It has no further try, as the primary is about to stop.
func (s *step) converting(ctx context.Context) (backups.Report, error) {
	return s.runJob(ctx, s.conversion(ctx, func(*inventory.Inventory) (corev1.PodSpec, error) {
		return corev1.PodSpec{}, fault.Final("the pod that upgrades the copy was lost")
	}))
}

func (s *step) followPrimary(ctx context.Context) error {
	claim, err := s.seedVolume(ctx)
	if err != nil {
		return err
	}
	report, err := s.runJob(ctx, s.conversion(ctx, reaching(s.target, func() (corev1.PodSpec, error) {
		return s.target.ConvertingPod(s.engine, s.Installation.Worker, backups.Convert, s.live.Applied, volumeOf(claim.Name))
	})))
	if isPending(err) && report.Progress == backups.Following {
		return nil
	}
	return err
}

// handOver tells the copy where the log stands, so that it takes no earlier shutdown of the primary for the last.
func (s *step) handOver(ctx context.Context) error {
	switch report, err := s.converting(ctx); {
	case !isPending(err):
		return err
	case report.Progress == backups.Uncued:
		return fault.Final("the copy no longer follows the primary")
	}
	through, err := s.db.Flush(ctx)
	if err != nil {
		return err
	}
	return s.eachConverter(func(pod *corev1.Pod) error { return s.Kube.Annotate(ctx, pod, names.AnnotationThrough, through) })
}

func (s *step) eachConverter(do func(*corev1.Pod) error) (err error) {
	for _, pod := range s.live.Pods {
		if labels.SelectorFromSet(s.Cluster.Work(restoreWork)).Matches(labels.Set(pod.Labels)) {
			err = errors.Join(err, client.IgnoreNotFound(do(&pod)))
		}
	}
	return err
}

// awaitConverted goes by the agent's last word, which comes a second before the kubelet's.
func (s *step) awaitConverted(ctx context.Context) error {
	claim, err := s.seedVolume(ctx)
	if err != nil || filled(claim) {
		return err
	}
	report, err := s.converting(ctx)
	if pending, ok := errors.AsType[*k8s.Pending](err); ok && report.Note == "" {
		// A kubelet may miss one change of a pod, and then refreshes its files only a minute later.
		if pending.Urgent = true; time.Since(s.nudged) > time.Second && (report.Progress == backups.Following || report.Progress == backups.Uncued) {
			s.nudged = time.Now()
			return cmp.Or(s.eachConverter(func(pod *corev1.Pod) error { return s.Kube.Touch(ctx, pod, names.AnnotationTouched) }), err)
		}
	} else if ok || err == nil {
		return s.seeded(ctx, claim, report.Note)
	}
	return err
}

func (s *step) analyze(ctx context.Context) error {
	if !s.live.Unanalyzed {
		return s.removeJobs(ctx, s.Cluster, s.Cluster.Work(prepareWork))
	}
	_, err := s.runJob(ctx, job{
		blueprint: s.target.Blueprint, component: names.ComponentJob, work: prepareWork, id: runID(ctx) + string(backups.Analyze),
		pod: reaching(s.target, func() (corev1.PodSpec, error) {
			return s.agent(ctx, s.target.Blueprint, s.target.ConversionTask(backups.Analyze, ""))
		}),
	})
	if fault.IsFinal(err) { // The data serves all the same, and another try would fail too.
		trouble := "some tables may have no statistics, so run ANALYZE: " + err.Error()
		s.Kube.Announce(ctx, s.resource, false, "NotAnalyzed", trouble)
		err = s.changeStatus(ctx, func(status *v1alpha1.ClusterStatus) { status.Operation.Note += "; " + trouble })
	}
	if err != nil {
		return err
	}
	s.live.Unanalyzed = false
	if err := s.live.Save(ctx, s.Kube); err != nil {
		return err
	}
	return s.analyze(ctx)
}

// reaching is a job's pod that connects to the primary.
func reaching(m *engine.Manifests, build func() (corev1.PodSpec, error)) func(*inventory.Inventory) (corev1.PodSpec, error) {
	return func(live *inventory.Inventory) (corev1.PodSpec, error) {
		primary, err := primaryOf(live)
		if err != nil {
			return corev1.PodSpec{}, err
		}
		pod, err := build()
		m.Reach(&pod, primary)
		return pod, err
	}
}
