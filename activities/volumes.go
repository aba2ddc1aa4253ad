package activities

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/k8s"
)

func (s *step) growVolumes(ctx context.Context) error {
	var waiting error
	for _, volume := range plan.Volumes(s.target, s.live) {
		claim := volume.Live
		if claim == nil {
			continue
		}
		err := s.Kube.Change(ctx, client.ObjectKeyFromObject(claim), claim, func() error {
			if volume.Change() > 0 {
				claim.Spec.Resources.Requests[corev1.ResourceStorage] = *volume.Size()
			}
			return nil
		})
		if err != nil {
			return err
		}
		if has := claim.Status.Capacity.Storage(); has.Cmp(*volume.Size()) < 0 {
			waiting = k8s.Waiting("volume %s still has %s: %s", claim.Name, has, cmp.Or(s.Kube.Warning(ctx, claim), "its storage is being resized"))
		}
	}
	return waiting
}

// markPrimary leaves an earlier mark alone if there has been no primary since.
func (s *step) markPrimary(ctx context.Context) error {
	primary, err := s.db.LastPrimary(ctx)
	claim := s.live.Claim(names.DataVolume, primary)
	if err != nil || claim == nil {
		return err
	}
	if err := s.unmarkPrimary(ctx); err != nil {
		return err
	}
	return client.IgnoreNotFound(s.Kube.Annotate(ctx, claim, names.AnnotationLastPrimary, "true"))
}

func (s *step) unmarkPrimary(ctx context.Context) error {
	for _, claim := range s.live.Data() {
		if err := client.IgnoreNotFound(s.Kube.Annotate(ctx, &claim, names.AnnotationLastPrimary, "")); err != nil {
			return err
		}
	}
	return nil
}

// bound reports whether an object is a claim that has a volume.
func bound(object client.Object) bool {
	claim, ok := object.(*corev1.PersistentVolumeClaim)
	return ok && claim.Spec.VolumeName != ""
}

// discardUnused removes the claims that never bound, and all that a provision made if it never got as far as a primary.
func (s *step) discardUnused(ctx context.Context) error {
	neverServed := s.live.Applied == nil && s.target != nil && !s.live.Inherited && s.live.LastPrimary() == nil
	needed := func(object client.Object) bool {
		return !neverServed || object.GetLabels()[names.LabelEpoch] != s.target.Epoch
	}
	neededClaim := func(claim client.Object) bool { return bound(claim) && needed(claim) }
	if err := s.sweep(ctx, s.Cluster.Labels(), neededClaim, &corev1.PersistentVolumeClaimList{}); err != nil {
		return err
	}
	return s.sweep(ctx, s.Cluster.Labels(), needed, &corev1.SecretList{})
}
