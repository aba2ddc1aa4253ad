//go:build cluster && chaos

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/starter"
)

// ledgered is a cluster, with every row that it has acknowledged since it was last purged.
type ledgered struct {
	*scene
	ledger rig.Rows
}

// assignment is one cluster's part of a round.
type assignment struct {
	// scene is the round's own, so that its connections end with the round.
	*scene
	undertaking
	cluster *ledgered
	// struck is the index of the request that meets the fault.
	struck  int
	request v1alpha1.Request
	// writers has the one that uses the published URI, and any that is pinned to the primary.
	writers struct{ published, pinned *rig.Writer }
}

func (l *ledgered) assign(t *testing.T, work undertaking, struck int) *assignment {
	if work.edit != nil {
		work.edit(&l.spec)
	}
	s := *l.scene
	s.T = t
	return &assignment{scene: &s, undertaking: work, cluster: l, struck: struck}
}

// prepare starts the clients, and does what comes before the fault.
func (a *assignment) prepare(pinned bool) {
	a.calm()
	if a.writers.published = a.write(); pinned {
		a.writers.pinned = a.writeToThisPrimary()
	}
	if a.goesBack {
		a.stopWriting()
	}
	a.carryOut(a.requests[:a.struck])
}

func (a *assignment) begin() { a.request = a.requests[a.struck](a.scene) }

// finish does the rest. A request that the fault defeated must name a cause, and succeed when it is made again.
func (a *assignment) finish(outcome starter.Outcome) {
	if outcome.Result == v1alpha1.Succeeded {
		a.settle(a.request)
		a.carryOut(a.requests[a.struck+1:])
		return
	}
	require.NotEmpty(a, outcome.Message, "it ended with no cause")
	if a.request.Type != v1alpha1.OperationProvision && a.request.Type != v1alpha1.OperationTeardown {
		a.calm()
	}
	a.carryOut(a.requests[a.struck:])
}

func (a *assignment) carryOut(requests []asking) {
	for _, ask := range requests {
		request := ask(a.scene)
		a.succeeds(request)
		a.settle(request)
	}
}

// settle waits for what follows from a request that succeeded.
func (a *assignment) settle(request v1alpha1.Request) {
	if request.Type != v1alpha1.OperationTeardown {
		a.calm()
		return
	}
	if a.stopWriting(); a.purges { // Their Service is gone, and a new one has another address.
		a.isGone()
	}
}

func (a *assignment) stopWriting() (acknowledged []int64) {
	acknowledged = a.writers.published.Stop().Acknowledged
	if a.writers.pinned != nil {
		for _, n := range a.writers.pinned.Stop().Acknowledged {
			acknowledged = append(acknowledged, -n)
		}
	}
	return acknowledged
}

// audit looks for every row that was ever acknowledged, sees that a new one commits, and counts the round's.
func (a *assignment) audit() int {
	a.calm()
	acknowledged, ledger := a.stopWriting(), &a.cluster.ledger
	if ledger.Acknowledged = append(ledger.Acknowledged, acknowledged...); a.purges {
		ledger.Acknowledged = nil
	}
	require.Zero(a, must(ledger.Lost(a.ctx, a.table()))(a.scene), "%s lost acknowledged rows", a.spec.Engine)
	ledger.Acknowledged = append(ledger.Acknowledged, a.write().Stop().Acknowledged...)
	return len(acknowledged)
}
