package activities

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

func (s *step) forClients(service string) bool {
	return service == s.Cluster.ReadWrite() || service == s.Cluster.ReadOnly()
}

// shutClientsOut keeps the Services, and so their addresses. It is a courtesy, so a primary that cannot be reached does
// not hold it up: the primary stops last, with whatever has been written to it.
func (s *step) shutClientsOut(ctx context.Context) error {
	if err := s.setClosed(ctx, true); err != nil || s.live.Primary() == "" {
		return err
	}
	if err := s.db.Disconnect(ctx); !isPending(err) {
		return err
	}
	return nil
}

func (s *step) letClientsIn(ctx context.Context) error {
	if s.live.Primary() != "" || s.resource.DeletionTimestamp == nil {
		if err := s.db.Admit(ctx); err != nil {
			return err
		}
	}
	if s.target == nil {
		return s.setClosed(ctx, false)
	}
	return s.put(ctx, engine.Objects{Services: s.target.Shared.Services})
}

func (s *step) setClosed(ctx context.Context, closed bool) error {
	for _, name := range []string{s.Cluster.ReadWrite(), s.Cluster.ReadOnly()} {
		service := &corev1.Service{}
		err := s.Kube.Change(ctx, s.Cluster.Key(name), service, func() error {
			if delete(service.Spec.Selector, names.LabelClosed); closed && s.Cluster.Owns(service) {
				service.Spec.Selector = labels.Merge(service.Spec.Selector, labels.Set{names.LabelClosed: "true"})
			}
			return nil
		})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (s *step) releaseClients(ctx context.Context) error {
	s.db.Release(ctx)
	return nil
}
