package activities

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/k8s"
)

func (s *step) growVolumes(ctx context.Context) error {
	var waiting error
	for _, volume := range plan.Volumes(s.target, s.live) {
		claim := volume.Live
		if claim == nil || !slices.Contains(s.Names, claim.Name) {
			continue
		}
		err := s.Kube.Change(ctx, client.ObjectKeyFromObject(claim), claim, func() error {
			claim.Spec.Resources.Requests[corev1.ResourceStorage] = volume.Request()
			return nil
		})
		switch has := claim.Status.Capacity.Storage(); {
		case has.Cmp(*volume.Size()) >= 0 && apierrors.IsInvalid(err): // Before 1.32, Kubernetes takes no request back.
		case err != nil:
			return err
		case has.Cmp(*volume.Size()) < 0:
			waiting = k8s.Waiting("volume %s still has %s: %s", claim.Name, has, cmp.Or(s.Kube.Warning(ctx, claim), "its storage is being resized"))
		}
	}
	return waiting
}

// bound reports whether an object is a claim that has a volume.
func bound(object client.Object) bool {
	claim, ok := object.(*corev1.PersistentVolumeClaim)
	return ok && claim.Spec.VolumeName != ""
}

// discardUnused removes the claims that never bound, and all that a provision made if it never got as far as a primary.
func (s *step) discardUnused(ctx context.Context) error {
	var serving string
	if s.live.Applied != nil {
		serving = s.live.Applied.Epoch
	}
	if err := s.discardUnproven(ctx, serving); err != nil {
		return err
	}
	neverServed := s.live.Applied == nil && s.target != nil && !s.live.Inherited && (s.live.LastPrimary() == nil || s.live.Unproven(s.target.Epoch))
	needed := func(object client.Object) bool {
		return !neverServed || !names.SameLine(object.GetLabels()[names.LabelEpoch], s.target.Epoch)
	}
	neededClaim := func(claim client.Object) bool { return bound(claim) && needed(claim) }
	if err := s.sweep(ctx, s.Cluster.Labels(), neededClaim, &corev1.PersistentVolumeClaimList{}); err != nil {
		return err
	}
	return s.sweep(ctx, s.Cluster.Labels(), needed, &corev1.SecretList{})
}
