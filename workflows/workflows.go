// Package workflows has the order, the waiting and the compensation of each operation.
// Histories recorded by a release must replay, so a change in the order of activities needs workflow.GetVersion.
package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/holdfast-db/holdfast/activities"
)

// Register adds every workflow to a worker.
func Register(registry worker.WorkflowRegistry) {
	registry.RegisterWorkflow(Provision)
	registry.RegisterWorkflow(Upgrade)
	registry.RegisterWorkflow(Switchover)
	registry.RegisterWorkflow(Restart)
	registry.RegisterWorkflow(Update)
	registry.RegisterWorkflow(Hibernate)
	registry.RegisterWorkflow(Wake)
	registry.RegisterWorkflow(Grow)
	registry.RegisterWorkflow(Repair)
	registry.RegisterWorkflow(Fence)
	registry.RegisterWorkflow(Unfence)
	registry.RegisterWorkflow(Failover)
	registry.RegisterWorkflow(Rebuild)
	registry.RegisterWorkflow(RenewTLS)
	registry.RegisterWorkflow(RotateCA)
	registry.RegisterWorkflow(Teardown)
	registry.RegisterWorkflow(Restore)
	registry.RegisterWorkflow(Rollback)
	registry.RegisterWorkflow(Discard)
	registry.RegisterWorkflow(Backup)
	registry.RegisterWorkflow(Drill)
	registry.RegisterWorkflow(Expire)
	registry.RegisterWorkflow(Tick)
	registry.RegisterWorkflow(Database)
	registry.RegisterWorkflow(DatabaseUser)
	registry.RegisterWorkflow(Rollout)
}

// act only names activities.
var act *activities.Activities

const (
	// longestPause between two attempts adds to the heartbeat's timeout. Together they keep a dead worker's step from standing still for 10 s.
	longestPause = 2 * time.Second
	// stepAttempts lets a step outlast about ten minutes of errors before its operation is undone.
	stepAttempts = int32(10 * time.Minute / longestPause)
)

// attempting runs an activity that may give up. It waits by itself, so the heartbeat is what notices a dead worker.
func attempting(ctx workflow.Context, summary string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: 365 * 24 * time.Hour,
		HeartbeatTimeout:    5 * activities.HeartbeatInterval,
		WaitForCancellation: true, // An undo must not start while the cancelled step still acts.
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: longestPause, MaximumAttempts: stepAttempts},
	})
}

// insisting runs an activity that can neither be cancelled nor give up.
func insisting(ctx workflow.Context, summary string) workflow.Context {
	ctx = attempting(uncancellable(ctx), summary)
	policy := *workflow.GetActivityOptions(ctx).RetryPolicy
	policy.MaximumAttempts = 0
	return workflow.WithRetryPolicy(ctx, policy)
}

func uncancellable(ctx workflow.Context) workflow.Context {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	return ctx
}

func is(err error, errorType string) bool {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && failure.Type() == errorType
}

// message is an activity's error without Temporal's wrapping.
func message(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	if temporal.IsCanceledError(err) {
		return "cancelled on request"
	}
	return err.Error()
}
