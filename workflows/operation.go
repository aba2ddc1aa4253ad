package workflows

import (
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
)

// operation is a workflow that holds its cluster's turn.
type operation struct {
	activities.Turn
	ctx     workflow.Context
	request v1alpha1.Request
	cluster names.Cluster
	// rehearsal is the result of the one that has passed.
	rehearsal string
	// retries is attempting or insisting.
	retries func(ctx workflow.Context, summary string) workflow.Context
	// undo is set while a failure can be undone.
	undo    func(*operation) error
	undoing bool
	// refused says that the plan was refused with nothing changed.
	refused bool
	// disrupted says that a step has begun that takes something from the clients.
	disrupted bool
	// proved and converged are as in activities.FinishInput.
	proved, converged bool
}

// operate serves a request that changes a cluster: it takes the turn, runs the body, undoes it if it fails, and records the outcome.
func operate(ctx workflow.Context, in Input, body func(*operation) error) error {
	return once(ctx, in, func(ctx workflow.Context, request v1alpha1.Request) error {
		op := &operation{ctx: ctx, request: request, retries: attempting, cluster: names.Cluster{Namespace: request.Namespace, Name: request.Name}}
		err := op.takeTurn()
		if err == nil {
			err = body(op)
		}
		outcome := activities.FinishInput{Request: request}
		outcome.Result, outcome.Message = op.settle(err)
		outcome.Proved, outcome.Converged = op.proved, op.converged
		finishing := insisting(ctx, "Record the outcome: "+string(outcome.Result))
		if err := workflow.ExecuteActivity(finishing, act.Finish, outcome).Get(finishing, nil); err != nil {
			return err
		}
		return ending(outcome.Result, outcome.Message)
	})
}

// beginLast has the priorities with which the operations that come in hundreds take their turns. All else has Temporal's
// default of 3, and goes first. So busy workers finish what they have begun, and a repair queues behind no bulk.
var beginLast = map[v1alpha1.OperationType]int{v1alpha1.OperationUpgrade: 4, v1alpha1.OperationTeardown: 4, v1alpha1.OperationProvision: 5}

func (op *operation) takeTurn() error {
	taking := workflow.WithPriority(insisting(op.ctx, "Take the cluster's turn"), temporal.Priority{PriorityKey: beginLast[op.request.Type]})
	return workflow.ExecuteActivity(taking, act.TakeTurn, op.request).Get(taking, &op.Turn)
}

// settle undoes what has to be undone. A superseded operation does not: its successor plans from the live objects.
func (op *operation) settle(err error) (v1alpha1.Result, string) {
	switch {
	case err == nil:
		return v1alpha1.Succeeded, ""
	case is(err, activities.ErrorSuperseded):
		return v1alpha1.Superseded, message(err)
	case op.refused:
		return v1alpha1.Refused, message(err)
	case op.undo == nil && temporal.IsCanceledError(err):
		return v1alpha1.Cancelled, message(err)
	case op.undo == nil:
		return v1alpha1.Failed, message(err)
	}
	op.ctx, op.undoing, op.proved = uncancellable(op.ctx), true, false
	switch undoErr := op.undo(op); {
	case is(undoErr, activities.ErrorSuperseded):
		return v1alpha1.Superseded, fmt.Sprintf("%s; during the undo, %s", message(err), message(undoErr))
	case undoErr != nil:
		return v1alpha1.Failed, fmt.Sprintf("%s; the undo failed too: %s", message(err), message(undoErr))
	case temporal.IsCanceledError(err):
		return v1alpha1.Cancelled, message(err)
	}
	return v1alpha1.Undone, message(err)
}

func (op *operation) execute(step plan.Step, result *[]plan.Step) error {
	if op.undoing {
		step.Summary = v1alpha1.UndoPrefix + step.Summary
	}
	in := activities.StepInput{Cluster: op.cluster, Step: step, Undoing: op.undoing, Rehearsal: op.rehearsal}
	future := workflow.ExecuteActivity(op.retries(op.ctx, step.Summary), string(step.Kind), in)
	if result == nil {
		return future.Get(op.ctx, nil)
	}
	return future.Get(op.ctx, result)
}

// run stops at the first step that fails.
func (op *operation) run(steps ...plan.Step) error {
	for _, step := range steps {
		if step.Kind == plan.Commit {
			if op.ctx.Err() != nil {
				return op.ctx.Err()
			}
			op.onlyForward()
		}
		op.disrupted = op.disrupted || step.Disrupts
		if err := op.execute(step, nil); err != nil {
			return err
		}
		op.proved = op.proved || step.Kind == plan.Verify
	}
	return nil
}

// onlyForward is the point of no return.
func (op *operation) onlyForward() { op.ctx, op.undo = uncancellable(op.ctx), nil }

// converge plans the way from the live objects to what is asked for, or in an undo to what was last applied, and takes it.
func (op *operation) converge() error {
	var steps []plan.Step
	if err := op.execute(plan.Step{Kind: "Plan", Summary: "Check and plan"}, &steps); err != nil {
		op.refused = is(err, activities.ErrorFinal) && !op.Unfinished
		return err
	}
	if len(steps) == 1 && steps[0].Kind == plan.Defer {
		if err := op.standAside(steps[0]); err != nil {
			op.undo, op.refused = nil, is(err, activities.ErrorFinal)
			return err
		}
		return op.converge()
	}
	err := op.run(steps...)
	op.converged = err == nil
	return err
}
