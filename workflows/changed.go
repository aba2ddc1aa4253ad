package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Changed is the signal that something has changed for which a workflow waits, or on which it depends.
const Changed = "Changed"

// awaitChange lasts until the signal, a cancel, or the time if one is given.
func awaitChange(ctx workflow.Context, until *metav1.Time, summary string) error {
	changed := workflow.GetSignalChannel(ctx, Changed)
	defer drain(changed)
	signalled := func() bool { return changed.Len() > 0 }
	if until == nil {
		return workflow.Await(ctx, signalled)
	}
	ctx, stopTimer := workflow.WithCancel(ctx)
	defer stopTimer()
	_, err := workflow.AwaitWithOptions(ctx, workflow.AwaitOptions{
		Timeout:      max(until.Sub(workflow.Now(ctx)), time.Second), // The worker's clock may be behind Temporal's.
		TimerOptions: workflow.TimerOptions{Summary: summary},
	}, signalled)
	return err
}

// drain drops the signals so far: one look serves them all.
func drain(signals workflow.ReceiveChannel) {
	for signals.ReceiveAsync(nil) {
	}
}
