package activities

import (
	"cmp"
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// StepInput is one step of the operation that holds a cluster's turn.
type StepInput struct {
	Cluster   names.Cluster `json:"cluster"`
	plan.Step `json:",inline"`
	// Undoing says that the step is part of an undo.
	Undoing bool `json:"undoing,omitempty"`
	// Rehearsal is the result of the one that this run has passed.
	Rehearsal string `json:"rehearsal,omitempty"`
}

// step is one attempt at a step.
type step struct {
	*Activities
	StepInput
	// resource is read again before each check.
	resource *v1alpha1.DatabaseCluster
	// live is as the attempt found it.
	live *inventory.Inventory
	// target is nil only while a cluster is being taken apart.
	target *engine.Manifests
	// spec is the target's, or without one the resource's.
	spec    *v1alpha1.ClusterSpec
	engine  engine.Engine
	db      engine.Database
	secrets secrets.Store
	// lockedOut says that this attempt has ended the logins that have no resource.
	lockedOut bool
	// handingOver says that it has begun a switchover that was not planned, which it then sees through.
	handingOver bool
	// nudged is when pods were last hurried.
	nudged time.Time
}

// changeStatus edits the status of a cluster whose turn this run holds.
func (s *step) changeStatus(ctx context.Context, edit func(*v1alpha1.ClusterStatus)) error {
	return gone(s.Kube.ChangeStatus(ctx, s.Cluster.Key(s.Cluster.Name), s.resource, func() error {
		if err := holds(ctx, s.resource); err != nil {
			return err
		}
		edit(&s.resource.Status)
		return nil
	}))
}

func (s *step) publish(ctx context.Context, waitingFor string) error {
	return s.changeStatus(ctx, func(status *v1alpha1.ClusterStatus) {
		status.Operation.Activity = activityNumber(activity.GetInfo(ctx))
		s.resource.Advance(v1alpha1.Progress{Step: s.Summary, WaitingFor: waitingFor}, s.Disrupts)
	})
}

func (a *Activities) runStep(ctx context.Context, in StepInput, check func(*step, context.Context) error) (err error) {
	tenure, guarded := &tenure{kube: a.Kube, resource: in.Cluster.Key(in.Cluster.Name), attempt: activity.GetInfo(ctx)}, *a
	guarded.Kube = a.Kube.Guarded(tenure.guard)
	s := &step{Activities: &guarded, StepInput: in, resource: &v1alpha1.DatabaseCluster{}}
	if err := tenure.renew(func() error { return s.publish(ctx, "") }); err != nil {
		return err
	}
	if s.live, err = inventory.Read(ctx, s.Kube, in.Cluster); err != nil {
		return err
	}
	s.spec = s.resource.Spec.WithDefaults()
	if s.target = s.live.Current(); s.target != nil {
		// A restore that was cut short is no concern of what interrupts it, which goes by the epoch that last served.
		op := s.resource.Status.Operation.Type
		if applied := s.live.Applied; applied != nil && applied.Epoch != s.target.Epoch && (op == v1alpha1.OperationTeardown || op.Urgent()) {
			s.target = applied
		}
		s.spec, s.live = s.target.Spec, s.live.As(cmp.Or(in.Epoch, s.target.Epoch))
	}
	if s.engine, err = engines.For(s.spec); err != nil {
		return err
	}
	epoch := cmp.Or(s.live.Epoch(), s.resource.Status.Epoch)
	if s.target != nil {
		epoch = cmp.Or(in.Epoch, s.target.Epoch)
	}
	s.secrets, s.db = secrets.Store{Kube: s.Kube, Cluster: in.Cluster, Epoch: epoch}, s.engine.Open(s.Kube, in.Cluster, epoch)
	defer s.db.Close()
	if s.target != nil {
		s.secrets.Hosts = s.target.PublishedHosts()
	}

	first := true
	return a.wait(ctx, s.waiting(ctx), func(ctx context.Context) error {
		if !first {
			s.resource = &v1alpha1.DatabaseCluster{}
			look := func() error {
				return cmp.Or(gone(a.Kube.Get(ctx, tenure.resource, s.resource)), holds(ctx, s.resource))
			}
			if err := tenure.renew(look); err != nil {
				return err
			}
		}
		if first = false; in.Holding {
			s.db.Hold(ctx)
		}
		return check(s, ctx)
	})
}

func (s *step) waiting(ctx context.Context) waiting {
	w := waiting{
		Wait:    k8s.Wait{Sources: clusterSources(s.Cluster), Patience: patience(&s.resource.Spec)},
		publish: func(reason string) error { return s.publish(ctx, reason) },
	}
	switch op := s.resource.Status.Operation; {
	case op.Type == v1alpha1.OperationTeardown && s.Kind != plan.AwaitPrimary: // That is a wake for the final backup.
		w.Patience = 0 // There is nothing to go back to. It says what it waits for, and goes on once that is mended.
	case s.Kind == plan.Analyze: // One table can take long. A newer request still takes over.
		w.Patience = max(w.Patience, time.Hour)
	case s.Kind == plan.RestoreData || s.Kind == plan.FollowPrimary:
		w.Patience, w.failFast = copyPatience(&s.resource.Spec), op.Type != v1alpha1.OperationProvision
	case op.Type == v1alpha1.OperationRepair || op.Type == v1alpha1.OperationGrow: // It must not keep the next one waiting.
		w.Patience = min(w.Patience, time.Minute)
	case s.Undoing: // A short deadline is meant to start an undo soon, not to cut it short.
		w.Patience = max(w.Patience, patience(&v1alpha1.ClusterSpec{}))
	case op.Type != v1alpha1.OperationProvision:
		w.failFast = !op.Irreversible && !s.Patient
	}
	return w
}

// sweep deletes the cluster's objects that have the labels.
func (s *step) sweep(ctx context.Context, selector labels.Set, spare func(client.Object) bool, kinds ...client.ObjectList) error {
	return s.Kube.Sweep(ctx, k8s.Sweep{Kinds: kinds, Selector: k8s.Labelled(s.Cluster.Namespace, selector), Spare: spare})
}
