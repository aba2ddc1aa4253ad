package plan_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-db/holdfast/internal/plan"
)

const hibernation = `
	Shut clients out (pauses writes)
	Archive the last WAL of epoch e1
	Stop the standbys
	Mark the primary's volume
	Stop the primary
	Stop any poolers and repository host`

func TestHibernationAloneNeedsNoHealth(t *testing.T) {
	live := running(t, spec(t), "db-2")
	unready(live, "db-3")
	requirePlan(t, hibernation+"\nRecord the spec as applied", plan.Upgrade(goal(t, spec(t, "hibernated: true"), live)))
}

func TestAChangeThatComesWithAHibernationIsProvedFirst(t *testing.T) {
	requirePlan(t, configure+`
		Start db-4
		Wait for db-4 to be healthy`+commit+prune+hibernation,
		plan.Upgrade(goal(t, spec(t, "{hibernated: true, instances: 4}"), running(t, spec(t), "db-2"))))
}

func TestTheLastPrimaryWakesFirstAndAlone(t *testing.T) {
	live := retained(t, spec(t), "db-3")
	live.Applied = goal(t, spec(t, "hibernated: true"), live).Target
	require.False(t, plan.Astray(live))
	requirePlan(t, "End the hibernation\nStop epoch e1\n"+configure+`
		Start db-3
		Wait for a primary
		Adopt the data of epoch e1
		Start db-1, db-2`+commit+prune+access, plan.Upgrade(goal(t, spec(t), live)))

	steps := plan.Upgrade(goal(t, spec(t, "storage: {size: 2Gi}"), live))
	require.Equal(t, position(steps, plan.AwaitPrimary)-1, position(steps, plan.GrowVolumes, "data-db-3-0"), "it may be full")
}

func TestAGrowthThatWasNeverGivenIsTakenBack(t *testing.T) {
	live := running(t, spec(t, "instances: 1"), "db-1")
	claim := &live.Claims[0]
	claim.Status.Capacity = claim.Spec.Resources.Requests
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("100Ti")}
	g := goal(t, spec(t, "instances: 1"), live)
	requirePlan(t, configure+"\nGrow data-db-1-0 no further"+commit+prune, plan.Upgrade(g))
	require.Equal(t, "1025Mi", new(plan.Volumes(g.Target, live)[0].Request()).String())
}

func conversion(t *testing.T, changes ...string) []plan.Step {
	live := running(t, spec(t, changes...), "db-2")
	live.Applied.Epoch = "e0"
	g := goal(t, spec(t, append(changes, "version: 18")...), live)
	g.Converts = true
	return plan.Upgrade(g)
}

func TestAMajorUpgradeHoldsClientsOnlyFromTheirLastWriteUntilTheyAreLetIn(t *testing.T) {
	steps := conversion(t, pooled, near)
	held := slices.DeleteFunc(slices.Clone(steps), func(step plan.Step) bool { return !step.Holding })
	requirePlan(t, `
		Shut clients out (pauses writes)
		Set the volumes of epoch e0 aside
		Have the copy wait for the last write
		Stop epoch e0
		Write the configuration of epoch e1
		Start db-1
		Upgrade the copy to 18
		Wait for a primary`+users+`
		Record epoch e1 as the one that serves
		Adopt the data of epoch e1
		Let clients in`, held)
	require.Less(t, position(steps, plan.StopStandbys), position(steps, plan.ShutClientsOut))
	requirePlan(t, `
		Let the pooler's clients go on
		Start db-2, db-3
		Update db-repo
		Restart db-repo
		Prepare and check repositories: near
		Request a first backup to near
		Gather the planner's statistics`+verify+prune+access, steps[position(steps, plan.ReleaseClients):])
}

func TestAStrictClusterHasAStandbyForEveryWrite(t *testing.T) {
	steps := conversion(t, "postgres: {strictSynchronous: true}")
	require.Greater(t, position(steps, plan.StopStandbys), position(steps, plan.ShutClientsOut))
	require.Equal(t, position(steps, plan.PutUsers)-1, position(steps, plan.AwaitMembers, "db-2"))
}
