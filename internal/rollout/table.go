package rollout

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// Table says where each cluster is, of those that the selector matches. The queued ones come last, in the waves that they
// would have as things stand.
func Table(r *v1alpha1.Rollout, matching []cluster, now time.Time) []v1alpha1.RolloutCluster {
	noted := map[types.UID]v1alpha1.RolloutCluster{}
	for _, c := range r.Status.Clusters {
		noted[c.UID] = c
	}
	rows := []v1alpha1.RolloutCluster{}
	var queued []cluster
	for _, c := range matching {
		row, assessed := noted[c.UID], Assess(r, &c)
		ahead := !r.Status.Phase.Ended() && (r.Holds(&c) || r.Status.Phase == "")
		switch {
		case row.State == v1alpha1.StateUpdating:
			if row.Message = c.Holds(v1alpha1.OperationUpdate); c.Status.Operation != nil {
				row.Message = c.Status.Operation.Text()
			}
		case row.State != "" && row.State != v1alpha1.StateQueued:
		case ahead && assessed.State == v1alpha1.StateQueued:
			queued = append(queued, c)
			continue
		case !ahead && updatedBy(r, &c):
			row = v1alpha1.RolloutCluster{Namespace: c.Namespace, Name: c.Name, UID: c.UID, State: v1alpha1.StateUpdated}
		case assessed.State == v1alpha1.StateQueued:
			row = assessed
			row.State, row.Message = v1alpha1.StateSkipped, "it is not, or no longer, in the rollout"
		default:
			row = assessed
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, byName)
	for next := range waves(r, queued, now) {
		for _, row := range next.clusters {
			if row.Message == "" && next.at.After(now) {
				row.Message = "in its window, from " + next.at.UTC().Format(time.RFC3339)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func updatedBy(r *v1alpha1.Rollout, c *cluster) bool {
	return slices.ContainsFunc(c.Status.History, func(past v1alpha1.Outcome) bool {
		return past.RequestedBy == Requester(r) && past.Result == v1alpha1.Succeeded && !past.StartedAt.Before(&r.CreationTimestamp)
	})
}
