package workflows_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/workflows"
)

// stage runs one workflow on faked activities. A call goes by its activity's name, after "undo " if it is part of an undo.
type stage struct {
	interceptor.WorkerInterceptorBase
	env     *testsuite.TestWorkflowEnvironment
	request v1alpha1.Request
	id      string
	input   any

	// answers are what calls return: a result, an error, or a func() any that gives either.
	answers map[string]any
	// cancelDuring is a call that gives way to a cancel, and cancelDespite one that completes all the same.
	cancelDuring, cancelDespite string

	calls   []string
	inputs  map[string]any
	options map[string]workflow.ActivityOptions
}

func newStage(kind v1alpha1.OperationType) *stage {
	request := v1alpha1.Request{Type: kind, Namespace: "shop", Name: "orders", UID: "uid", Serial: v1alpha1.Serial{Generation: 2}}
	return &stage{
		request: request, id: request.WorkflowID(), input: workflows.Input{Namespace: "shop", Name: "orders", Request: &request},
		answers: map[string]any{}, inputs: map[string]any{}, options: map[string]workflow.ActivityOptions{},
	}
}

// run returns the result and the message that a Temporal client would see.
func (s *stage) run(t *testing.T) (v1alpha1.Result, string) {
	t.Helper()
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	s.env = suite.NewTestWorkflowEnvironment()
	s.env.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: s.id})
	s.env.SetWorkerOptions(worker.Options{Interceptors: []interceptor.WorkerInterceptor{s}})
	workflows.Register(s.env)
	activities.Register(fakeRegistry{s}, nil)
	for _, name := range []string{"TakeTurn", "Plan", "Finish", "Submit", "Await", "Cancel", "BeginBackup", "QueueBackup", "TakeBackup", "DrillBackup", "ExpireBackup", "FinishBackup",
		"Defer", "Rehearse", "EndRehearsal"} {
		s.fake(name)
	}
	s.env.ExecuteWorkflow(string(s.request.Type), s.input)
	require.True(t, s.env.IsWorkflowCompleted())

	err := s.env.GetWorkflowError()
	if err == nil {
		return v1alpha1.Succeeded, ""
	}
	if cancelled, ok := errors.AsType[*temporal.CanceledError](err); ok {
		var message string
		require.NoError(t, cancelled.Details(&message))
		return v1alpha1.Cancelled, message
	}
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	require.True(t, ok, "%v", err)
	return v1alpha1.Result(failure.Type()), failure.Message()
}

// fakeRegistry fakes exactly the steps that the worker has, so that a workflow cannot call one that is missing.
type fakeRegistry struct{ *stage }

func (fakeRegistry) RegisterActivity(any)                                         {}
func (fakeRegistry) RegisterDynamicActivity(any, activity.DynamicRegisterOptions) {}
func (r fakeRegistry) RegisterActivityWithOptions(_ any, options activity.RegisterOptions) {
	r.fake(options.Name)
}

func (s *stage) fake(name string) {
	s.env.RegisterActivityWithOptions(func(_ context.Context, input json.RawMessage) (any, error) {
		var step activities.StepInput
		_ = json.Unmarshal(input, &step) // Any other input is no part of an undo.
		answer := s.answers[callName(name, step)]
		if lazy, ok := answer.(func() any); ok {
			answer = lazy()
		}
		if err, ok := answer.(error); ok {
			return nil, err
		}
		return answer, nil
	}, activity.RegisterOptions{Name: name})
}

func callName(activityName string, input any) string {
	if step, ok := input.(activities.StepInput); ok && step.Undoing {
		return "undo " + activityName
	}
	return activityName
}

func (s *stage) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &stageInbound{WorkflowInboundInterceptorBase: interceptor.WorkflowInboundInterceptorBase{Next: next}, stage: s}
}

type stageInbound struct {
	interceptor.WorkflowInboundInterceptorBase
	stage  *stage
	cancel workflow.CancelFunc
}

func (i *stageInbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return i.Next.Init(&stageOutbound{interceptor.WorkflowOutboundInterceptorBase{Next: next}, i})
}

func (i *stageInbound) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	ctx, i.cancel = workflow.WithCancel(ctx)
	return i.Next.ExecuteWorkflow(ctx, in)
}

type stageOutbound struct {
	interceptor.WorkflowOutboundInterceptorBase
	inbound *stageInbound
}

// ExecuteActivity records and cancels from inside the workflow, so that neither depends on how goroutines are scheduled.
func (o *stageOutbound) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	s, call := o.inbound.stage, callName(name, args[0])
	if ctx.Err() == nil { // A server never sees any other.
		s.calls, s.inputs[call], s.options[call] = append(s.calls, call), args[0], workflow.GetActivityOptions(ctx)
	}
	if call == s.cancelDespite {
		ctx, _ = workflow.NewDisconnectedContext(ctx)
	}
	if call == s.cancelDuring || call == s.cancelDespite {
		o.inbound.cancel()
	}
	if ctx.Err() != nil {
		future, settable := workflow.NewFuture(ctx)
		settable.SetError(ctx.Err())
		return future
	}
	return o.Next.ExecuteActivity(ctx, name, args...)
}

func finalError(message string) error {
	return temporal.NewNonRetryableApplicationError(message, activities.ErrorFinal, nil)
}

func supersededError() error {
	return temporal.NewNonRetryableApplicationError("a newer request took over", activities.ErrorSuperseded, nil)
}

func stepsOf(kinds []string) []plan.Step {
	steps := make([]plan.Step, len(kinds))
	for i, kind := range kinds {
		steps[i] = plan.Step{Kind: plan.Kind(kind), Summary: "Do " + kind}
	}
	return steps
}

func undoOf(calls ...string) []string {
	undone := make([]string, len(calls))
	for i, call := range calls {
		undone[i] = "undo " + call
	}
	return undone
}

// through is the calls up to and including the given one.
func through(calls []string, last string) []string { return calls[:slices.Index(calls, last)+1] }

// expect runs an operation. It checks what is called between TakeTurn and Finish, and that Finish and Temporal hear the same.
func (s *stage) expect(t *testing.T, want activities.FinishInput, calls ...[]string) {
	t.Helper()
	result, message := s.run(t)
	require.Equal(t, slices.Concat([]string{"TakeTurn"}, slices.Concat(calls...), []string{"Finish"}), s.calls)
	want.Request = s.request
	require.Equal(t, want, s.inputs["Finish"])
	require.Equal(t, want.Result, result)
	require.Equal(t, want.Message, message)
}
