package plan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/plan"
)

const (
	near = `backups: {repositories: [{name: near, volume: {size: 1Gi}}]}`

	configure = "Write Secrets, configuration and Services\n"
	users     = "\nSet up the users and the database"
	verify    = "\nProve that every instance replicates and the login works"
	commit    = users + verify + "\nRecord the spec as applied"
	prune     = "\nRemove what is no longer needed"
	access    = "\nWait for the cluster's Databases and DatabaseUsers"
)

func requirePlan(t *testing.T, want string, steps []plan.Step) {
	t.Helper()
	var wanted, got []string
	for line := range strings.Lines(want) {
		if line = strings.TrimSpace(line); line != "" {
			wanted = append(wanted, line)
		}
	}
	for _, step := range steps {
		if step.PausesWrites {
			step.Summary += " (pauses writes)"
		}
		if step.Irreversible {
			step.Summary += " (irreversible)"
		}
		got = append(got, step.Summary)
	}
	require.Equal(t, wanted, got)
}

func TestProvisionStartsEverythingAtOnce(t *testing.T) {
	requirePlan(t, configure+`
		Start db-repo, db-1, db-2, db-3
		Wait for a primary`+users+`
		Prepare and check repositories: near`+verify+`
		Request a first backup to near
		Record the spec as applied`+prune+access,
		plan.Provision(goal(t, spec(t, near), nothing())))
}

func TestProvisionAdoptsRetainedVolumes(t *testing.T) {
	requirePlan(t, configure+`
		Start db-3
		Wait for a primary
		Adopt the data of epoch e1
		Start db-1`+commit+`
		Remove standby db-2 and its volume (irreversible)`+prune+access,
		plan.Provision(goal(t, spec(t, "instances: 2"), retained(t, spec(t), "db-3"))))
}

func TestGrowthWaitsForNoInstanceThatIsDown(t *testing.T) {
	const growth = "Grow data-db-1-0 to 2Gi (irreversible)\n" + configure + `
		Give the StatefulSets the new size
		Record the spec as applied`
	g := goal(t, spec(t, "{instances: 1, storage: {size: 2Gi}}"), running(t, spec(t, "instances: 1"), "db-1"))
	requirePlan(t, growth+"\nWait for db-1 to be healthy", plan.Grow(g))
	unready(g.Live, "db-1")
	requirePlan(t, growth, plan.Grow(g))
}

func TestUpgrade(t *testing.T) {
	for name, c := range map[string]struct {
		from, to string
		// The primary is db-1, and every pod is ready, unless prepare changes that.
		prepare func(*plan.Goal)
		want    string
	}{
		"no change": {want: commit},
		"a parameter that is reloaded": {to: "parameters: {work_mem: 8MB}", from: "instances: 2", want: `
			Update db-2
			Wait for db-2 to be healthy
			Update db-1
			Wait for db-1 to be healthy` + commit},
		"a new image": {to: "image: other", want: `
			Update db-2
			Restart db-2
			Wait for db-2 to be healthy
			Update db-3
			Restart db-3
			Wait for db-3 to be healthy
			Switch the primary over to a standby that has caught up (pauses writes)
			Update db-1
			Restart db-1
			Wait for db-1 to be healthy` + commit},
		"a lone instance waits for backups": {from: "instances: 1", to: "image: other", prepare: func(g *plan.Goal) { g.BackingUp = true }, want: `
			Update db-1
			Let running backups finish
			Restart db-1 (pauses writes)
			Wait for db-1 to be healthy` + commit},
		"a restart mends the standby that is down first": {prepare: func(g *plan.Goal) { g.Restart = true; unready(g.Live, "db-3") }, want: `
			Restart db-3
			Wait for db-3 to be healthy
			Restart db-2
			Wait for db-2 to be healthy
			Switch the primary over to a standby that has caught up (pauses writes)
			Restart db-1
			Wait for db-1 to be healthy` + commit},
		"a strict pair cannot write while either restarts": {
			from: "{instances: 2, postgres: {strictSynchronous: true}}", prepare: func(g *plan.Goal) { g.Restart, g.BackingUp = true, true }, want: `
			Restart db-2 (pauses writes)
			Wait for db-2 to be healthy
			Let running backups finish
			Switch the primary over to db-2 (pauses writes)
			Restart db-1 (pauses writes)
			Wait for db-1 to be healthy` + commit},
		"with no primary, all that are down restart before any is awaited": {
			from: "instances: 2", to: "image: other", prepare: func(g *plan.Goal) { unready(g.Live, "db-1", "db-2") }, want: `
			Update db-1
			Restart db-1
			Update db-2
			Restart db-2
			Wait for db-1, db-2 to be healthy` + commit},
		"scaling out": {to: "instances: 5", want: `
			Start db-4, db-5
			Wait for db-4, db-5 to be healthy` + commit},
		"scaling in": {to: "instances: 1", want: commit + `
			Remove standby db-2 and its volume (irreversible)
			Remove standby db-3 and its volume (irreversible)`},
		"a larger volume": {from: "instances: 1", to: "storage: {size: 2Gi}", want: `
			Grow data-db-1-0 to 2Gi (irreversible)
			Recreate StatefulSet db-1 around its pod, for its volumeClaimTemplates
			Wait for db-1 to be healthy` + commit},
		"a smaller volume": {from: "instances: 2", to: "storage: {size: 512Mi}", want: `
			Stop standby db-2, and discard its volume
			Start db-2 on a new volume of 512Mi
			Wait for db-2 to be healthy
			Switch the primary over to db-2 (pauses writes)
			Stop standby db-1, and discard its volume
			Start db-1 on a new volume of 512Mi
			Wait for db-1 to be healthy` + commit},
		"a move that is planned during a failover leaves out no volume": {
			from: "instances: 2", to: "storage: {size: 512Mi}", prepare: func(g *plan.Goal) { unready(g.Live, "db-1", "db-2") }, want: `
			Recreate StatefulSet db-1 around its pod, for its volumeClaimTemplates
			Recreate StatefulSet db-2 around its pod, for its volumeClaimTemplates
			Wait for db-1, db-2 to be healthy
			Stop standby db-1, and discard its volume
			Start db-1 on a new volume of 512Mi
			Wait for db-1 to be healthy
			Stop standby db-2, and discard its volume
			Start db-2 on a new volume of 512Mi
			Wait for db-2 to be healthy` + commit},
		"a standby that a move has stopped still moves": {
			from: "instances: 2", to: "storage: {size: 512Mi}", prepare: func(g *plan.Goal) { g.Live.Sets, g.Live.Pods = g.Live.Sets[:1], g.Live.Pods[:1] }, want: `
			Stop standby db-2, and discard its volume
			Start db-2 on a new volume of 512Mi
			Wait for db-2 to be healthy
			Switch the primary over to db-2 (pauses writes)
			Stop standby db-1, and discard its volume
			Start db-1 on a new volume of 512Mi
			Wait for db-1 to be healthy` + commit},
		"a larger volume waits for the rest of its change": {from: "instances: 1", to: "{storage: {size: 2Gi}, parameters: {work_mem: 8MB}}", want: `
			Recreate StatefulSet db-1 around its pod, for its volumeClaimTemplates
			Wait for db-1 to be healthy` + commit + `
			Grow data-db-1-0 to 2Gi (irreversible)`},
		"a lower limit": {from: "instances: 1", to: "parameters: {max_connections: 50}", want: `
			Update db-1
			Restart db-1 (pauses writes)
			Wait for db-1 to be healthy
			Restart the primary, then each standby, with the lower limits (pauses writes)` + commit},
		"a first repository": {from: "instances: 1", to: near, want: `
			Update db-repo
			Wait for db-repo to be healthy
			Update db-1
			Restart db-1 (pauses writes)
			Wait for db-1 to be healthy` + users + `
			Prepare and check repositories: near` + verify + `
			Request a first backup to near
			Record the spec as applied`},
		"after an operation that was cut short": {from: "instances: 1", prepare: func(g *plan.Goal) { g.Live.Target = g.Target }, want: `
			Update db-1
			Wait for db-1 to be healthy` + commit},
	} {
		t.Run(name, func(t *testing.T) {
			g := goal(t, spec(t, c.from, c.to), running(t, spec(t, c.from), "db-1"))
			if c.prepare != nil {
				c.prepare(&g)
			}
			requirePlan(t, configure+c.want+prune, plan.Upgrade(g))
		})
	}
}

func TestUndoRestartsOnlyTheCanary(t *testing.T) {
	live, changed := running(t, spec(t), "db-1"), running(t, spec(t, "image: broken"), "db-1")
	*live.Set("db-2"), *live.Pod("db-2") = *changed.Set("db-2"), *changed.Pod("db-2")
	unready(live, "db-2")
	live.Target = changed.Applied
	steps := plan.Upgrade(plan.Goal{Target: live.Applied, Live: live})
	requirePlan(t, "Restart db-2", only(steps, plan.RestartMember, plan.SwitchPrimary))
}

func TestUndoOfScalingOutMovesThePrimaryBeforeRemovingIt(t *testing.T) {
	live := running(t, spec(t), "db-3")
	live.Target, live.Applied = live.Applied, running(t, spec(t, "instances: 2"), "").Applied
	steps := only(plan.Upgrade(plan.Goal{Target: live.Applied, Live: live}), plan.SwitchPrimary, plan.RemoveInstance)
	require.Len(t, steps, 2)
	require.Equal(t, []string{"db-1", "db-2"}, steps[0].Names)
	require.Equal(t, "Remove standby db-3 and its volume", steps[1].Summary)
}

func TestRestartNamesThePodsToReplaceAndSparesTheRepositoryHost(t *testing.T) {
	s := spec(t, "instances: 1", near)
	g := goal(t, s, running(t, s, "db-1"))
	g.Restart = true
	restarts := only(plan.Upgrade(g), plan.RestartMember)
	require.Len(t, restarts, 1)
	require.EqualValues(t, "uid-db-1", restarts[0].Pod)
}

func TestSwitchoverDoesNotWaitForAnInstanceThatIsDown(t *testing.T) {
	g := goal(t, spec(t), running(t, spec(t), "db-1"))
	const switched = "Switch the primary over to db-2 (pauses writes)"
	requirePlan(t, switched+verify, plan.Switchover(g, []string{"db-2"}))
	unready(g.Live, "db-3")
	requirePlan(t, switched+"\nWait for db-1 to be healthy", plan.Switchover(g, []string{"db-2"}))
}

func TestBucketIsNewByItsLocationAndNotItsName(t *testing.T) {
	in := func(name, bucket string) plan.Goal {
		return goal(t, spec(t, `backups: {repositories: [{name: `+name+`, s3: {endpoint: s3.example, bucket: `+bucket+`, secretName: keys}}]}`), nothing())
	}
	applied := in("far", "one").Target
	require.Empty(t, plan.NewRepositories(in("renamed", "one").Target, applied))
	require.Equal(t, []string{"far"}, plan.NewRepositories(in("far", "two").Target, applied))
}

func TestLoweringOutlastsAnOperationThatWasCutShort(t *testing.T) {
	low, high := goal(t, spec(t), nothing()).Target, goal(t, spec(t, "parameters: {max_connections: 200}"), nothing()).Target
	require.False(t, plan.Lowering(high, &inventory.Record{Applied: low}))
	require.True(t, plan.Lowering(low, &inventory.Record{Applied: high}))
	require.True(t, plan.Lowering(low, &inventory.Record{Applied: low, Target: high}))
	require.True(t, plan.Lowering(low, &inventory.Record{Applied: low, Target: low, Lowering: true}))
}
