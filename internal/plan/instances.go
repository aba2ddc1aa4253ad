package plan

import (
	"cmp"
	"slices"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Instances picks which instances a cluster is to have: the primary, then those that work, then those that exist.
// Any other comes before the unwanted.
func Instances(cluster names.Cluster, count int32, live *inventory.Inventory, unwanted ...string) []string {
	primary, existing := live.Primary(), live.Instances(cluster)
	if marked := live.LastPrimary(); marked != nil && (primary == "" || live.Pod(primary).Labels[names.LabelEpoch] != marked.Labels[names.LabelEpoch]) {
		primary = names.Member(marked)
	}
	rank := func(name string) int {
		if slices.Contains(unwanted, name) {
			return v1alpha1.MaxInstances
		}
		return slices.Index([]bool{name == primary, live.Ready(name), slices.Contains(existing, name), true}, true)
	}
	all := make([]string, v1alpha1.MaxInstances)
	for i := range all {
		all[i] = cluster.Instance(i + 1)
	}
	slices.SortStableFunc(all, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	return slices.Sorted(slices.Values(all[:count]))
}
