package worker

import (
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// beginLast has the priorities with which the operations that come in hundreds take their turns. All else has Temporal's
// default of 3, and goes first. So busy workers finish what they have begun, and a repair queues behind no bulk.
var beginLast = map[v1alpha1.OperationType]int{v1alpha1.OperationUpgrade: 4, v1alpha1.OperationTeardown: 4, v1alpha1.OperationProvision: 5}

// priorities is the interceptor that applies them.
type priorities struct {
	interceptor.WorkerInterceptorBase
}

func (*priorities) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &prioritizedWorkflow{interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

type prioritizedWorkflow struct {
	interceptor.WorkflowInboundInterceptorBase
}

func (w *prioritizedWorkflow) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return w.Next.Init(&prioritizedCalls{interceptor.WorkflowOutboundInterceptorBase{Next: next}})
}

type prioritizedCalls struct {
	interceptor.WorkflowOutboundInterceptorBase
}

func (c *prioritizedCalls) ExecuteActivity(ctx workflow.Context, activity string, args ...any) workflow.Future {
	if activity == "TakeTurn" {
		ctx = workflow.WithPriority(ctx, temporal.Priority{PriorityKey: beginLast[v1alpha1.OperationType(workflow.GetInfo(ctx).WorkflowType.Name)]})
	}
	return c.Next.ExecuteActivity(ctx, activity, args...)
}
