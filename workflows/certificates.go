package workflows

import (
	"go.temporal.io/sdk/workflow"
)

// RenewTLS replaces the certificates that the cluster's own authority has issued.
func RenewTLS(ctx workflow.Context, in Input) error { return operate(ctx, in, mend) }

// RotateCA replaces that authority too. plan.RotateCA has its steps. Its spec may be {"revoke": true}.
func RotateCA(ctx workflow.Context, in Input) error { return operate(ctx, in, mend) }
