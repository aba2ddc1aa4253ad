package workflows_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/starter"
)

// startedByHand makes a stage's workflow one that was started with plain JSON, under an ID of its starter's choosing.
func startedByHand(s *stage) *stage {
	s.id, s.input = "by-hand", json.RawMessage(`{"namespace":"shop","name":"orders","spec":{"instances":3}}`)
	s.answers["Submit"], s.answers["Await"] = s.request, starter.Outcome{Result: v1alpha1.Succeeded}
	return s
}

func TestWorkflowUnderAnotherIDSubmitsAndAwaits(t *testing.T) {
	for _, kind := range []v1alpha1.OperationType{"Provision", "Upgrade", "Restart", "Switchover", "Teardown", "Backup"} {
		s := startedByHand(newStage(kind))
		result, _ := s.run(t)
		require.Equal(t, v1alpha1.Succeeded, result)
		require.Equal(t, []string{"Submit", "Await"}, s.calls)
		require.Equal(t, activities.Submission{
			Type: kind, Cluster: names.Cluster{Namespace: "shop", Name: "orders"}, Spec: json.RawMessage(`{"instances":3}`),
		}, s.inputs["Submit"])
		require.Equal(t, s.request, s.inputs["Await"])
	}
}

func TestAwaitingWorkflowEndsAsTheAwaitedOne(t *testing.T) {
	for _, want := range []v1alpha1.Result{v1alpha1.Refused, v1alpha1.Undone, v1alpha1.Failed, v1alpha1.Cancelled, v1alpha1.Superseded} {
		s := startedByHand(newStage(v1alpha1.OperationUpgrade))
		s.answers["Await"] = starter.Outcome{Result: want, Message: "the cause"}
		result, message := s.run(t)
		require.Equal(t, want, result)
		require.Equal(t, "the cause", message)
	}
}

func TestCopiedRequestIsNotServedUnderAnotherID(t *testing.T) {
	s := newStage(v1alpha1.OperationUpgrade)
	copied := s.input
	startedByHand(s).input = copied
	s.run(t)
	require.Equal(t, []string{"Submit", "Await"}, s.calls)
}

func TestWorkflowThatHasItsRequestsIDServesIt(t *testing.T) {
	s := startedByHand(upgradeScript.stage())
	s.id = s.request.WorkflowID()
	result, _ := s.run(t)
	require.Equal(t, v1alpha1.Succeeded, result)
	require.Equal(t, []string{"Submit", "TakeTurn", "Plan"}, s.calls[:3])
}

func TestRefusedSubmissionAwaitsNothing(t *testing.T) {
	s := startedByHand(newStage(v1alpha1.OperationUpgrade))
	s.answers["Submit"] = finalError("there is no cluster")
	result, message := s.run(t)
	require.Equal(t, v1alpha1.Refused, result)
	require.Equal(t, "there is no cluster", message)
	require.Equal(t, []string{"Submit"}, s.calls)
}

func TestAwaitingWorkflowPassesACancelOn(t *testing.T) {
	for name, c := range map[string]struct {
		during  string
		refusal error
		result  v1alpha1.Result
		calls   []string
	}{
		"while it awaits":     {"Await", nil, v1alpha1.Cancelled, []string{"Submit", "Await", "Cancel", "Await"}},
		"while it submits":    {"Submit", nil, v1alpha1.Cancelled, []string{"Submit", "Cancel", "Await"}},
		"when it is too late": {"Await", finalError("past the point"), v1alpha1.Succeeded, []string{"Submit", "Await", "Cancel", "Await"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := startedByHand(newStage(v1alpha1.OperationUpgrade))
			s.cancelDuring, s.answers["Cancel"], s.answers["Await"] = c.during, c.refusal, starter.Outcome{Result: c.result}
			result, _ := s.run(t)
			require.Equal(t, c.result, result)
			require.Equal(t, c.calls, s.calls)
			require.Equal(t, s.request, s.inputs["Cancel"])
		})
	}
}

func TestUnknownInputFieldIsRefused(t *testing.T) {
	s := startedByHand(newStage(v1alpha1.OperationTeardown))
	s.input = json.RawMessage(`{"namespace":"shop","name":"orders","policy":"Purge"}`)
	result, message := s.run(t)
	require.NotEqual(t, v1alpha1.Succeeded, result)
	require.Contains(t, message, `unknown field "policy"`)
	require.Empty(t, s.calls)
}
