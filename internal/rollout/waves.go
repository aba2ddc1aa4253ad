package rollout

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// wave is clusters that are updated at once.
type wave struct {
	clusters []v1alpha1.RolloutCluster
	// at is when their windows are open.
	at time.Time
}

// place is a cluster's in the queue.
type place struct {
	v1alpha1.RolloutCluster
	cluster *cluster
	at      time.Time
}

// readiness puts first the cluster that can start first.
func readiness(a, b place) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.Message, b.Message)) }

// waves orders the clusters that are queued, as if no update took any time. A wave has only clusters that can start
// together, so a closed window or a busy cluster holds up no other.
func waves(r *v1alpha1.Rollout, clusters []cluster, now time.Time) iter.Seq[wave] {
	return func(yield func(wave) bool) {
		var queue []place
		for i := range clusters {
			if assessed := Assess(r, &clusters[i]); assessed.State == v1alpha1.StateQueued {
				queue = append(queue, place{RolloutCluster: assessed, cluster: &clusters[i]})
			}
		}
		for number, canary := r.Status.Waves+1, r.Status.Updated == 0; len(queue) > 0; number, canary = number+1, false {
			for i := range queue {
				if queue[i].at.Before(now) {
					queue[i].at = opens(r, queue[i].cluster, now)
				}
			}
			slices.SortFunc(queue, func(a, b place) int { return cmp.Or(readiness(a, b), byName(a.RolloutCluster, b.RolloutCluster)) })
			size := int(cmp.Or(r.Spec.WaveSize, v1alpha1.DefaultWaveSize))
			if canary {
				chosen := max(0, slices.IndexFunc(queue, func(p place) bool { return isCanary(r, p.cluster) }))
				size, queue[0], queue[chosen] = 1, queue[chosen], queue[0]
			}
			next := wave{at: queue[0].at}
			for _, p := range queue[:min(size, len(queue))] {
				if p.Wave = number; readiness(p, queue[0]) == 0 {
					next.clusters = append(next.clusters, p.RolloutCluster)
				}
			}
			if !yield(next) {
				return
			}
			queue, now = queue[len(next.clusters):], next.at
		}
	}
}
