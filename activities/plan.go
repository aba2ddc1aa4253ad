package activities

import (
	"context"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/preflight"
	"github.com/holdfast-db/holdfast/k8s"
)

// Plan checks what the operation that holds the turn asks for, records that as the target, and returns the steps to it.
// For an undo, the target is what was last applied. A final error means that nothing has changed.
func (a *Activities) Plan(ctx context.Context, in StepInput) (steps []plan.Step, err error) {
	err = a.runStep(ctx, in, func(s *step, ctx context.Context) error {
		if err = s.awaitNewPods(ctx); err == nil {
			steps, err = s.plan(ctx)
		}
		return err
	})
	return steps, err
}

// awaitNewPods gives a StatefulSet that has just been made a moment, so that the plan sees the volume that it is about to get.
func (s *step) awaitNewPods(ctx context.Context) error {
	for _, set := range s.live.Sets {
		if k8s.Young(&set) && *set.Spec.Replicas > 0 && s.live.Pod(set.Name) == nil && s.target != nil {
			live, err := inventory.Read(ctx, s.Kube, s.Cluster)
			if s.live = live.As(s.target.Epoch); err != nil {
				return err
			}
			return k8s.Waiting("StatefulSet %s has no pod yet", set.Name)
		}
	}
	return nil
}

func (s *step) check() preflight.Check {
	return preflight.Check{Kube: s.Kube, Cluster: s.resource.DeepCopy(), Live: s.live.As(s.live.Epoch()), Installation: s.Installation}
}

func (s *step) plan(ctx context.Context) ([]plan.Step, error) {
	check, op, applied := s.check(), s.resource.Status.Operation, s.live.Applied
	action, _ := s.resource.Action()
	switch {
	case op.Type == v1alpha1.OperationRepair:
		s.live = check.Live
		return s.planRepair(ctx)
	case (op.Action > 0 || s.Undoing) && applied == nil:
		return nil, fault.Final("no spec has been applied to the cluster; see: holdfast status %s", s.Cluster.Name)
	case (op.Type == v1alpha1.OperationHibernate || op.Type == v1alpha1.OperationWake) && !s.Undoing:
		return s.planHibernation(ctx, op.Type == v1alpha1.OperationHibernate)
	case op.Type == v1alpha1.OperationTeardown:
		return s.planFinalWake(ctx)
	case op.Action > 0 && applied.Hibernated && !s.Undoing:
		return nil, fault.Final("%s", s.resource.Hibernation())
	case op.Type.Urgent():
		return s.planEmergency(ctx, action)
	case op.Type == v1alpha1.OperationSwitchover && s.Undoing && len(s.resource.Fenced()) > 0: // The rest is for repairs.
		return nil, nil
	case s.live.CutOver == op.WorkflowID: // A run that was lost has got past its point of no return.
		return plan.Upgrade(check.Goal(applied)), s.aim(ctx, applied)
	case s.Undoing || op.Type == v1alpha1.OperationRestart:
		goal := check.Goal(applied)
		goal.Restart = !s.Undoing
		steps := plan.Upgrade(goal)
		return steps, s.aim(ctx, applied)
	case op.Type == v1alpha1.OperationSwitchover:
		candidates, err := switchoverCandidates(s.live, action.To)
		return plan.Switchover(check.Goal(applied), candidates), err
	case op.Type == v1alpha1.OperationRestore || op.Type == v1alpha1.OperationRollback:
		return s.planEpoch(ctx, action)
	case op.Type == v1alpha1.OperationRenewTLS:
		return plan.RenewTLS(), nil
	case op.Type == v1alpha1.OperationRotateCA:
		return plan.RotateCA(action.Revoke), nil
	case op.Type == v1alpha1.OperationDiscard:
		return s.planDiscard(ctx)
	case op.Type == v1alpha1.OperationGrow:
		return s.planGrowth(ctx)
	case s.live.RunID == runID(ctx) && s.live.Target != nil: // An earlier attempt got this far.
		return check.Steps(s.live.Target), nil
	case op.Type == v1alpha1.OperationUpdate:
		if check.Cluster.Spec, check.Update, check.Image = *applied.Spec, true, action.Image; action.Image != "" && applied.Spec.Image != "" {
			return nil, fault.Final("spec.image names the cluster's image; change it there")
		}
	}
	target, err := check.Whole(ctx)
	if err != nil {
		return nil, err
	}
	steps := check.Steps(target)
	if waits := check.Waits(target, steps, s.Rehearsal, time.Now()); len(waits) > 0 && op.Action == 0 {
		return waits[:1], nil
	}
	return steps, s.aim(ctx, target)
}

func (s *step) planGrowth(ctx context.Context) ([]plan.Step, error) {
	check, storage := s.check(), s.live.Applied.Storage()
	next, grows := storage.NextSize()
	if !grows {
		return nil, fault.Final("spec.storage.autoGrow allows no more than the present %s", &storage.Size)
	}
	check.Cluster.Spec, check.Grown = *s.live.Applied.Spec, &next
	target, err := check.Render(ctx)
	if err != nil {
		return nil, err
	}
	return plan.Grow(check.Goal(target)), s.aim(ctx, target)
}

func (s *step) aim(ctx context.Context, target *engine.Manifests) error {
	record := s.live.Record
	record.Lowering = plan.Lowering(target, record)
	record.Target, record.RunID, record.Inherited = target, runID(ctx), len(s.live.As(target.Epoch).Data()) > 0
	return record.Save(ctx, s.Kube)
}

// switchoverCandidates lists the ready standbys, or the one that was asked for by its own name or its pod's.
func switchoverCandidates(live *inventory.Inventory, to string) ([]string, error) {
	primary := live.Primary()
	standbys := slices.DeleteFunc(slices.Clone(live.Applied.InstanceNames), func(name string) bool { return name == primary || !live.Ready(name) })
	switch {
	case primary == "":
		return nil, fault.Final("there is no primary to switch from")
	case len(standbys) == 0:
		return nil, fault.Final("there is no ready standby to switch to")
	case to == "":
		return standbys, nil
	}
	name, err := live.Applied.Cluster.FindInstance(to, "ready standby", standbys)
	return []string{name}, err
}
