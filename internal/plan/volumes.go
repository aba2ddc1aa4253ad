package plan

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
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

// Has is the size that a claim asks for, as far as its storage has given that.
func Has(claim *corev1.PersistentVolumeClaim) *resource.Quantity {
	asked, given := claim.Spec.Resources.Requests.Storage(), claim.Status.Capacity.Storage()
	if given.IsZero() || given.Cmp(*asked) > 0 {
		return asked
	}
	return given
}

// Request is what the claim is to ask for. Kubernetes takes a growth that has failed back only to a size above the present one.
func (v Volume) Request() resource.Quantity {
	asked, least := *v.Live.Spec.Resources.Requests.Storage(), Has(v.Live).DeepCopy()
	least.Add(resource.MustParse("1Mi"))
	switch {
	case Has(v.Live).Cmp(*v.Size()) < 0:
		return *v.Size()
	case least.Cmp(asked) < 0:
		return least
	}
	return asked
}

// Misfit reports whether an instance needs a new volume. One that is larger than the spec's does only if the size has been lowered.
func Misfit(b engine.Blueprint, live *inventory.Inventory, instance string) bool {
	claim, want := live.Volume(instance), b.Storage()
	if claim == nil {
		return false
	}
	class, spare := ptr.Deref(claim.Spec.StorageClassName, ""), Has(claim).Cmp(want.Size)
	neverBound := claim.Status.Phase == corev1.ClaimPending && live.Target != nil // A move has asked for what the storage does not give.
	return neverBound || cmp.Or(want.Class, class) != class || spare > 0 && Lowered(b.Spec, live) || spare < 0 && !slices.Contains(b.Expandable, class)
}

// Lowered reports whether a spec asks for smaller volumes than the applied one.
func Lowered(spec *v1alpha1.ClusterSpec, live *inventory.Inventory) bool {
	return live.Applied != nil && spec.Storage.Size.Cmp(live.Applied.Spec.Storage.Size) < 0
}

func (p *planner) moves(name string) bool { return Misfit(p.Target.Blueprint, p.Live, name) }

// move is undone by another, since a standby's data is a copy.
func (p *planner) move(name string) {
	p.add(Step{Kind: DiscardData, Names: []string{name}, Claim: p.Live.Volume(name).UID, Disrupts: true}, "Stop standby %s, and discard its volume", name)
	p.add(Step{Kind: UpdateMembers, Names: []string{name}, Disrupts: true}, "Start %s on a new volume of %s", name, new(p.Target.Storage().Size))
	p.await(name)
}

// grow expands those of the members' volumes that stay, and reports whether there are any to expand.
func (p *planner) grow(members []string) bool {
	step, texts := Step{Kind: GrowVolumes}, []string{}
	for _, volume := range Volumes(p.Target, p.Live) {
		switch claim := volume.Live; {
		case claim == nil || slices.Contains(p.grown, claim.Name) || !slices.Contains(members, names.Member(claim)) || p.moves(names.Member(claim)):
		case Has(claim).Cmp(*volume.Size()) < 0:
			step.Names, step.Irreversible, texts = append(step.Names, claim.Name), true, append(texts, fmt.Sprintf("%s to %s", claim.Name, volume.Size()))
		case !volume.Request().Equal(*claim.Spec.Resources.Requests.Storage()):
			step.Names, texts = append(step.Names, claim.Name), append(texts, claim.Name+" no further")
		}
	}
	if p.grown = append(p.grown, step.Names...); len(texts) > 0 {
		p.add(step, "Grow %s", list(texts))
	}
	return len(texts) > 0
}

// growingFirst does not leave growth until the rest has been proved if there is no rest, or if a full volume may be what keeps an instance down.
func (p *planner) growingFirst(rest func()) {
	down := slices.ContainsFunc(p.Target.InstanceNames, func(name string) bool { return p.Live.Set(name) != nil && !p.Live.Ready(name) })
	onlyStorage := p.Live.Applied != nil && sameBut(p.Target.Spec, p.Live.Applied.Spec, func(spec *v1alpha1.ClusterSpec) { spec.Storage = v1alpha1.Volume{} })
	grows, from := (down || onlyStorage) && p.grow(engine.Names(p.Target.Members())), len(p.steps)
	rest()
	for i := range p.steps[from:] {
		p.steps[from+i].Patient = grows
	}
}

// Grow changes the volumes' size, and the settings that follow it. It does not wait for an instance that is down, which reads them as it starts.
func Grow(goal Goal) []Step {
	p := planner{Goal: goal}
	p.grow(p.Target.InstanceNames)
	p.configure()
	p.add(Step{Kind: UpdateMembers, Names: p.Target.InstanceNames}, "Give the StatefulSets the new size")
	if p.commit(); p.Live.Primary() != "" {
		p.await(without(p.Target.InstanceNames, p.down()...)...)
	}
	return p.steps
}
