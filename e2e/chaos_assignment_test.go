//go:build cluster && chaos

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
)

// glance is how long an outcome is waited for between two faults.
const glance = 300 * time.Millisecond

// ledgered is a cluster, with every row that it has acknowledged since it was last purged.
type ledgered struct {
	*scene
	run    *chaosRun
	ledger rig.Rows
	// pause slows its client down, where many share the cores.
	pause time.Duration
}

type slowTable struct {
	rig.Table
	pause time.Duration
}

func (t slowTable) Insert(ctx context.Context, n int64) error {
	time.Sleep(t.pause)
	return t.Table.Insert(ctx, n)
}

// assignment is an undertaking on one cluster. It moves only when it is advanced, so that it never meets a stopped API server.
type assignment struct {
	// scene is its subtest's own, so that its connections end with that.
	*scene
	undertaking
	name    string
	cluster *ledgered
	// running is the first of the requests, once that has been made.
	running *v1alpha1.Request
	// down says that the last request leaves the cluster not Ready, so that the next does not wait for that.
	down bool
	// excuses is how many more requests may fail.
	excuses int
	// state says what it is waiting for.
	state   string
	audited bool
	// writers has the one that uses the published URI, and any that is pinned to the primary.
	writers struct{ published, pinned *rig.Writer }
}

// assign needs a cluster that is calm.
func (l *ledgered) assign(t *testing.T, name string, work undertaking) *assignment {
	if work.edit != nil {
		work.edit(&l.spec)
	}
	a := &assignment{scene: l.in(t), undertaking: work, name: name, cluster: l}
	if a.writers.published = a.writeTo(slowTable{a.table(), l.pause}); a.goesBack {
		a.stopWriting()
	}
	return a
}

// advance does what can be done now, or once an outcome has come within the limit.
func (a *assignment) advance(limit time.Duration) {
	if a.running != nil {
		a.follow(limit)
	}
	if a.running != nil || a.audited {
		return
	}
	if unrest := a.unrest(); unrest != "" {
		a.state = unrest
	} else if len(a.requests) == 0 {
		a.audit()
	} else if request, err := a.requests[0](a.scene); err != nil {
		a.state = err.Error()
	} else {
		a.running = &request
	}
}

// finish advances it to its end. Only time without a kill counts as standing still: one every few seconds can starve a long step.
func (a *assignment) finish() {
	for last, since := a.state, time.Now(); !a.audited; time.Sleep(glance) {
		if a.advance(10 * time.Second); a.state != last {
			last, since = a.state, time.Now()
		}
		a.cluster.run.note(func(r *chaosRun) { since = slices.MaxFunc([]time.Time{since, r.lastKill}, time.Time.Compare) })
		require.Less(a, time.Since(since), patience, "the %s of %s is stuck: %s", a.name, a.spec.Engine, a.state)
	}
}

// unrest is empty if the cluster is ready for the next request.
func (a *assignment) unrest() string {
	if a.down {
		return ""
	}
	cluster := a.resource()
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionAvailable} {
		if condition := cluster.Condition(kind); condition.Status != "True" {
			return "it is not " + kind + ": " + condition.Reason
		}
	}
	if len(cluster.Pending()) > 0 || cluster.Status.Operation != nil {
		return "it is not idle"
	}
	return ""
}

// follow takes the running request's outcome, if it has one. One that did not succeed must name a cause, and is made again.
func (a *assignment) follow(limit time.Duration) {
	ctx, cancel := context.WithTimeout(a.ctx, limit)
	defer cancel()
	request := *a.running
	outcome, err := a.client.Follow(ctx, request, func(at v1alpha1.Progress) { a.state = fmt.Sprintf("its %s is at: %s", request.Type, at.Step) })
	if err != nil {
		return
	}
	a.Logf("%s %s, %s: %s %s %s", time.Now().Format(time.TimeOnly), a.spec.Engine, a.name, request.Type, outcome.Result, outcome.Message)
	a.running = nil
	a.cluster.run.note(func(r *chaosRun) { r.results[outcome.Result]++ })
	if outcome.Result != v1alpha1.Succeeded {
		require.NotEmpty(a, outcome.Message, "it ended with no cause")
		require.Positive(a, a.excuses, "no fault explains that: %s", outcome.Message)
		a.excuses--
		a.down = a.down || request.Type == v1alpha1.OperationHibernate
		return
	}
	a.requests, a.down = a.requests[1:], request.Type == v1alpha1.OperationTeardown || request.Type == v1alpha1.OperationHibernate
	if request.Type != v1alpha1.OperationTeardown {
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

// audit looks for every row that was ever acknowledged, and sees that a new one commits.
func (a *assignment) audit() {
	acknowledged, ledger := a.stopWriting(), &a.cluster.ledger
	if ledger.Acknowledged = append(ledger.Acknowledged, acknowledged...); a.purges {
		ledger.Acknowledged = nil
	}
	var lost int
	a.eventually("the rows can be read", func(t assert.TestingT) { // The status may not show the last fault yet.
		var err error
		lost, err = ledger.Lost(a.ctx, a.table())
		assert.NoError(t, err)
	})
	require.Zero(a, lost, "%s lost acknowledged rows", a.spec.Engine)
	ledger.Acknowledged = append(ledger.Acknowledged, a.write().Stop().Acknowledged...)
	a.cluster.run.note(func(r *chaosRun) { r.rows += len(acknowledged) })
	a.audited = true
}
