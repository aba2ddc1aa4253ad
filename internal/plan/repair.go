package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// Fault is something wrong with a running cluster that a step mends.
type Fault struct {
	Cause string
	// Remedy is one of the remedies.
	Remedy Kind
	Names  []string
	Claim  types.UID
}

// remedies has what each does, in the order in which they depend on each other.
var remedies = []Step{
	{Kind: Configure, Summary: "Put Secrets, configuration and Services back"},
	{Kind: UpdateMembers, Summary: "Put the instance's objects back"},
	{Kind: Commit, Summary: "Record the spec again"},
	{Kind: PutUsers, Summary: "Give the server the published passwords"},
	spreadTrust, swap,
	{Kind: Tend, Summary: "Tidy up"},
	{Kind: SwitchPrimary, Summary: "Switch the primary over", Disrupts: true, PausesWrites: true},
	{Kind: DiscardData},
	{Kind: Prune, Summary: "Remove what is no longer needed"},
	{Kind: PrepareRepositories, Summary: "Prepare and check the repositories"},
	{Kind: RequestBackups, Summary: "Request a first backup"},
	analyze,
}

// Repair restarts no instance that works. It does not wait for health either, which may depend on the next repair.
func Repair(faults []Fault) []Step {
	var p planner
	for _, remedy := range remedies {
		for _, fault := range faults {
			same := func(step Step) bool { return step.Kind == fault.Remedy && slices.Equal(step.Names, fault.Names) }
			switch {
			case fault.Remedy != remedy.Kind || slices.ContainsFunc(p.steps, same):
			case fault.Remedy == DiscardData:
				p.rebuild(fault.Names[0], fault.Claim, fault.Cause)
			default:
				remedy.Names = fault.Names
				p.add(remedy, "%s, since %s", remedy.Summary, fault.Cause)
			}
		}
	}
	return p.steps
}

func (p *planner) rebuild(name string, claim types.UID, cause string) {
	p.add(Step{Kind: DiscardData, Names: []string{name}, Claim: claim, Disrupts: true, Irreversible: true},
		"Discard the volume of %s, since %s", name, cause)
	p.start([]string{name})
}

// Rebuild replaces a standby's data with a new copy of the primary's. The claim is empty if it has none.
func Rebuild(name string, claim types.UID, by string) []Step {
	var p planner
	p.rebuild(name, claim, cmp.Or(by, "its owner")+" asked for that")
	p.await(name)
	return p.steps
}

// Fence stops an instance, and any other whose fencing this one has interrupted. A primary hands over as it shuts down, if a standby has all its writes.
func Fence(name string, fenced []string) []Step {
	var p planner
	p.add(Step{Kind: UpdateMembers, Names: fenced, Disrupts: true}, "Stop %s", list(fenced))
	p.add(Step{Kind: AwaitFenced, Names: []string{name}}, "Wait until its pod is gone")
	return p.steps
}

// Unfence starts an instance again. It does not wait for health, which may take a failover or a repair.
func Unfence(name string) []Step {
	var p planner
	p.start([]string{name})
	p.add(Step{Kind: AwaitUnfenced, Names: []string{name}}, "Wait until its pod runs")
	return p.steps
}

// Failover promotes an instance of a cluster that has no primary.
func Failover(name string) []Step {
	var p planner
	p.configure() // The election state may be what is missing.
	p.add(Step{Kind: Promote, Names: []string{name}, Disrupts: true, Irreversible: true}, "Promote %s", name)
	return p.steps
}
