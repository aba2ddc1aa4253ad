package activities

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/health"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/schedule"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// archiveLog has nothing to do without a primary. What is not archived then stays on its volume.
func (s *step) archiveLog(ctx context.Context) error {
	live, err := inventory.Read(ctx, s.Kube, s.Cluster)
	if err != nil || live.Applied == nil || len(live.Applied.Spec.Backups.Repositories) == 0 || live.Primary() == "" || live.Running(s.secrets.Epoch) != s.secrets.Epoch {
		return err
	}
	if err = s.db.ArchiveLog(ctx); err == nil {
		return s.changeCatalog(ctx, s.resource, live.Applied.Blueprint, func(catalog *inventory.Catalog) { catalog.Sealed = true })
	}
	pending, ok := errors.AsType[*k8s.Pending](err)
	if !ok {
		return err
	}
	reason := pending.Reason
	if s.Epoch != "" { // Its volumes are kept, and a repository that is down must not block a restore from another.
		if !pending.Broken && time.Since(activity.GetInfo(ctx).ScheduledTime) < time.Minute {
			return pending
		}
		s.Kube.Announce(ctx, s.resource, false, "LogNotArchived", "The last commits of epoch "+s.Epoch+" are only on its volumes: "+reason)
		return nil
	}
	if pending.Broken { // Keys that their owner has mended are taken up.
		if err := cmp.Or(secrets.RefreshKeys(ctx, s.Kube, s.engine, live.Applied.Blueprint, live.Pods), health.Repositories(ctx, s.Kube, live.Applied.Blueprint)); err != nil {
			reason += ": " + err.Error()
		}
	}
	return s.abandonable(reason)
}

// abandonable is a wait for a repository, with the way out.
func (s *step) abandonable(reason string) error {
	return k8s.Waiting("%s. To go on without it: holdfast delete %s -n %s --abandon-backups", reason, s.Cluster.Name, s.Cluster.Namespace)
}

// stopStandbys asks who the primary is each time, as that may change meanwhile.
func (s *step) stopStandbys(ctx context.Context) error {
	primary, err := s.db.LastPrimary(ctx)
	if err != nil {
		return err
	}
	return s.stop(ctx, s.Cluster.Component(names.ComponentInstance), func(object client.Object) bool { return names.Member(object) == primary })
}

// stopMembers keeps the repository host until the primary, which archives as it shuts down, is gone.
func (s *step) stopMembers(ctx context.Context) error {
	if err := s.removeAllJobs(ctx); err != nil {
		return err
	}
	if err := s.stop(ctx, s.Cluster.Component(names.ComponentInstance), nil); err != nil {
		return err
	}
	return s.stop(ctx, s.Cluster.Labels(), nil)
}

// killMembers does not wait for a clean shutdown of data that is about to be destroyed. Without its rights an
// instance does not linger to hand over. Pods go before their owners, which would give them their
// whole grace period.
func (s *step) killMembers(ctx context.Context) error {
	all := k8s.Sweep{
		Kinds:    []client.ObjectList{&rbacv1.RoleBindingList{}, &corev1.PodList{}},
		Selector: k8s.Labelled(s.Cluster.Namespace, s.Cluster.Labels()),
		Options:  []client.DeleteOption{client.GracePeriodSeconds(1)},
	}
	if err := s.Kube.Sweep(ctx, all); err != nil && !isPending(err) {
		return err
	}
	return s.Kube.Stop(ctx, all)
}

func (s *step) removeServing(ctx context.Context) error {
	later := func(object client.Object) bool {
		return object.GetName() == s.Cluster.Record() || object.GetName() == s.Cluster.Catalog()
	}
	return s.sweep(ctx, s.Cluster.Labels(), later, engine.ObjectKinds()...)
}

// removeRecord also removes the Schedules, whose ticks have done nothing since the delete.
func (s *step) removeRecord(ctx context.Context) error {
	for _, kind := range schedule.Kinds {
		if _, set := kind.Cron(&s.spec.Backups); set {
			if err := s.schedules().Remove(ctx, schedule.Tick{Cluster: s.Cluster, UID: s.resource.UID, Kind: kind}); err != nil {
				return err
			}
		}
	}
	return s.live.Remove(ctx, s.Kube)
}
