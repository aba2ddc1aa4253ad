package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Goal is what to plan for.
type Goal struct {
	Target *engine.Manifests
	Live   *inventory.Inventory
	// Restart replaces every instance's pod, changed or not.
	Restart bool
	// Source, if set, is restored onto the target's first volume.
	Source *v1alpha1.Source
	// BackingUp says that backups are queued or running.
	BackingUp bool
	// Converts says that the target's epoch is to get the present data, in a newer major version.
	Converts bool
	// DataBytes is the size of the data, where that is known.
	DataBytes int64
}

type planner struct {
	Goal
	steps []Step
	// started are the members that a step has started.
	started []string
	// grown are the volumes whose size a step has seen to.
	grown []string
}

func (p *planner) add(step Step, format string, args ...any) {
	step.Summary = fmt.Sprintf(format, args...)
	p.steps = append(p.steps, step)
}

// holding keeps the poolers' clients waiting during the steps that it is given.
func (p *planner) holding(plan func()) {
	from := len(p.steps)
	if plan(); len(p.Target.Poolers) == 0 {
		return
	}
	for i := range p.steps[from:] {
		p.steps[from+i].Holding = true
	}
	p.add(Step{Kind: ReleaseClients}, "Let the pooler's clients go on")
}

func list(items []string) string { return strings.Join(items, ", ") }

func without(all []string, unwanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(unwanted, name) })
}

// Provision starts a cluster of which nothing runs.
func Provision(goal Goal) []Step {
	p := planner{Goal: goal}
	p.configure()
	p.restore()
	p.startEpoch(false)
	p.conclude()
	p.awaitAccess()
	p.hibernate()
	return p.steps
}

// Upgrade changes a cluster in whatever state it is, and so also undoes a change, a restore or a rollback.
func Upgrade(goal Goal) []Step {
	p := planner{Goal: goal}
	switch applied := p.Live.Applied; {
	case p.Converts:
		p.convert()
	case applied != nil && applied.Epoch != p.Target.Epoch:
		p.cutOver()
	case p.Target.Hibernated && applied != nil && OnlyHibernation(p.Target.Spec, applied.Spec):
		p.hibernate()
		p.commit()
		return p.steps
	case p.Live.Running(p.Target.Epoch) != p.Target.Epoch || p.Live.Stopped():
		wakes := p.rouse()
		p.holding(func() {
			p.leave()
			p.configure()
			p.startEpoch(false)
		})
		if p.conclude(); wakes {
			p.awaitAccess()
		}
	default:
		p.rouse()
		if p.Live.LastPrimary() != nil || p.Live.Marked(names.AnnotationShelved) != nil {
			p.unmark()
		}
		p.configure()
		p.certificates()
		if applied := p.Live.Applied; applied != nil && applied.DataVersion != p.Target.DataVersion { // The new program opens no older data.
			p.add(Step{Kind: RaiseData, Version: applied.DataVersion}, "See that the data has the format of %s", applied.DataVersion)
		}
		p.growingFirst(p.rollMembers)
		p.conclude()
	}
	p.hibernate()
	return p.steps
}

// Switchover makes one of the candidates the primary. It is often wanted while an instance is down, so it does not
// wait for such a one.
func Switchover(goal Goal, candidates []string) []Step {
	p := planner{Goal: goal}
	old := p.Live.Primary()
	p.switchover(candidates)
	if len(p.down()) == 0 {
		p.verify()
	} else {
		p.await(old)
	}
	return p.steps
}

// down lists the instances that are not ready.
func (p *planner) down() []string {
	return slices.DeleteFunc(slices.Clone(p.Target.InstanceNames), p.Live.Ready)
}

func (p *planner) configure() {
	p.add(Step{Kind: Configure}, "Write Secrets, configuration and Services")
}

func (p *planner) verify() {
	p.add(Step{Kind: Verify}, "Prove that every instance replicates and the login works")
}

// conclude leaves all that cannot be undone until the rest has been proved to work.
func (p *planner) conclude() {
	p.putUsers(false)
	p.rollPoolers()
	fresh := p.prepare()
	p.verify()
	p.requestBackups(fresh)
	p.commit()
	p.tidy()
}

func (p *planner) commit() { p.add(Step{Kind: Commit}, "Record the spec as applied") }

func (p *planner) putUsers(closed bool) {
	p.add(Step{Kind: PutUsers, Closed: closed}, "Set up the users and the database")
}

func (p *planner) awaitAccess() {
	p.add(Step{Kind: AwaitAccess}, "Wait for the cluster's Databases and DatabaseUsers")
}

// prepare returns the repositories that are new to the target.
func (p *planner) prepare() []string {
	fresh := NewRepositories(p.Target, p.Live.Applied)
	if len(fresh) > 0 {
		p.add(Step{Kind: PrepareRepositories}, "Prepare and check repositories: %s", list(fresh))
	}
	return fresh
}

func (p *planner) requestBackups(repositories []string) {
	if len(repositories) > 0 {
		p.add(Step{Kind: RequestBackups, Names: repositories}, "Request a first backup to %s", list(repositories))
	}
}

func (p *planner) tidy() {
	leaving := without(p.Live.Instances(p.Target.Cluster), p.Target.InstanceNames...)
	down := slices.DeleteFunc(slices.Clone(leaving), p.Live.Ready)
	for _, name := range append(down, without(leaving, down...)...) { // So those that are left keep their majority.
		p.add(Step{Kind: RemoveInstance, Names: []string{name}, Irreversible: true}, "Remove standby %s and its volume", name)
	}
	if version := p.Target.DataVersion; version != "" {
		raises := p.Live.Applied != nil && p.Live.Applied.DataVersion != version
		p.add(Step{Kind: RaiseData, Version: version, Irreversible: raises}, "Give the data the format of %s", version)
	}
	p.grow(engine.Names(p.Target.Members()))
	p.add(Step{Kind: Prune}, "Remove what is no longer needed")
}

// NewRepositories names the repositories that are not where the applied manifests, which may be nil, have them.
func NewRepositories(target, applied *engine.Manifests) []string {
	var fresh []string
	for _, repository := range target.Spec.Backups.Repositories {
		same := func(other v1alpha1.Repository) bool { return other.Location() == repository.Location() }
		if applied == nil || applied.Epoch != target.Epoch || !slices.ContainsFunc(applied.Spec.Backups.Repositories, same) {
			fresh = append(fresh, repository.Name)
		}
	}
	return fresh
}

// Lowering reports whether a server may run with higher limits than the target's.
func Lowering(target *engine.Manifests, record *inventory.Record) bool {
	higher := func(m *engine.Manifests) bool { return m != nil && m.Limits.Exceed(target.Limits) }
	return record.Lowering || higher(record.Applied) || higher(record.Target)
}
