package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/plan"
)

func TestDataIsRaisedOnlyAfterVerifyAndCommit(t *testing.T) {
	const restarted = "Restart db-2\nRestart db-3\nSwitch the primary over to a standby that has caught up (pauses writes)\nRestart db-1"
	const proved = verify + "\nRecord the spec as applied\nGive the data the format of "
	seven, eight := spec(t, "{engine: mongodb, version: 7.0}"), spec(t, "{engine: mongodb, version: 8.0}")
	undo := running(t, eight, "db-1")
	undo.Target, undo.Applied = undo.Applied, running(t, seven, "db-1").Applied
	for name, c := range map[string]struct {
		steps    []plan.Step
		want     string
		versions []string
	}{
		"a new cluster": {plan.Provision(goal(t, eight, nothing())), proved + "8.0", []string{"8.0"}},
		"no change":     {plan.Upgrade(goal(t, seven, running(t, seven, "db-1"))), proved + "7.0", []string{"7.0"}},
		"an undo":       {plan.Upgrade(goal(t, seven, undo)), restarted + proved + "7.0", []string{"7.0"}},
		"a new version": {
			plan.Upgrade(goal(t, eight, running(t, seven, "db-1"))),
			"See that the data has the format of 7.0\n" + restarted + proved + "8.0 (irreversible)", []string{"7.0", "8.0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			requirePlan(t, c.want, only(c.steps, plan.RaiseData, plan.RestartMember, plan.SwitchPrimary, plan.Verify, plan.Commit))
			var versions []string
			for _, step := range only(c.steps, plan.RaiseData) {
				versions = append(versions, step.Version)
			}
			require.Equal(t, c.versions, versions)
		})
	}
}

func TestAnAdoptedSetTakesNoWriteUntilItsOldMembersHaveJoined(t *testing.T) {
	set := spec(t, "{engine: mongodb, version: 8.0}")
	steps := plan.Provision(goal(t, set, retained(t, set, "db-2")))
	requirePlan(t, "Start db-2\nStart db-1, db-3\nWait for db-1, db-3 to be healthy"+users, only(steps, plan.UpdateMembers, plan.AwaitMembers, plan.PutUsers))
}
