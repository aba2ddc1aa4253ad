package activities

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// configure makes all that the members share, so that no pod ever waits for a mount.
func (s *step) configure(ctx context.Context) error {
	var group errgroup.Group
	group.Go(func() error { return s.putSecrets(ctx, secrets.Renewal{Swap: len(s.live.Pods) == 0}) })
	group.Go(func() error { return secrets.RefreshKeys(ctx, s.Kube, s.engine, s.target.Blueprint, s.live.Pods) })
	shared := s.target.Shared
	if s.Closed {
		shared.Services = slices.DeleteFunc(slices.Clone(shared.Services), func(service *corev1.Service) bool { return s.forClients(service.Name) })
	}
	group.Go(func() error { return s.put(ctx, shared) })
	return group.Wait()
}

func (s *step) put(ctx context.Context, objects engine.Objects) error {
	for _, object := range objects.All() {
		var err error
		if service, ok := object.(*corev1.Service); ok {
			err = s.Kube.PutService(ctx, service)
		} else {
			err = s.Kube.Put(ctx, object, nil)
		}
		if err != nil && !engine.Unavailable(object, err) {
			return err
		}
	}
	return nil
}

// putUsers shuts clients out first, if they are to stay out: not every engine's come through the Services.
func (s *step) putUsers(ctx context.Context) error {
	gate := s.db.Admit
	if s.Closed {
		gate = s.db.Disconnect
	}
	if err := gate(ctx); err != nil {
		return err
	}
	return s.db.PutUsers(ctx, s.target.Spec)
}

// prune removes the objects that the target does not have. It leaves bound volumes, which may hold backups, and a drill's.
func (s *step) prune(ctx context.Context) error {
	needed := k8s.DescribeAll(engine.Made(s.engine, s.target))
	for _, pod := range s.live.Pods { // A pod that a new StatefulSet adopted keeps its old DNS name until it restarts.
		needed = append(needed, k8s.Describe(&corev1.Service{ObjectMeta: s.Cluster.Meta(pod.Spec.Subdomain)}))
	}
	spare := func(object client.Object) bool {
		return slices.Contains(needed, k8s.Describe(object)) || bound(object) || names.ComponentRestore.Is(object)
	}
	for _, component := range []names.Component{names.ComponentRepository, names.ComponentPooler} {
		if err := s.stop(ctx, s.Cluster.Component(component), spare); err != nil {
			return err
		}
	}
	if err := cmp.Or(s.removeJobs(ctx, s.Cluster, s.Cluster.Work(prepareWork)), s.removeRehearsals(ctx), s.discardUnproven(ctx, s.target.Epoch), s.noteShelved(ctx)); err != nil {
		return err
	}
	return s.sweep(ctx, s.Cluster.Labels(), spare, append(engine.ObjectKinds(), &corev1.SecretList{}, &corev1.PersistentVolumeClaimList{})...)
}

// removeRehearsals removes the copies that earlier requests have left.
func (s *step) removeRehearsals(ctx context.Context) error {
	for _, past := range s.resource.Status.History {
		work := s.Cluster.Work(past.WorkflowID)
		left := slices.ContainsFunc(s.live.Pods, func(pod corev1.Pod) bool { return pod.Labels[names.LabelWork] == work[names.LabelWork] })
		if left && past.WorkflowID != s.resource.Request().WorkflowID() {
			return s.removeJobs(ctx, s.Cluster, work)
		}
	}
	return nil
}

// stop removes StatefulSets and waits until their pods are gone.
func (s *step) stop(ctx context.Context, selector labels.Set, spare func(client.Object) bool) error {
	return s.Kube.Stop(ctx, k8s.Sweep{Selector: k8s.Labelled(s.Cluster.Namespace, selector), Spare: spare})
}
