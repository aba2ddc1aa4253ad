package plan

import (
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
)

// hibernate stops the primary last, and marks its volume, so that it is the one to wake first. It needs no health.
func (p *planner) hibernate() {
	if !p.Target.Hibernated {
		return
	}
	p.awaitBackups()
	p.add(Step{Kind: ShutClientsOut, Disrupts: true, PausesWrites: true}, "Shut clients out")
	p.archiveLog(p.Target.Epoch)
	p.steps = append(p.steps, stop...)
}

// OnlyHibernation reports whether two specs differ in nothing else.
func OnlyHibernation(a, b *engine.Manifests) bool {
	return sameBut(a, b, func(spec *v1alpha1.ClusterSpec) { spec.Hibernated = false })
}

// sameBut compares two specs without what ignore erases.
func sameBut(a, b *engine.Manifests, ignore func(*v1alpha1.ClusterSpec)) bool {
	first, second := a.Spec.DeepCopy(), b.Spec.DeepCopy()
	ignore(first)
	ignore(second)
	return equality.Semantic.DeepEqual(first, second)
}
