package plan

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/inventory"
)

// Volume is a claim that the manifests ask for.
type Volume struct {
	Template corev1.PersistentVolumeClaim
	// Live is nil if the claim does not exist yet.
	Live *corev1.PersistentVolumeClaim
}

// Volumes pairs each member's claim templates with its claims.
func Volumes(target *engine.Manifests, live *inventory.Inventory) []Volume {
	var volumes []Volume
	for _, member := range target.Members() {
		for _, template := range member.Set.Spec.VolumeClaimTemplates {
			volumes = append(volumes, Volume{Template: template, Live: live.Claim(template.Name, member.Set.Name)})
		}
	}
	return volumes
}

// Size is the size that is asked for.
func (v Volume) Size() *resource.Quantity { return v.Template.Spec.Resources.Requests.Storage() }

// Change is positive if the claim has to grow, and negative if it would have to shrink.
func (v Volume) Change() int {
	if v.Live == nil {
		return 0
	}
	return v.Size().Cmp(*v.Live.Spec.Resources.Requests.Storage())
}

// Short reports whether the volume has less than is asked for, even if its claim already asks for enough.
func (v Volume) Short() bool {
	return v.Change() > 0 || v.Live != nil && v.Live.Status.Capacity != nil && v.Live.Status.Capacity.Storage().Cmp(*v.Size()) < 0
}
