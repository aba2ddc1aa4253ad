package activities

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/preflight"
	"github.com/holdfast-db/holdfast/k8s"
)

// Defer gives the turn up, and says what for.
func (a *Activities) Defer(ctx context.Context, in StepInput) error {
	cluster, gaveUp := &v1alpha1.DatabaseCluster{}, false
	err := a.Kube.ChangeStatus(ctx, in.Cluster.Key(in.Cluster.Name), cluster, func() error {
		op := cluster.Status.Operation
		if gaveUp = op != nil && op.RunID == runID(ctx); !gaveUp { // An earlier attempt has.
			return nil
		}
		if err := holds(ctx, cluster); err != nil {
			return err
		}
		in.Deferral.WorkflowID, cluster.Status.Operation = op.WorkflowID, nil
		cluster.Defer(*in.Deferral)
		return nil
	})
	if err == nil && gaveUp {
		a.Kube.Announce(ctx, cluster, true, "Awaiting"+string(in.Deferral.For), in.Deferral.Message)
	}
	return gone(err)
}

// endWait lets an action finish first, which a spec that is merely due has no reason to cut short.
func (a *Activities) endWait(ctx context.Context, cluster *v1alpha1.DatabaseCluster, request v1alpha1.Request) error {
	own := func() bool {
		return cluster.Status.Deferred != nil && cluster.Status.Deferred.WorkflowID == request.WorkflowID()
	}
	if !own() {
		return nil
	}
	return a.Kube.ChangeStatus(ctx, client.ObjectKeyFromObject(cluster), cluster, func() error {
		if next, acting := cluster.Next(); acting && cluster.Deferred() {
			return k8s.Waiting("workflow %s comes first", next.WorkflowID())
		}
		if own() {
			cluster.Status.Deferred = nil
		}
		return nil
	})
}

// Rehearse upgrades a copy of the data, on a volume that goes with its pod, and says how that went. It needs no turn.
func (a *Activities) Rehearse(ctx context.Context, request v1alpha1.Request) (note string, err error) {
	cluster, id := &v1alpha1.DatabaseCluster{}, clusterOf(request)
	say := func(message string) error {
		return gone(a.Kube.ChangeStatus(ctx, id.Key(id.Name), cluster, func() error {
			if !cluster.Deferred() || !cluster.Awaits(request) {
				return fault.ErrSuperseded
			}
			deferral := *cluster.Status.Deferred
			deferral.Message = cmp.Or(message, deferral.Message)
			cluster.Defer(deferral)
			return nil
		}))
	}
	if err := say(""); err != nil {
		return "", err
	}
	w := waiting{Wait: k8s.Wait{Sources: clusterSources(id), Patience: copyPatience(&cluster.Spec)}, publish: say, failFast: true}
	err = a.wait(ctx, w, func(ctx context.Context) error {
		if err := say(""); err != nil {
			return err
		}
		rehearsal := job{component: names.ComponentRestore, work: request.WorkflowID(), id: runID(ctx) + string(backups.Rehearse)}
		rehearsal.blueprint.Cluster, rehearsal.blueprint.Spec = id, &v1alpha1.ClusterSpec{}
		rehearsal.pod = func(live *inventory.Inventory) (corev1.PodSpec, error) { return a.rehearsalPod(ctx, cluster, live) }
		report, err := a.runJob(ctx, rehearsal)
		note = report.Note
		return err
	})
	return note, err
}

func (a *Activities) rehearsalPod(ctx context.Context, cluster *v1alpha1.DatabaseCluster, live *inventory.Inventory) (pod corev1.PodSpec, err error) {
	if _, err := primaryOf(live); err != nil || live.Applied == nil || live.Running(live.Applied.Epoch) != live.Applied.Epoch {
		return pod, cmp.Or(err, error(k8s.Waiting("a repair comes first")))
	}
	target, err := preflight.Check{Kube: a.Kube, Cluster: cluster, Live: live, Installation: a.Installation}.Render(ctx)
	if err != nil {
		return pod, err
	}
	e, err := engines.For(target.Spec)
	if err != nil {
		return pod, err
	}
	return reaching(target, func() (corev1.PodSpec, error) {
		return target.ConvertingPod(e, a.Installation.Worker, backups.Rehearse, live.Applied, target.Scratch(cluster.Request().WorkflowID()))
	})(live)
}

// EndRehearsal removes its pods, and the copy with them.
func (a *Activities) EndRehearsal(ctx context.Context, request v1alpha1.Request) error {
	id := clusterOf(request)
	return a.wait(ctx, waiting{Wait: k8s.Wait{Sources: clusterSources(id)}}, func(ctx context.Context) error {
		return a.removeJobs(ctx, id, id.Work(request.WorkflowID()))
	})
}
