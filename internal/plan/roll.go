package plan

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// rollMembers changes the standbys one at a time, so that the first is a canary, and the primary last.
func (p *planner) rollMembers() {
	primary := p.Live.Primary()
	var down, up, added []string
	for _, name := range without(p.Target.InstanceNames, primary) {
		switch {
		case p.Live.Set(name) == nil && p.Live.Pod(name) == nil && !p.moves(name):
			added = append(added, name)
		case p.Live.Ready(name):
			up = append(up, name)
		default:
			down = append(down, name)
		}
	}
	if primary == "" { // Any of those that are down may be the one that the others wait for.
		for _, name := range down {
			p.change(name)
		}
		p.start(added)
		p.await(slices.Concat(down, added)...)
		stays := func(name string) bool { return !p.moves(name) || len(p.Target.InstanceNames) == 1 }
		down, added = slices.DeleteFunc(down, stays), nil
	}
	for _, name := range slices.Concat(down, up) {
		p.roll(name)
	}
	p.start(added)
	p.await(added...)
	if host := p.Target.RepositoryHost; host != nil { // Only the primary archives.
		p.roll(host.Set.Name)
	}
	if primary != "" {
		p.rollPrimary(primary)
	}
	if Lowering(p.Target, p.Live.Record) {
		p.awaitBackups()
		p.add(Step{Kind: LowerLimits, Disrupts: true, PausesWrites: true}, "Restart the primary, then each standby, with the lower limits")
	}
}

// absent picks the members that have no StatefulSet, and that no step has started.
func (p *planner) absent(members []string) []string {
	return slices.DeleteFunc(without(members, p.started...), func(name string) bool { return p.Live.Set(name) != nil })
}

// rollPoolers comes after the users, since a pooler has a login of its own. New ones take over before any restarts.
func (p *planner) rollPoolers() {
	poolers := engine.Names(p.Target.Poolers)
	added := p.absent(poolers)
	p.start(added)
	p.await(added...)
	for _, name := range without(poolers, p.started...) {
		p.roll(name)
	}
}

func (p *planner) rollPrimary(primary string) {
	standbys := without(p.Target.InstanceNames, primary)
	staying := slices.Contains(p.Target.InstanceNames, primary)
	if len(standbys) > 0 && (!staying || p.restarts(primary) || p.moves(primary)) {
		p.switchover(standbys)
	}
	switch {
	case !staying:
	case len(standbys) == 0 && p.restarts(primary):
		p.update(primary)
		p.awaitBackups()
		p.holding(func() {
			p.restart(primary)
			p.await(primary)
		})
	case len(standbys) == 0: // Its volume cannot move.
		if p.change(primary) {
			p.await(primary)
		}
	default:
		p.roll(primary)
	}
}

func (p *planner) roll(name string) {
	if p.moves(name) {
		p.move(name)
	} else if p.change(name) {
		p.await(name)
	}
}

// change updates a member's objects and replaces its pod, as far as each is needed, and reports whether either was.
func (p *planner) change(name string) bool {
	before := len(p.steps)
	if p.update(name); p.restarts(name) {
		p.restart(name)
	}
	return len(p.steps) > before
}

func (p *planner) update(name string) {
	member, _ := p.Target.Member(name)
	live := p.Live.Set(name)
	update := Step{Kind: UpdateMembers, Names: []string{name}}
	if live != nil {
		update.Recreates = k8s.ImmutableChanges(live, member.Set)
	}
	switch {
	case len(update.Recreates) > 0:
		p.add(update, "Recreate StatefulSet %s around its pod, for its %s", name, list(update.Recreates))
	// An operation that was cut short may have changed a member's other objects and not yet its StatefulSet.
	case live == nil || p.Live.Target != nil || ptr.Deref(live.Spec.Replicas, 1) == 0 || live.DeletionTimestamp != nil ||
		live.Annotations[names.AnnotationRendered] != member.Set.Annotations[names.AnnotationRendered]:
		p.add(update, "Update %s", name)
	}
}

// Interrupts reports whether the steps restart or replace anything that serves.
func Interrupts(steps []Step, live *inventory.Inventory) bool {
	return slices.ContainsFunc(steps, func(step Step) bool {
		return slices.Contains([]Kind{SwitchPrimary, LowerLimits, HandOver}, step.Kind) ||
			(step.Kind == RestartMember || step.Kind == DiscardData) && live.Ready(step.Names[0])
	})
}

// Outdated reports whether a pod was made from another template than the StatefulSet's.
func Outdated(pod *corev1.Pod, set *appsv1.StatefulSet) bool {
	return pod.Annotations[names.AnnotationTemplate] != set.Spec.Template.Annotations[names.AnnotationTemplate]
}

func (p *planner) restarts(name string) bool {
	member, _ := p.Target.Member(name)
	pod := p.Live.Pod(name)
	if pod == nil || pod.DeletionTimestamp != nil {
		return p.Live.Set(name) != nil // Its next pod may come before the StatefulSet is updated.
	}
	return Outdated(pod, member.Set) || p.Restart && names.ComponentInstance.Is(pod)
}

func (p *planner) restart(name string) {
	step := Step{Kind: RestartMember, Names: []string{name}, Disrupts: true}
	if pod := p.Live.Pod(name); p.Restart && pod != nil {
		step.Pod = pod.UID
	}
	instances := p.Target.InstanceNames
	isInstance := slices.Contains(instances, name)
	step.PausesWrites = isInstance && len(instances) <= p.Target.InstancesToCommit
	if slices.Contains(engine.Names(p.Target.Poolers), name) {
		p.add(step, "Restart %s, whose clients have to connect again", name)
		return
	}
	if !isInstance || len(instances) == 1 {
		p.awaitBackups()
	}
	p.add(step, "Restart %s", name)
}

func (p *planner) start(members []string) {
	if len(members) > 0 {
		p.add(Step{Kind: UpdateMembers, Names: members, Disrupts: true}, "Start %s", list(members))
		p.started = append(p.started, members...)
	}
}

func (p *planner) await(members ...string) {
	if len(members) > 0 {
		p.add(Step{Kind: AwaitMembers, Names: members}, "Wait for %s to be healthy", list(members))
	}
}

func (p *planner) switchover(candidates []string) {
	p.awaitBackups()
	to := "a standby that has caught up"
	if len(candidates) == 1 {
		to = candidates[0]
	}
	p.add(Step{Kind: SwitchPrimary, Names: candidates, Disrupts: true, PausesWrites: true}, "Switch the primary over to %s", to)
}

// awaitBackups comes before the first step that takes a pod from a backup. No other starts while the operation runs.
func (p *planner) awaitBackups() {
	if p.BackingUp {
		p.BackingUp = false
		p.add(Step{Kind: AwaitBackups}, "Let running backups finish")
	}
}
