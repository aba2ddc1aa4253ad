package activities

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/health"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/plan"
)

// planRepair looks for itself, so that it acts on nothing that has passed since it was asked for.
func (s *step) planRepair(ctx context.Context) ([]plan.Step, error) {
	faults, err := health.Drift(ctx, s.Kube, s.resource, s.live)
	if err != nil {
		return nil, err
	}
	if s.live.Applied == nil {
		return plan.Repair(faults), s.recordAgain(ctx)
	}
	if plan.Astray(s.live) {
		return plan.Upgrade(s.check().Goal(s.live.Applied)), s.aim(ctx, s.live.Applied)
	}
	if s.live.Applied.Hibernated {
		return nil, nil
	}
	if s.live.Unprepared || s.live.Unanalyzed { // Those of the last try.
		if err := s.removeJobs(ctx, s.Cluster, s.Cluster.Work(prepareWork)); err != nil {
			return nil, err
		}
	}
	if health.Abandoned(s.resource, s.live) {
		cutOver := func(o v1alpha1.Outcome) bool { return o.RunID == s.live.RunID && o.WorkflowID == s.live.CutOver }
		if slices.ContainsFunc(s.resource.Status.History, cutOver) {
			faults = append(faults, plan.Fault{Remedy: plan.Prune, Cause: "a change of epoch stopped before it had tidied up"})
		}
		if err := s.aim(ctx, s.live.Applied); err != nil {
			return nil, err
		}
	}
	exam := health.Exam{
		Blueprint: s.live.Applied.Blueprint, InstancesToCommit: s.live.Applied.InstancesToCommit,
		Kube: s.Kube, Engine: s.engine, DB: s.db, Resource: s.resource, Pods: s.live.InstancePods(),
		Cordoned: func(name string) bool {
			var node corev1.Node
			return s.Kube.Get(ctx, client.ObjectKey{Name: name}, &node) == nil && node.Spec.Unschedulable
		},
	}
	pulse, err := s.db.Pulse(ctx, exam.Pods)
	report, err := exam.Examine(ctx, pulse, err)
	if err != nil {
		return nil, err
	}
	faults = append(faults, report.Faults...)
	return plan.Repair(faults), s.noteFindings(ctx, faults)
}

// noteFindings has the outcome name what a repair mends besides its cause, since that may cost a standby its volume.
func (s *step) noteFindings(ctx context.Context, faults []plan.Fault) error {
	others := sets.New[string]()
	for _, found := range faults {
		others.Insert(found.Cause)
	}
	if others.Delete(s.resource.Status.Operation.Cause).Len() == 0 {
		return nil
	}
	return s.changeStatus(ctx, func(status *v1alpha1.ClusterStatus) {
		status.Operation.Note = "found that " + strings.Join(sets.List(others), "; ")
	})
}

// recordAgain renders the spec in place of a record that was deleted.
func (s *step) recordAgain(ctx context.Context) error {
	if s.resource.Status.Epoch == "" || s.resource.Stalled() || s.resource.Supersedes(s.resource.Status.Settled) {
		return fault.Final("ConfigMap %s is missing, and the spec is not the one that runs; apply one that works", s.Cluster.Record())
	}
	target, err := s.check().Render(ctx)
	if err != nil {
		return err
	}
	return s.aim(ctx, target)
}

func (s *step) tend(ctx context.Context) error {
	live, err := inventory.Read(ctx, s.Kube, s.Cluster)
	if err != nil {
		return err
	}
	chores, err := s.db.Chores(ctx, live.InstancePods())
	for _, chore := range chores {
		err = errors.Join(err, chore.Do(ctx))
	}
	return err
}
