package activities

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/names"
)

// markPrimary leaves an earlier mark alone if there has been no primary since. An epoch that makes way for another is shelved.
func (s *step) markPrimary(ctx context.Context) error {
	primary, err := s.db.LastPrimary(ctx)
	if err != nil {
		return err
	}
	return s.mark(ctx, func(claim *corev1.PersistentVolumeClaim) {
		if s.live.Volume(primary) != nil {
			if delete(claim.Annotations, names.AnnotationLastPrimary); names.Member(claim) == primary {
				claim.Annotations[names.AnnotationLastPrimary] = "true"
			}
		}
		if delete(claim.Annotations, names.AnnotationShelved); s.Epoch != "" {
			claim.Annotations[names.AnnotationShelved] = time.Now().UTC().Format(time.RFC3339)
		}
		if s.live.Applied != nil && s.live.Applied.Epoch == s.secrets.Epoch {
			delete(claim.Annotations, names.AnnotationUnproven)
		}
	})
}

func (s *step) unmarkPrimary(ctx context.Context) error {
	return s.mark(ctx, func(claim *corev1.PersistentVolumeClaim) {
		for _, mark := range []string{names.AnnotationLastPrimary, names.AnnotationShelved, names.AnnotationUnproven} {
			delete(claim.Annotations, mark)
		}
	})
}

// mark edits the annotations of the epoch's volumes.
func (s *step) mark(ctx context.Context, edit func(*corev1.PersistentVolumeClaim)) error {
	for _, claim := range s.live.Data() {
		err := s.Kube.Change(ctx, client.ObjectKeyFromObject(&claim), &claim, func() error {
			claim.Annotations = labels.Merge(claim.Annotations, nil)
			edit(&claim)
			return nil
		})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
