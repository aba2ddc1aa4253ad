package activities

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/inventory"
)

func (s *step) commit(ctx context.Context) error {
	err := s.changeStatus(ctx, func(status *v1alpha1.ClusterStatus) { status.Operation.Irreversible = true })
	if err != nil {
		return err
	}
	if was := s.live.Applied; was != nil && was.Epoch != s.target.Epoch {
		s.live.CutOver, s.live.Unprepared = s.resource.Status.Operation.WorkflowID, true
		if err := s.keepProgram(ctx, was); err != nil {
			return err
		}
	}
	s.live.Applied = s.target
	if err := s.live.Save(ctx, s.Kube); err != nil {
		return err
	}
	err = s.changeStatus(ctx, func(status *v1alpha1.ClusterStatus) {
		if status.Operation.Action > 0 && cmp.Or(status.Version, string(s.target.Spec.Version)) != string(s.target.Spec.Version) {
			s.resource.Revert(s.target.Spec.Version)
		}
		status.Version, status.Image, status.StorageSize = string(s.target.Spec.Version), s.target.Image(), new(s.target.Storage().Size).String()
		status.Hibernated = s.target.Hibernated
		if status.Epoch != s.target.Epoch {
			status.Epoch, status.ServingSince, status.Shelved = s.target.Epoch, new(metav1.Now()), s.live.Shelved()
		}
	})
	if err != nil {
		return err
	}
	return s.changeCatalog(ctx, s.resource, s.target.Blueprint, func(catalog *inventory.Catalog) { catalog.Sealed = catalog.Sealed && s.target.Hibernated })
}

// keepProgram notes the one that a change of epoch leaves. An action that goes back also takes the approval back.
func (s *step) keepProgram(ctx context.Context, was *engine.Manifests) error {
	if was.Spec.Version == s.target.Spec.Version {
		return nil
	}
	if s.live.Programs == nil {
		s.live.Programs = map[string]engine.Program{}
	}
	s.live.Programs[was.Format()] = was.Program()
	if s.live.Unanalyzed = s.resource.Status.Operation.Action == 0; s.live.Unanalyzed {
		return nil
	}
	return s.Kube.Annotate(ctx, s.resource.DeepCopy(), v1alpha1.AnnotationApprove, "")
}
