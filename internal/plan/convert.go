package plan

// convert is a major upgrade. The new epoch's first volume is a standby of the old one until that has shut down, and is then
// upgraded in place. The old volumes are never written to, so until it commits it is undone by starting them again.
func (p *planner) convert() {
	old, first, standbys := p.Live.Applied.Epoch, p.Target.InstanceNames[:1], p.Target.InstanceNames[1:]
	startStandbys := func() {
		if p.start(standbys); len(standbys) > 0 {
			p.steps[len(p.steps)-1].CopyBytes = &p.DataBytes
		}
	}
	p.awaitBackups()
	p.add(Step{Kind: FollowPrimary, Names: first}, "Copy the data to a new volume, as a standby that catches up")
	p.archiveLog(old)
	// The standbys stop first, so that none is promoted as the primary stops. Unless commits need one, clients do not wait for that.
	strict := p.Target.InstancesToCommit > 1 || p.Live.Applied.InstancesToCommit > 1
	if !strict {
		p.stopStandbys(old)
	}
	p.holding(func() {
		p.add(Step{Kind: ShutClientsOut, Epoch: old, Disrupts: true, PausesWrites: true}, "Shut clients out")
		if strict {
			p.stopStandbys(old)
		}
		p.shelve(old)
		p.add(Step{Kind: HandOver, Epoch: old}, "Have the copy wait for the last write")
		p.stopEpoch(old)
		p.configureClosed()
		p.start(first) // Its pod waits for the data, and so starts while that is being upgraded.
		p.add(Step{Kind: AwaitConverted, Names: first}, "Upgrade the copy to %s", p.Target.Spec.Version)
		p.add(Step{Kind: AwaitPrimary, Names: first}, "Wait for a primary")
		if strict {
			startStandbys()
			p.await(standbys[:min(len(standbys), 1)]...)
		}
		p.open()
	})
	if !strict {
		startStandbys()
	}
	if host := p.Target.RepositoryHost; host != nil {
		p.change(host.Set.Name)
	}
	p.certificates()
	p.settleIn(analyze)
}

var analyze = Step{Kind: Analyze, Summary: "Gather the planner's statistics"}
