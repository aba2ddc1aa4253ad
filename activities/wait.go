package activities

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/gate"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

const (
	// checkTimeout ends a check whose server hangs, which the heartbeat would otherwise hide.
	checkTimeout = 30 * time.Second
	// publishEvery keeps a step that moves quickly from writing each thing that it waits for.
	publishEvery = time.Second
)

// waiting is how an activity waits.
type waiting struct {
	k8s.Wait
	// publish, if set, writes a reason to the resource's status.
	publish func(reason string) error
	// failFast gives up on what is unlikely to mend itself.
	failFast bool
}

func clusterSource(cluster names.Cluster) k8s.Source {
	return k8s.Source{Kind: &v1alpha1.DatabaseClusterList{}, Selector: k8s.Named(cluster.Key(cluster.Name))}
}

// clusterSources wake a wait when the resource, a pod or a volume changes.
func clusterSources(cluster names.Cluster) []k8s.Source {
	own := k8s.Labelled(cluster.Namespace, cluster.Labels())
	return []k8s.Source{
		clusterSource(cluster), {Kind: &corev1.PodList{}, Selector: own}, {Kind: &corev1.PersistentVolumeClaimList{}, Selector: own},
	}
}

func patience(spec *v1alpha1.ClusterSpec) time.Duration {
	return time.Duration(spec.WithDefaults().ProgressDeadlineSeconds) * time.Second
}

// wait repeats check until it is done, and says meanwhile what it waits for. An error that will be retried is such a reason too.
func (a *Activities) wait(ctx context.Context, w waiting, check func(context.Context) error) error {
	published, at, clock := "", time.Now(), newClock(ctx)
	w.Report = func(pending *k8s.Pending) error {
		tell(ctx, pending.Reason)
		if pending.Broken && w.failFast {
			return fault.Final("%s", pending.Reason)
		}
		if w.publish == nil || pending.Reason == published || time.Since(at) < publishEvery {
			return nil
		}
		published, at = pending.Reason, time.Now()
		return w.publish(published)
	}
	err := a.Kube.Wait(ctx, w.Wait, func() error {
		return gate.Again(ctx, func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, checkTimeout)
			defer cancel()
			return clock.time(func() error { return check(ctx) })
		})
	})
	if err != nil && w.publish != nil && ctx.Err() == nil && !fault.IsFinal(err) && !errors.Is(err, fault.ErrSuperseded) {
		_ = w.publish("trying again after: " + err.Error()) // The error may be the API server's, and is returned anyway.
	}
	return err
}

func isPending(err error) bool {
	_, pending := errors.AsType[*k8s.Pending](err)
	return pending
}

// copyPatience is for work that reports its progress only once for each file, and may start with a long checkpoint.
func copyPatience(spec *v1alpha1.ClusterSpec) time.Duration {
	return max(patience(spec), patience(&v1alpha1.ClusterSpec{}))
}
