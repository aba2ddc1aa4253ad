package workflows_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
)

func TestBackupThatHasBegunAlwaysFinishes(t *testing.T) {
	calls := []string{"BeginBackup", "QueueBackup", "TakeBackup"}
	stored := v1alpha1.StoredBackup{Repository: "near", Label: "20260101-000000F", DatabaseBytes: 7}
	for name, c := range map[string]struct {
		fail, cancel, cancelDespite, last string
		phase                             v1alpha1.BackupPhase
		message                           string
	}{
		"success":                {last: "TakeBackup", phase: v1alpha1.BackupSucceeded},
		"refusal by the cluster": {fail: "QueueBackup", last: "QueueBackup", phase: v1alpha1.BackupFailed, message: "it broke"},
		"failure":                {fail: "TakeBackup", last: "TakeBackup", phase: v1alpha1.BackupFailed, message: "it broke"},
		"cancel at the start":    {cancel: "BeginBackup", last: "BeginBackup", phase: v1alpha1.BackupCancelled, message: "cancelled on request"},
		"cancel in the queue":    {cancel: "QueueBackup", last: "QueueBackup", phase: v1alpha1.BackupCancelled, message: "cancelled on request"},
		"cancel while it runs":   {cancel: "TakeBackup", last: "TakeBackup", phase: v1alpha1.BackupCancelled, message: "cancelled on request"},
		"cancel as it completes": {cancelDespite: "TakeBackup", last: "TakeBackup", phase: v1alpha1.BackupSucceeded},
		"cancel at the end":      {cancel: "FinishBackup", last: "TakeBackup", phase: v1alpha1.BackupSucceeded},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(v1alpha1.OperationBackup)
			input := activities.BackupInput{Request: s.request, Cluster: names.Cluster{Namespace: "shop", Name: "source"}}
			s.answers["BeginBackup"], s.answers["TakeBackup"] = input, stored
			s.answers[c.fail], s.cancelDuring, s.cancelDespite = finalError("it broke"), c.cancel, c.cancelDespite

			result, message := s.run(t)

			require.EqualValues(t, c.phase, result)
			require.Equal(t, c.message, message)
			require.Equal(t, through(calls, c.last), s.calls[:len(s.calls)-1])
			want := activities.BackupOutcome{BackupInput: input, Phase: c.phase, Message: c.message}
			if c.phase == v1alpha1.BackupSucceeded {
				want.Stored = stored
			}
			require.Equal(t, want, s.inputs["FinishBackup"])
			require.Zero(t, s.options["FinishBackup"].RetryPolicy.MaximumAttempts)
		})
	}
}

func TestBackupThatHasEndedIsNotTakenAgain(t *testing.T) {
	s := newStage(v1alpha1.OperationBackup)
	s.answers["BeginBackup"] = supersededError()
	result, _ := s.run(t)
	require.Equal(t, v1alpha1.Superseded, result)
	require.Equal(t, []string{"BeginBackup"}, s.calls)
}
