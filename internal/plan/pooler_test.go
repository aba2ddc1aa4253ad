package plan_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/holdfast-db/holdfast/internal/plan"
)

const pooled = "pooler: {}"

func TestProvisionStartsPoolersWithTheInstances(t *testing.T) {
	requirePlan(t, configure+`
		Start db-pooler-1, db-pooler-2, db-1, db-2, db-3
		Wait for a primary`+commit+prune+access,
		plan.Provision(goal(t, spec(t, pooled), nothing())))
}

func TestUpgradeOfPoolersComesAfterTheUsersAndRestartsNoInstance(t *testing.T) {
	for name, c := range map[string]struct{ from, to, want string }{
		"added": {to: pooled, want: `
			Start db-pooler-1, db-pooler-2
			Wait for db-pooler-1, db-pooler-2 to be healthy`},
		"a parameter that is reloaded": {from: "pooler: {instances: 1}", to: "pooler: {instances: 1, parameters: {default_pool_size: 5}}", want: `
			Update db-pooler-1
			Wait for db-pooler-1 to be healthy`},
		"a new one takes over before a restart": {from: "pooler: {instances: 1}", to: "pooler: {image: other}", want: `
			Start db-pooler-2
			Wait for db-pooler-2 to be healthy
			Update db-pooler-1
			Restart db-pooler-1, whose clients have to connect again
			Wait for db-pooler-1 to be healthy`},
		"removed": {from: pooled},
	} {
		t.Run(name, func(t *testing.T) {
			steps := plan.Upgrade(goal(t, spec(t, c.to), running(t, spec(t, c.from), "db-1")))
			require.Empty(t, only(steps[:position(steps, plan.PutUsers)], plan.RestartMember, plan.SwitchPrimary))
			requirePlan(t, users+c.want, steps[position(steps, plan.PutUsers):position(steps, plan.Verify)])
		})
	}
}

func TestLoneInstanceRestartsWhileClientsAreHeld(t *testing.T) {
	s := spec(t, "instances: 1", pooled)
	g := goal(t, spec(t, "instances: 1", pooled, "image: other"), running(t, s, "db-1"))
	g.BackingUp = true
	steps := plan.Upgrade(g)
	requirePlan(t, configure+`
		Update db-1
		Let running backups finish
		Restart db-1 (pauses writes)
		Wait for db-1 to be healthy
		Let the pooler's clients go on`+commit+prune, steps)
	require.Equal(t, steps[3:5], slices.DeleteFunc(slices.Clone(steps), func(step plan.Step) bool { return !step.Holding }))
}

func TestClientsAreHeldOnlyForALoneRestartAndThenReleased(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyUpgrade(t)
		steps := plan.Upgrade(g)
		at := position(steps, plan.RestartMember, g.Live.Primary())
		holds := at >= 0 && len(g.Target.InstanceNames) == 1 && len(g.Target.Poolers) > 0
		for i, step := range steps {
			require.Equal(t, holds && (i == at || i == at+1), step.Holding, step.Summary)
			require.Equal(t, holds && i == at+2, step.Kind == plan.ReleaseClients, step.Summary)
		}
	})
}
