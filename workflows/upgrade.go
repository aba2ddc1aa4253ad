package workflows

import "go.temporal.io/sdk/workflow"

// Upgrade carries out any change of spec. plan.Upgrade has its steps.
func Upgrade(ctx workflow.Context, in Input) error { return operate(ctx, in, applySpec) }

// Update is an upgrade to the same spec, as this installation would run it. Its spec may name an image: {"image": "postgres:17.9"}.
func Update(ctx workflow.Context, in Input) error { return operate(ctx, in, action) }

// Restart replaces every instance's pod, as an upgrade would.
func Restart(ctx workflow.Context, in Input) error { return operate(ctx, in, action) }

// Switchover makes a standby the primary. Its spec may name one: {"to": "orders-2"}.
func Switchover(ctx workflow.Context, in Input) error { return operate(ctx, in, action) }

// Hibernate stops every pod, and keeps the data.
func Hibernate(ctx workflow.Context, in Input) error { return operate(ctx, in, action) }

// Wake starts a hibernated cluster, its last primary first.
func Wake(ctx workflow.Context, in Input) error { return operate(ctx, in, mend) }

// Grow takes the instances' volumes to the next size of spec.storage.autoGrow.
func Grow(ctx workflow.Context, in Input) error { return operate(ctx, in, mend) }

// change is undone by the same means by which it is made: a plan from the live objects to what was last applied.
func change(op *operation) error {
	op.undo = (*operation).converge
	return op.converge()
}

// action leaves what an earlier operation left unfinished as it is, if the action itself is refused.
func action(op *operation) error {
	op.Unfinished = false
	return change(op)
}
