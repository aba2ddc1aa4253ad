package workflows_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/access"
	"github.com/holdfast-db/holdfast/workflows"
)

// keeping runs a resource's workflow, whose passes end for the given reasons.
type keeping struct {
	*testsuite.TestWorkflowEnvironment
	// signals is how many come during the first pass.
	signals, passes int
}

func newKeeping(t *testing.T, reasons ...string) *keeping {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	k := &keeping{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment()}
	workflows.Register(k)
	k.SetOnTimerScheduledListener(func(_ string, d time.Duration) { t.Errorf("it has set a timer of %s", d) })
	k.RegisterActivityWithOptions(func(context.Context, access.Ref) (access.Outcome, error) {
		if k.passes++; k.passes == 1 {
			for range k.signals {
				k.SignalWorkflow(workflows.Changed, nil)
			}
		}
		if k.passes > len(reasons) {
			return access.Outcome{}, temporal.NewNonRetryableApplicationError("one pass too many", "", nil)
		}
		return access.Outcome{Reason: reasons[k.passes-1], Message: "the cause"}, nil
	}, activity.RegisterOptions{Name: "KeepAccess"})
	return k
}

func (k *keeping) run(kind string) error {
	k.ExecuteWorkflow(kind, access.Ref{Kind: kind, Namespace: "shop", Name: "app", UID: "uid"})
	return k.GetWorkflowError()
}

func TestAccessWaitsOnTheSignalWithNoTimer(t *testing.T) {
	for _, kind := range []string{"Database", "DatabaseUser"} {
		k := newKeeping(t, v1alpha1.ReasonWaiting, v1alpha1.ReasonUnreachable, v1alpha1.ReasonReady)
		var passes []int
		for _, days := range []time.Duration{30, 60} {
			k.RegisterDelayedCallback(func() {
				passes = append(passes, k.passes)
				k.SignalWorkflow(workflows.Changed, nil)
			}, days*24*time.Hour)
		}
		require.NoError(t, k.run(kind))
		require.Equal(t, []int{1, 2, 3}, append(passes, k.passes))
	}
}

func TestSignalsDuringAPassGetOneMorePassUnlessTheResourceIsGone(t *testing.T) {
	for reason, want := range map[string]int{v1alpha1.ReasonReady: 2, v1alpha1.ReasonWaiting: 2, v1alpha1.ReasonRefused: 2, v1alpha1.ReasonRemoved: 1} {
		k := newKeeping(t, reason, v1alpha1.ReasonReady)
		k.signals = 3
		require.NoError(t, k.run("DatabaseUser"), reason)
		require.Equal(t, want, k.passes, reason)
	}
}

func TestRefusedAccessEndsWithItsCause(t *testing.T) {
	failure, ok := errors.AsType[*temporal.ApplicationError](newKeeping(t, v1alpha1.ReasonRefused).run("DatabaseUser"))
	require.True(t, ok)
	require.Equal(t, []string{string(v1alpha1.Refused), "the cause"}, []string{failure.Type(), failure.Message()})
}

func TestAccessWithALongHistoryContinuesAsNew(t *testing.T) {
	k := newKeeping(t, v1alpha1.ReasonWaiting)
	k.RegisterDelayedCallback(func() {
		k.SetContinueAsNewSuggested(true)
		k.SignalWorkflow(workflows.Changed, nil)
	}, time.Hour)
	next, ok := errors.AsType[*workflow.ContinueAsNewError](k.run("Database"))
	require.True(t, ok)
	require.Equal(t, "Database", next.WorkflowType.Name)
}
