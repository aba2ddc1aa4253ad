package activities

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
)

// anotherServes is a final error unless another instance is a working primary, so that this one's data is a copy.
func (s *step) anotherServes(ctx context.Context, name string) error {
	live, err := inventory.Read(ctx, s.Kube, s.Cluster)
	if err != nil {
		return err
	}
	switch pulse, err := s.db.Pulse(ctx, live.InstancePods()); {
	case isPending(err):
		return fault.Final("the volume of %s stays, as it may have the only copy of the data. There is no primary: %s", name, err.Error())
	case pulse.Primary == name:
		return fault.Final("the volume of %s stays, as that is the primary; first: holdfast switchover %s", name, s.Cluster.Name)
	default:
		return err
	}
}

// dispensable is anotherServes for a rebuild. A move waits for a primary, and has this instance hand over if a failover has made it that.
func (s *step) dispensable(ctx context.Context, name string) error {
	others := slices.DeleteFunc(s.live.Instances(s.Cluster), func(other string) bool { return other == name })
	if s.Irreversible || len(others) == 0 {
		return s.anotherServes(ctx, name)
	}
	return s.db.Switchover(ctx, others)
}

// discardData stops the instance first, so that it cannot be promoted between the last check and the delete.
func (s *step) discardData(ctx context.Context) error {
	name := s.Names[0]
	claim := &corev1.PersistentVolumeClaim{}
	exists, err := s.Kube.Find(ctx, s.Cluster.Key(s.target.DataClaim(name)), claim)
	if err != nil {
		return err
	}
	if member := s.Cluster.With(names.LabelMember, name); exists && claim.UID == s.Claim {
		if err := s.dispensable(ctx, name); err != nil {
			return err
		}
		if err := s.db.Leave(ctx, name); err != nil { // Without its data it must have no vote.
			return err
		}
		if err := s.stop(ctx, member, nil); err != nil {
			return err
		}
		if err := s.dispensable(ctx, name); err != nil {
			return err
		}
		if err := s.sweep(ctx, member, func(other client.Object) bool { return other.GetUID() != s.Claim }, &corev1.PersistentVolumeClaimList{}); err != nil {
			return err
		}
	}
	resource := &v1alpha1.DatabaseCluster{}
	return gone(s.Kube.Change(ctx, s.Cluster.Key(s.Cluster.Name), resource, func() error {
		if slices.Contains(resource.Fenced(), name) { // What it was fenced for is gone.
			resource.SetFenced(name, false)
		}
		return holds(ctx, resource)
	}))
}
