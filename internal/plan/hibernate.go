package plan

import (
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// hibernate stops the primary last, and marks its volume, so that it is the one to wake first. It needs no health.
func (p *planner) hibernate() {
	if !p.Target.Hibernated {
		return
	}
	p.awaitBackups()
	p.add(Step{Kind: ShutClientsOut, Disrupts: true, PausesWrites: true}, "Shut clients out")
	p.archiveLog(p.Target.Epoch)
	p.stopStandbys(p.Target.Epoch)
	p.add(Step{Kind: MarkPrimary}, "Mark the primary's volume")
	p.add(Step{Kind: StopEpoch, Epoch: p.Target.Epoch}, "Stop the primary")
	p.add(Step{Kind: StopHelpers}, "Stop any poolers and repository host")
}

// rouse comes first and is not undone: a cluster that then fails to start needs repairs, emergency controls and restores.
func (p *planner) rouse() bool {
	asleep := p.Live.Applied != nil && p.Live.Applied.Hibernated
	if asleep {
		p.add(Step{Kind: Rouse}, "End the hibernation")
	}
	return asleep
}

// WakeForBackup starts a stopped cluster with its clients shut out.
func WakeForBackup(goal Goal) []Step {
	p := planner{Goal: goal}
	p.rouse()
	p.leave()
	p.configureClosed()
	p.startEpoch(false)
	return p.steps
}

// OnlyHibernation reports whether two specs differ in nothing else.
func OnlyHibernation(a, b *v1alpha1.ClusterSpec) bool {
	return sameBut(a, b, func(spec *v1alpha1.ClusterSpec) { spec.Hibernated = false })
}

// sameBut compares two specs without what ignore erases.
func sameBut(a, b *v1alpha1.ClusterSpec, ignore func(*v1alpha1.ClusterSpec)) bool {
	first, second := a.DeepCopy(), b.DeepCopy()
	ignore(first)
	ignore(second)
	return equality.Semantic.DeepEqual(first, second)
}
