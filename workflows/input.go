package workflows

import (
	"encoding/json"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/manifest"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/starter"
)

// Input is every workflow's.
type Input struct {
	Namespace string `json:"namespace"`
	// Name is the cluster's.
	Name string `json:"name"`
	// Spec is what to ask for. Its shape depends on the workflow.
	Spec json.RawMessage `json:"spec,omitempty"`
	// Request is set by the watcher, for what a resource already asks for.
	Request *v1alpha1.Request `json:"request,omitempty"`
}

// UnmarshalJSON refuses unknown fields, so that an option in the wrong place is not ignored.
func (in *Input) UnmarshalJSON(data []byte) error {
	type plain Input
	return manifest.Strict(data, (*plain)(in))
}

// once has one request carried out once, whichever way it came. Only the workflow with the request's own ID serves it.
// One that was started under another ID saves its request to the resource, and awaits that workflow.
func once(ctx workflow.Context, in Input, serve func(workflow.Context, v1alpha1.Request) error) error {
	info := workflow.GetInfo(ctx)
	if in.Request != nil && in.Request.WorkflowID() == info.WorkflowExecution.ID {
		return serve(ctx, *in.Request)
	}
	var request v1alpha1.Request
	submission := activities.Submission{
		Type: v1alpha1.OperationType(info.WorkflowType.Name), Cluster: names.Cluster{Namespace: in.Namespace, Name: in.Name}, Spec: in.Spec,
	}
	saving := attempting(uncancellable(ctx), "Save the request in Kubernetes")
	switch err := workflow.ExecuteActivity(saving, act.Submit, submission).Get(saving, &request); {
	case is(err, activities.ErrorFinal):
		return ending(v1alpha1.Refused, message(err))
	case err != nil:
		return ending(v1alpha1.Failed, message(err))
	case request.WorkflowID() == info.WorkflowExecution.ID:
		return serve(ctx, request)
	}
	return await(ctx, request)
}

func await(ctx workflow.Context, request v1alpha1.Request) error {
	var outcome starter.Outcome
	summary := "Await workflow " + request.WorkflowID()
	err := workflow.ExecuteActivity(attempting(ctx, summary), act.Await, request).Get(ctx, &outcome)
	if temporal.IsCanceledError(err) {
		ctx = uncancellable(ctx)
		// A request that can no longer be cancelled is still awaited.
		_ = workflow.ExecuteActivity(attempting(ctx, "Pass the cancel on"), act.Cancel, request).Get(ctx, nil)
		err = workflow.ExecuteActivity(attempting(ctx, summary), act.Await, request).Get(ctx, &outcome)
	}
	if err != nil {
		return err
	}
	return ending(outcome.Result, outcome.Message)
}

// ending is how a workflow reports a result: as success, as a cancel, or as a failure with the result as its type.
func ending(result v1alpha1.Result, message string) error {
	switch result {
	case v1alpha1.Succeeded:
		return nil
	case v1alpha1.Cancelled:
		return temporal.NewCanceledError(message)
	}
	return temporal.NewApplicationErrorWithOptions(message, string(result), temporal.ApplicationErrorOptions{
		NonRetryable: true, Category: temporal.ApplicationErrorCategoryBenign,
	})
}
