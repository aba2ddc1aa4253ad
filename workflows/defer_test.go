package workflows_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/plan"
)

// deferring is an upgrade whose first plan is to wait.
func deferring(deferral v1alpha1.Deferral) *stage {
	s := upgradeScript.stage()
	plans := []any{[]plan.Step{{Kind: plan.Defer, Deferral: &deferral}}, s.answers["Plan"]}
	s.answers["Plan"] = func() (answer any) {
		answer, plans = plans[0], plans[1:]
		return answer
	}
	return s
}

var rehearsalCalls = []string{"Plan", "Defer", "Rehearse", "EndRehearsal", "TakeTurn"}

func TestTheWaitForAWindowIsOneTimerWithoutTheTurn(t *testing.T) {
	opens := time.Now().Add(6 * 24 * time.Hour).Truncate(time.Second)
	s := deferring(v1alpha1.Deferral{For: v1alpha1.AwaitingWindow, Until: &metav1.Time{Time: opens}})
	s.expect(t, finish{Result: v1alpha1.Succeeded, Proved: true, Converged: true}, []string{"Plan", "Defer", "TakeTurn"}, upgradeScript.all())
	require.WithinDuration(t, opens, s.env.Now(), time.Minute)
}

func TestTheNextPlanKnowsOfARehearsalThatHasPassed(t *testing.T) {
	s := deferring(v1alpha1.Deferral{For: v1alpha1.AwaitingRehearsal})
	s.answers["Rehearse"] = "it passed"
	s.expect(t, finish{Result: v1alpha1.Succeeded, Proved: true, Converged: true}, rehearsalCalls, upgradeScript.all())
	require.Equal(t, "it passed", s.inputs["Plan"].(activities.StepInput).Rehearsal)
}

func TestARehearsalThatFailsOrIsCancelledRemovesItsCopyAndUndoesNothing(t *testing.T) {
	s := deferring(v1alpha1.Deferral{For: v1alpha1.AwaitingRehearsal})
	s.answers["Rehearse"] = finalError("no such extension")
	s.expect(t, finish{Result: v1alpha1.Refused, Message: "no such extension"}, rehearsalCalls)

	s = deferring(v1alpha1.Deferral{For: v1alpha1.AwaitingRehearsal})
	s.cancelDuring = "Rehearse"
	s.expect(t, finish{Result: v1alpha1.Cancelled, Message: "cancelled on request"}, rehearsalCalls)
}
