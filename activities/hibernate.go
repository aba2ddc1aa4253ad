package activities

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
)

func (s *step) planHibernation(ctx context.Context, hibernated bool) ([]plan.Step, error) {
	target, check := *s.live.Applied, s.check()
	if primary := check.Live.Primary(); primary != "" && !slices.Contains(target.InstanceNames, primary) {
		return nil, fault.Final("a change that was cut short has left %s as the primary; apply a spec first", primary)
	}
	target.Hibernated = hibernated
	return plan.Upgrade(check.Goal(&target)), s.aim(ctx, &target)
}

// planFinalWake is for a teardown that finds the cluster stopped, and still has its final backup to take.
func (s *step) planFinalWake(ctx context.Context) ([]plan.Step, error) {
	if taken, err := s.takenFinal(ctx); err != nil || taken != nil || len(s.live.Applied.Spec.Backups.Repositories) == 0 {
		return nil, err
	}
	return plan.WakeForBackup(s.check().Goal(s.live.Applied)), s.aim(ctx, s.live.Applied)
}

// stopHelpers leaves a drill's pod, which needs neither.
func (s *step) stopHelpers(ctx context.Context) error {
	return s.stop(ctx, s.Cluster.Labels(), func(object client.Object) bool { return names.Member(object) == "" })
}

func (s *step) rouse(ctx context.Context) error {
	s.live.Applied.Hibernated, s.live.Applied.Spec.Hibernated = false, s.target.Spec.Hibernated // So that setting it again counts as a change.
	if err := s.live.Save(ctx, s.Kube); err != nil {
		return err
	}
	return s.changeStatus(ctx, func(status *v1alpha1.ClusterStatus) { status.Hibernated = false })
}
