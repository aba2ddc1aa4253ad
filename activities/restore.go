package activities

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/preflight"
	"github.com/holdfast-db/holdfast/k8s"
)

const restoreWork = "restore"

// planEpoch plans a restore or a rollback: the applied spec, on other volumes.
func (s *step) planEpoch(ctx context.Context, action v1alpha1.Action) ([]plan.Step, error) {
	check, applied := s.check(), s.live.Applied
	var (
		source  *v1alpha1.Source
		opening engine.Blueprint
	)
	if action.Type == v1alpha1.OperationRestore {
		source, check.Epoch = &v1alpha1.Source{Cluster: s.Cluster.Name, RestorePoint: action.Point}, names.NextEpoch(applied.Epoch, time.Now())
		origin, found, err := preflight.FindOwn(ctx, s.Kube, s.live.Record, action.Point)
		if opening, err = found, cmp.Or(err, origin.Reachable(ctx, s.Kube, applied)); err != nil {
			return nil, err
		}
		if len(check.Live.As(check.Epoch).Data()) > 0 {
			return nil, k8s.Waiting("epoch %s is of this very second", check.Epoch)
		}
	} else {
		shelved := check.Live.Shelved()
		if len(shelved) == 0 {
			return nil, fault.Final("there is nothing to roll back to: no volumes have been set aside")
		}
		if check.Epoch = shelved[0].Epoch; check.Live.As(check.Epoch).LastPrimary() == nil {
			return nil, fault.Final("no volume of epoch %s is marked as its last primary's; mark the one with the newest data: kubectl annotate pvc NAME %s=true",
				check.Epoch, names.AnnotationLastPrimary)
		}
		opening = s.live.Opening(check.Live.As(check.Epoch).LastPrimary().Annotations[names.AnnotationFormat])
	}
	check.Cluster.Spec, check.Program, check.Live = *opening.Spec, new(opening.Program()), check.Live.As(check.Epoch)
	target, err := check.Render(ctx)
	if err != nil {
		return nil, err
	}
	goal := check.Goal(target)
	goal.Source = source
	return plan.Upgrade(goal), s.aim(ctx, target)
}

// seedVolume makes an instance's volume ahead of its StatefulSet. It is marked as the one to start from once it has been filled.
func (s *step) seedVolume(ctx context.Context) (*corev1.PersistentVolumeClaim, error) {
	member, _ := s.target.Member(s.Names[0])
	claim := member.Set.Spec.VolumeClaimTemplates[0].DeepCopy()
	claim.Namespace, claim.Name = s.Cluster.Namespace, s.target.DataClaim(member.Set.Name)
	claim.Labels = labels.Merge(claim.Labels, member.Set.Spec.Selector.MatchLabels)
	claim.Annotations = labels.Merge(claim.Annotations, labels.Set{names.AnnotationUnproven: "true"})
	exists, err := s.Kube.Find(ctx, client.ObjectKeyFromObject(claim), claim)
	if err == nil && !exists {
		err = s.Kube.Create(ctx, claim)
	}
	if err == nil && !filled(claim) && (claim.Annotations[names.AnnotationUnproven] == "" || claim.Labels[names.LabelEpoch] != s.target.Epoch) {
		err = fault.Final("volume %s is in the way, and may hold data", claim.Name)
	}
	return claim, err
}

func filled(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Annotations[names.AnnotationLastPrimary] != ""
}

func volumeOf(claim string) corev1.VolumeSource {
	return corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
}

func (s *step) restoreData(ctx context.Context) error {
	claim, err := s.seedVolume(ctx)
	if err != nil || filled(claim) {
		return err
	}
	report, err := s.runJob(ctx, job{
		blueprint: s.target.Blueprint, component: names.ComponentRestore, work: restoreWork, id: runID(ctx) + restoreWork,
		pod: func(*inventory.Inventory) (corev1.PodSpec, error) { return s.restorePod(ctx, claim.Name) },
	})
	// The agent's last word comes after its server has stopped, and a second before the kubelet's.
	if err != nil && (!isPending(err) || report.Note == "") {
		return err
	}
	return s.seeded(ctx, claim, report.Note)
}

func (s *step) seeded(ctx context.Context, claim *corev1.PersistentVolumeClaim, note string) error {
	if err := s.changeStatus(ctx, func(status *v1alpha1.ClusterStatus) { status.Operation.Note = note }); err != nil {
		return err
	}
	return s.Kube.Annotate(ctx, claim, names.AnnotationLastPrimary, "true")
}

func (s *step) restorePod(ctx context.Context, claim string) (pod corev1.PodSpec, err error) {
	origin, err := preflight.Find(ctx, s.Kube, s.target, s.Source)
	if err != nil {
		return pod, err
	}
	task := s.target.Task(backups.Restore, origin.Place, origin.Target)
	if epoch := origin.Target.Serving.Epoch; epoch != "" && origin.Target.Label == "" {
		source := s.engine.Open(s.Kube, origin.Place.Cluster, epoch)
		defer source.Close()
		task.Through, err = source.Flush(ctx)
		live, liveErr := inventory.Read(ctx, s.Kube, origin.Place.Cluster)
		task.Sealed = origin.Sealed && live.Applied == nil
		// It waits for a failover. Without a primary after that, the archive has all there is to have.
		electing := slices.ContainsFunc(live.InstancePods(), func(pod corev1.Pod) bool { return k8s.PodReady(&pod) }) &&
			time.Since(activity.GetInfo(ctx).ScheduledTime) < 40*time.Second
		if liveErr != nil || err != nil && (!isPending(err) || electing) {
			return pod, cmp.Or(liveErr, err)
		}
	}
	pod, err = s.agent(ctx, s.target.Blueprint, task)
	engine.Mount(&pod, names.DataVolume, backups.DataFolder, volumeOf(claim))
	return pod, err
}

// abandonRestore undoes one that has stopped nothing.
func (s *step) abandonRestore(ctx context.Context) error {
	if s.live.Applied == nil || s.live.Running(s.live.Applied.Epoch) != s.live.Applied.Epoch { // An earlier one has, and a repair follows.
		return s.removeJobs(ctx, s.Cluster, s.Cluster.Work(restoreWork))
	}
	if err := s.discardUnproven(ctx, s.live.Applied.Epoch); err != nil {
		return err
	}
	return s.dropTarget(ctx, s.Cluster)
}
