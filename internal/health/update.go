package health

import (
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/plan"
)

// UpdatePending says whether this installation would run the applied spec in another way than it runs.
func UpdatePending(e engine.Engine, installation engines.Installation, live *inventory.Inventory) (v1alpha1.Verdict, error) {
	blueprint := live.Applied.Blueprint
	blueprint.DefaultImage, blueprint.PoolerImage, blueprint.WorkerImage = "", "", ""
	installation.Fill(&blueprint)
	fresh, err := engine.Render(e, blueprint)
	if err != nil {
		return v1alpha1.Verdict{}, err
	}
	differ, restarts, err := engine.Compare(live.Applied, fresh)
	restarts = restarts || live.Target == nil && slices.ContainsFunc(fresh.Members(), func(member engine.Member) bool {
		pod := live.Pod(member.Set.Name)
		return pod != nil && plan.Outdated(pod, member.Set)
	})
	how := fmt.Sprintf("To take it up: holdfast update %s -n %s", blueprint.Cluster.Name, blueprint.Cluster.Namespace)
	switch {
	case blueprint.Image() != live.Applied.Image():
		return v1alpha1.Verdict{True: true, Reason: "NewImage", Message: "The default image is now " + blueprint.Image() + ", which restarts the instances. " + how}, err
	case restarts:
		return v1alpha1.Verdict{True: true, Reason: "NewPods", Message: "This release makes other pods, which restarts them. " + how}, err
	case differ:
		return v1alpha1.Verdict{True: true, Reason: "NewSettings", Message: "This release has other settings, which need no restart. " + how}, err
	}
	return v1alpha1.Verdict{Reason: "UpToDate", Message: "The cluster runs as this release would make it."}, err
}
