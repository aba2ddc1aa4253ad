package worker

import (
	"context"
	"errors"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	temporal "go.temporal.io/sdk/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/access"
	"github.com/holdfast-db/holdfast/starter"
	"github.com/holdfast-db/holdfast/workflows"
)

// accessQueue is the task queue of Databases and DatabaseUsers, so that thousands of them delay no cluster's operation.
const accessQueue = starter.TaskQueue + "-access"

// accessPasses is how many run at once in a worker. Each has up to two connections to its server.
const accessPasses = 8

// accessWorkflows implements access.Workflows.
type accessWorkflows struct{ temporal temporal.Client }

func accessOptions(resource v1alpha1.Access) temporal.StartWorkflowOptions {
	return temporal.StartWorkflowOptions{
		ID: v1alpha1.AccessWorkflowID(resource), TaskQueue: accessQueue, WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		StaticSummary: resource.ResourceKind() + " `" + resource.GetNamespace() + "/" + resource.GetName() + "`",
	}
}

func (a accessWorkflows) Wake(ctx context.Context, resource v1alpha1.Access) error {
	options := accessOptions(resource)
	_, err := a.temporal.SignalWithStartWorkflow(ctx, options.ID, workflows.Changed, nil, options, resource.ResourceKind(), access.RefOf(resource))
	return err
}

func (a accessWorkflows) Start(ctx context.Context, resource v1alpha1.Access) error {
	_, err := a.temporal.ExecuteWorkflow(ctx, accessOptions(resource), resource.ResourceKind(), access.RefOf(resource))
	return err
}

func (a accessWorkflows) Dismiss(ctx context.Context, resource v1alpha1.Access) error {
	err := a.temporal.SignalWorkflow(ctx, v1alpha1.AccessWorkflowID(resource), "", workflows.Changed, nil)
	if _, ended := errors.AsType[*serviceerror.NotFound](err); ended {
		return nil
	}
	return err
}
