package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/holdfast-db/holdfast/internal/plan"
)

// Provision creates a cluster, or adopts the data that one of the same name retained. plan.Provision has its steps.
func Provision(ctx workflow.Context, in Input) error { return operate(ctx, in, applySpec) }

// applySpec goes by the state in which it finds the cluster, since its predecessor may have finished after the request was made.
func applySpec(op *operation) error {
	if op.Provisioned {
		return change(op)
	}
	op.undo = abandon
	if op.Unfinished {
		if err := abandon(op); err != nil {
			return err
		}
	}
	return op.converge()
}

// abandon removes what a provision made, but never a volume that has held a primary, nor its Secrets.
func abandon(op *operation) error { return op.run(plan.Retain()...) }
