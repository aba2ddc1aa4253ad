package matrix_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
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
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/workflows"
)

var installation = engines.Installation{Home: "holdfast", Worker: "worker", Postgres: "postgres", MongoDB: "mongodb", Pooler: "pooler"}

// keepTime is an activity that lasts as long as its workflow. Without one that runs, the testsuite skips timers on a clock of its own.
const keepTime = "KeepTime"

// firstActivity is above the IDs that the testsuite gives by itself.
const firstActivity = 100

// run is a workflow on the testsuite. Its interceptors do what a server would, and the testsuite does not: they give it
// an ID of its own, pass a cancel on to the running activity, and await that if the workflow has asked to.
type run struct {
	interceptor.WorkerInterceptorBase
	trial   *trial
	request v1alpha1.Request
	number  int
	env     *testsuite.TestWorkflowEnvironment
	// script is nil for a run that is not on trial.
	script *script

	started, ended, succeeded, cancelled atomic.Bool
	// calls has each *call by its activity's ID.
	calls sync.Map
}

// call is an activity that the workflow has scheduled.
type call struct {
	index   int
	options workflow.ActivityOptions
	// cancelled ends when the workflow cancels it.
	cancelled context.Context
}

func (r *run) id() string { return fmt.Sprintf("%s/%d", r.request.WorkflowID(), r.number) }

// watch starts, wakes and cancels workflows as the watcher does. It reports whether any is due or running.
func (t *trial) watch() (busy bool) {
	t.lock.Lock()
	defer t.lock.Unlock()
	serve := func(annotations map[string]string, request v1alpha1.Request) {
		if r := t.ensure(request); annotations[v1alpha1.AnnotationCancel] == request.WorkflowID() {
			r.cancel()
		}
		busy = true
	}
	for _, object := range t.world.Objects() {
		if resource, ok := object.(interface {
			Next() (v1alpha1.Request, bool)
		}); ok {
			if request, due := resource.Next(); due {
				serve(object.GetAnnotations(), request)
			}
		}
		if cluster, ok := object.(*v1alpha1.DatabaseCluster); ok {
			if t.last = cluster; cluster.Deferred() {
				serve(cluster.Annotations, cluster.Request())
			}
			if cluster.WaitIsOver() {
				t.wake(cluster.Status.Deferred.WorkflowID)
			}
		}
	}
	for _, r := range t.runs {
		busy = busy || !r.ended.Load()
	}
	return busy
}

func (t *trial) wake(workflowID string) {
	if r := t.runs[workflowID]; r != nil && r.started.Load() && !r.ended.Load() {
		r.env.SignalWorkflow(workflows.Changed, nil)
	}
}

// ensure starts an ID again only if its last run has failed.
func (t *trial) ensure(request v1alpha1.Request) *run {
	r := &run{trial: t, request: request, number: 1}
	switch last := t.runs[request.WorkflowID()]; {
	case last != nil && (!last.ended.Load() || last.succeeded.Load()):
		return last
	case last != nil:
		r.number = last.number + 1
	case t.script != nil && t.script.request.WorkflowID() == request.WorkflowID():
		r.script = t.script
	}
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	r.env = suite.NewTestWorkflowEnvironment().SetTestTimeout(2 * patience)
	r.env.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: request.WorkflowID()})
	r.env.SetWorkerOptions(worker.Options{BackgroundActivityContext: t.Context(), Interceptors: []interceptor.WorkerInterceptor{r, &activities.Interceptor{}}})
	workflows.Register(r.env)
	activities.Register(r.env, &activities.Activities{Kube: t.kube, Temporal: server{trial: t}, Installation: installation})
	running, end := context.WithCancel(t.Context())
	r.env.RegisterActivityWithOptions(func() error { <-running.Done(); return nil }, activity.RegisterOptions{Name: keepTime})
	go func() {
		defer r.ended.Store(true)
		defer end()
		r.env.ExecuteWorkflow(string(request.Type), workflows.Input{Namespace: request.Namespace, Name: request.Name, Request: &request})
		r.succeeded.Store(r.env.GetWorkflowError() == nil)
		require.False(t, temporal.IsPanicError(r.env.GetWorkflowError()), "%v", r.env.GetWorkflowError())
	}()
	t.runs[request.WorkflowID()] = r
	return r
}

func (r *run) cancel() {
	if r.started.Load() && !r.cancelled.Swap(true) {
		r.env.CancelWorkflow()
	}
}

// server answers the one question that a step asks of Temporal.
type server struct {
	client.Client
	trial *trial
}

func (s server) DescribeWorkflow(_ context.Context, workflowID, runID string) (*client.WorkflowExecutionDescription, error) {
	s.trial.lock.Lock()
	defer s.trial.lock.Unlock()
	description := &client.WorkflowExecutionDescription{}
	if r := s.trial.runs[workflowID]; r != nil && r.id() == runID && !r.ended.Load() {
		description.Status = enums.WORKFLOW_EXECUTION_STATUS_RUNNING
	}
	return description, nil
}

func (r *run) InterceptWorkflow(ctx workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &workflowInbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, r}
}

type workflowInbound struct {
	interceptor.WorkflowInboundInterceptorBase
	run *run
}

func (i *workflowInbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return i.Next.Init(&workflowOutbound{WorkflowOutboundInterceptorBase: interceptor.WorkflowOutboundInterceptorBase{Next: next}, run: i.run})
}

func (i *workflowInbound) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	workflow.GetInfo(ctx).WorkflowExecution.RunID = i.run.id()
	i.run.started.Store(true)
	always, _ := workflow.NewDisconnectedContext(workflow.WithStartToCloseTimeout(ctx, 2*patience))
	workflow.ExecuteActivity(always, keepTime)
	return i.Next.ExecuteWorkflow(ctx, in)
}

type workflowOutbound struct {
	interceptor.WorkflowOutboundInterceptorBase
	run       *run
	scheduled int
}

func (*workflowOutbound) Now(workflow.Context) time.Time { return time.Now() }

// replaying reports whether the clean run has been through this already.
func (o *workflowOutbound) replaying() bool {
	s := o.run.script
	return s != nil && s.fault != nil && o.scheduled <= s.struck
}

func (o *workflowOutbound) Await(ctx workflow.Context, condition func() bool) error {
	return o.Next.Await(ctx, func() bool { return o.replaying() || condition() })
}

func (o *workflowOutbound) AwaitWithOptions(ctx workflow.Context, options workflow.AwaitOptions, condition func() bool) (bool, error) {
	return o.Next.AwaitWithOptions(ctx, options, func() bool { return o.replaying() || condition() })
}

func (o *workflowOutbound) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	if name == keepTime {
		return o.Next.ExecuteActivity(ctx, name)
	}
	if ctx.Err() != nil || o.run.trial.Context().Err() != nil {
		future, settable := workflow.NewFuture(ctx)
		settable.SetError(temporal.NewCanceledError())
		return future
	}
	cancelled, cancel := context.WithCancel(context.Background())
	c := &call{index: o.scheduled, options: workflow.GetActivityOptions(ctx), cancelled: cancelled}
	o.scheduled++
	c.options.ActivityID, c.options.HeartbeatTimeout = fmt.Sprint(firstActivity+c.index), 0 // A worker dies only where a fault says so.
	o.run.calls.Store(c.options.ActivityID, c)
	awaited := ctx
	if c.options.WaitForCancellation {
		awaited, _ = workflow.NewDisconnectedContext(ctx)
	}
	future := o.Next.ExecuteActivity(workflow.WithActivityOptions(awaited, c.options), name, args...)
	workflow.Go(ctx, func(own workflow.Context) {
		if _ = o.Next.Await(own, future.IsReady); ctx.Err() != nil {
			cancel()
		}
	})
	return future
}

func (r *run) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &activityInbound{interceptor.ActivityInboundInterceptorBase{Next: next}, r}
}

type activityInbound struct {
	interceptor.ActivityInboundInterceptorBase
	run *run
}

func (i *activityInbound) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (result any, err error) {
	r, info := i.run, activity.GetInfo(ctx)
	if info.ActivityType.Name == keepTime {
		return i.Next.ExecuteActivity(ctx, in)
	}
	stored, _ := r.calls.Load(info.ActivityID)
	c := stored.(*call)
	if r.trial.Context().Err() != nil || info.Attempt > 1 && c.cancelled.Err() != nil {
		return nil, temporal.NewCanceledError()
	}
	seed := draw(r.trial.seed, r.request.Type, c.index, info.Attempt)
	execute := func(ctx context.Context, a *attempt) (any, error) {
		ctx, stop := context.WithCancelCause(context.WithValue(ctx, attemptKey{}, a))
		defer stop(nil)
		defer context.AfterFunc(c.cancelled, func() { // The next heartbeat brings the news: at once, or a whole interval later.
			time.Sleep(time.Duration(seed%2) * activities.HeartbeatInterval)
			stop(temporal.NewCanceledError())
		})()
		result, err := i.Next.ExecuteActivity(ctx, in)
		r.trial.note("%s: %s: %v", r.request.Type, c.options.Summary, err)
		return result, err
	}
	if r.script != nil && info.Attempt == 1 {
		return r.script.play(ctx, scene{run: r, call: c, kind: info.ActivityType.Name, seed: seed, execute: execute})
	}
	return execute(ctx, &attempt{seed: seed})
}
