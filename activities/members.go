package activities

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/k8s"
)

func (s *step) updateMembers(ctx context.Context) error {
	var group errgroup.Group
	for _, name := range s.Names {
		member, known := s.target.Member(name)
		group.Go(func() error {
			if !known {
				return fault.Final("%s has the newest data, and is not among the spec's instances; apply the spec again", name)
			}
			if err := s.put(ctx, member.Objects); err != nil {
				return err
			}
			return s.Kube.PutStatefulSet(ctx, member.StatefulSet(s.resource.Fenced()))
		})
	}
	return group.Wait()
}

// restartMember replaces a pod that is out of date, and is done once its successor exists.
func (s *step) restartMember(ctx context.Context) error {
	member, _ := s.target.Member(s.Names[0])
	pod, err := s.Kube.Running(ctx, s.Cluster.Key(member.Set.Name))
	switch {
	case pod == nil || pod.DeletionTimestamp != nil:
		return err
	case !plan.Outdated(pod, member.Set) && pod.UID != s.Pod:
		return nil
	}
	if err := s.stepAside(ctx, pod); err != nil {
		return err
	}
	return cmp.Or(s.Kube.Remove(ctx, pod), error(k8s.Waiting("pod %s is stopping", pod.Name)))
}

// stepAside covers a failover since the plan was made: a pod that is the primary hands over before it goes.
func (s *step) stepAside(ctx context.Context, pod *corev1.Pod) error {
	others := slices.DeleteFunc(slices.Clone(s.target.InstanceNames), func(name string) bool { return name == names.Member(pod) })
	if s.handingOver = s.handingOver || pod.Labels[names.LabelRole] == names.RolePrimary && k8s.PodReady(pod) && len(others) > 0; !s.handingOver {
		return nil
	}
	return s.db.Switchover(ctx, others)
}

func (s *step) switchPrimary(ctx context.Context) error { return s.db.Switchover(ctx, s.Names) }

func (s *step) awaitMembers(ctx context.Context) error {
	return s.joined(ctx, s.Names)
}

// joined is healthy for members that may be new.
func (s *step) joined(ctx context.Context, members []string) error {
	if err := s.podsRun(ctx, members); err != nil {
		return err
	}
	instances := slices.DeleteFunc(slices.Clone(members), func(name string) bool { return !slices.Contains(s.target.InstanceNames, name) })
	if err := s.db.Join(ctx, s.target.Blueprint, instances); err != nil {
		return err
	}
	return s.healthy(ctx, members)
}

// raiseData cannot be undone, so it needs every instance.
func (s *step) raiseData(ctx context.Context) error {
	if s.Irreversible {
		if err := s.healthy(ctx, s.target.InstanceNames); err != nil {
			return err
		}
	}
	return s.db.RaiseData(ctx, s.Version)
}

func (s *step) podsRun(ctx context.Context, members []string) error {
	for _, name := range members {
		if _, err := s.Kube.Running(ctx, s.Cluster.Key(name)); err != nil {
			return err
		}
	}
	return nil
}

// healthy looks at all the pods first, since one that cannot run is the likeliest cause of another's wait.
func (s *step) healthy(ctx context.Context, members []string) error {
	if err := s.podsRun(ctx, members); err != nil {
		return err
	}
	for _, name := range members {
		if name != s.Cluster.RepositoryHost() {
			if err := s.db.Health(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// giveUpIfCutShort has the undo discard volumes that this provision has made, and on which no user exists yet.
func (s *step) giveUpIfCutShort(ctx context.Context) error {
	if s.live.Applied != nil || s.live.Inherited || s.target.Seeded || s.target.Spec.Source != nil {
		return nil
	}
	cutShort, err := s.db.CutShort(ctx)
	if err != nil || !cutShort {
		return err
	}
	if s.live, err = inventory.Read(ctx, s.Kube, s.Cluster); err != nil {
		return err
	}
	return cmp.Or(s.mark(ctx, func(claim *corev1.PersistentVolumeClaim) { claim.Annotations[names.AnnotationUnproven] = "true" }),
		fault.Final("a pod died while it made the empty database; the provision is tried again by itself, or at once with: holdfast retry %s -n %s", s.Cluster.Name, s.Cluster.Namespace))
}

func (s *step) awaitPrimary(ctx context.Context) error {
	if err := cmp.Or(s.giveUpIfCutShort(ctx), s.db.Found(ctx, s.target.Blueprint, s.Names)); err != nil {
		return err
	}
	primary, err := s.db.LastPrimary(ctx)
	if err != nil {
		return err
	}
	if primary == "" {
		return s.healthy(ctx, s.Names)
	}
	return s.db.Health(ctx, primary)
}

// verify is what Ready means.
func (s *step) verify(ctx context.Context) error {
	if err := s.joined(ctx, engine.Names(s.target.Members())); err != nil {
		return err
	}
	return s.db.Login(ctx)
}

// lowerLimits restarts a server only while all are healthy.
func (s *step) lowerLimits(ctx context.Context) error {
	if err := s.healthy(ctx, s.target.InstanceNames); err != nil {
		return err
	}
	primary, err := s.db.LastPrimary(ctx)
	for _, name := range append([]string{primary}, s.target.InstanceNames...) {
		if err == nil {
			err = s.db.LowerLimits(ctx, name, s.target.Limits)
		}
	}
	return err
}

// removeInstance deletes a standby's volume only while another instance is the primary.
func (s *step) removeInstance(ctx context.Context) error {
	if err := s.db.Switchover(ctx, s.target.InstanceNames); err != nil {
		return err
	}
	if err := s.db.Leave(ctx, s.Names[0]); err != nil {
		return err
	}
	member := s.Cluster.With(names.LabelMember, s.Names[0])
	if err := s.stop(ctx, member, nil); err != nil {
		return err
	}
	otherEpoch := func(object client.Object) bool {
		return cmp.Or(object.GetLabels()[names.LabelEpoch], s.target.Epoch) != s.target.Epoch
	}
	return s.sweep(ctx, member, otherEpoch, append(engine.ObjectKinds(), &corev1.PersistentVolumeClaimList{})...)
}
