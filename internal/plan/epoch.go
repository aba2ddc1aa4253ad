package plan

import (
	"slices"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Astray reports whether a change of epoch or of hibernation was cut short, and has left what only an Upgrade's plan puts right.
func Astray(live *inventory.Inventory) bool {
	epoch := live.Applied.Epoch
	if live.Applied.Hibernated {
		return len(live.Sets) > 0
	}
	return live.Current().Epoch != epoch || live.Running(epoch) != epoch || live.LastPrimary() != nil || live.Marked(names.AnnotationShelved) != nil
}

// cutOver puts another epoch in the place of the one that serves. Until it commits, no client has written to the new one.
func (p *planner) cutOver() {
	p.restore()
	p.leave()
	p.configureClosed()
	p.startEpoch(true)
	p.open()
	p.settleIn()
}

func (p *planner) configureClosed() {
	p.add(Step{Kind: Configure, Closed: true}, "Write the configuration of epoch %s", p.Target.Epoch)
}

// open makes the epoch that has been started the one that serves.
func (p *planner) open() {
	p.putUsers(true)
	p.add(Step{Kind: Commit}, "Record epoch %s as the one that serves", p.Target.Epoch)
	p.unmark()
	p.add(Step{Kind: LetClientsIn}, "Let clients in")
}

// settleIn makes the epoch safe before it takes the other steps that it is given.
func (p *planner) settleIn(more ...Step) {
	p.requestBackups(p.prepare()) // A repository that is down must not block a restore from another. A repair follows up.
	p.steps = append(p.steps, more...)
	p.rollPoolers()
	p.verify()
	p.tidy()
	p.awaitAccess()
}

func (p *planner) restore() {
	if p.Source != nil {
		p.add(Step{Kind: RestoreData, Names: p.Target.InstanceNames[:1], Source: p.Source}, "Restore %s onto a new volume", p.Source.Text(p.Target.ReplaysLog))
	}
}

// leave stops whichever epoch runs. It keeps the volumes, and marks the one that has every acknowledged write.
func (p *planner) leave() {
	epoch, serves := p.Live.Running(p.Target.Epoch), false
	if applied := p.Live.Applied; applied != nil && applied.Epoch != p.Target.Epoch && epoch == p.Target.Epoch {
		epoch = applied.Epoch // Nothing of it may be left but its volumes.
	}
	if p.Live.Applied != nil {
		serves = epoch == p.Live.Applied.Epoch && epoch != p.Target.Epoch
	}
	if serves {
		p.awaitBackups()
		p.add(Step{Kind: ShutClientsOut, Epoch: epoch, Disrupts: true, PausesWrites: true}, "Shut clients out")
		p.archiveLog(epoch)
	}
	if epoch != p.Target.Epoch && !p.Live.Unproven(epoch) {
		p.stopStandbys(epoch)
		p.shelve(epoch)
	}
	p.stopEpoch(epoch)
}

func (p *planner) archiveLog(epoch string) {
	if p.Target.ReplaysLog {
		p.add(Step{Kind: ArchiveLog, Epoch: epoch}, "Archive the last WAL of epoch %s", epoch)
	}
}

func (p *planner) stopStandbys(epoch string) {
	p.add(Step{Kind: StopStandbys, Epoch: epoch, Disrupts: true}, "Stop the standbys")
}

func (p *planner) shelve(epoch string) {
	p.add(Step{Kind: MarkPrimary, Epoch: epoch}, "Set the volumes of epoch %s aside", epoch)
}

func (p *planner) stopEpoch(epoch string) {
	p.add(Step{Kind: StopEpoch, Epoch: epoch, Disrupts: true}, "Stop epoch %s", epoch)
}

// startEpoch starts instances of which none runs. The marked volume starts first and alone: with no election state,
// any instance could win, even one that lacks the last writes.
func (p *planner) startEpoch(keepMark bool) {
	first := p.Target.InstanceNames
	if marked := p.Live.LastPrimary(); marked != nil {
		first = []string{names.Member(marked)}
	} else if p.Source != nil {
		first = first[:1]
	}
	host := p.Target.RepositoryHost
	p.start(slices.Concat(p.absent(without(engine.Names(p.Target.Members()), p.Target.InstanceNames...)), first))
	if host != nil && p.Live.Set(host.Set.Name) != nil {
		p.change(host.Set.Name)
	}
	grows := !keepMark && p.Live.Applied != nil && p.grow(first) // It may be full. Only a volume that is mounted can grow.
	p.add(Step{Kind: AwaitPrimary, Names: first, Patient: grows}, "Wait for a primary")
	if !keepMark && (p.Source != nil || p.Live.LastPrimary() != nil || p.Live.Marked(names.AnnotationShelved) != nil) {
		p.unmark()
	}
	rest := without(p.Target.InstanceNames, first...)
	// Until they have joined, the first confirms writes alone, and the others' old volumes could elect a primary that lacks those.
	if p.start(rest); p.Target.InstancesToCommit > 1 && p.Live.LastPrimary() != nil {
		p.await(rest...)
	}
}

func (p *planner) unmark() {
	p.add(Step{Kind: UnmarkPrimary}, "Adopt the data of epoch %s", p.Target.Epoch)
}
