package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/starter"
)

type waitFlags struct {
	wait    bool
	timeout time.Duration
}

// waiting gives a command the flags of long work.
func (a *app) waiting(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.wait, "wait", true, "Follow the operation to its end")
	return a.timed(command)
}

func (a *app) timed(command *cobra.Command) *cobra.Command {
	command.Flags().DurationVar(&a.timeout, "timeout", 0, "Stop following after this long; the operation goes on")
	return a.formatted(command)
}

// task is a request that a command has made or found.
type task struct {
	v1alpha1.Request
	cluster string
	// unchanged says that the request had already succeeded.
	unchanged bool
	// access, if set, is what to follow in place of a request.
	access []v1alpha1.Access
}

func clusterTask(request v1alpha1.Request) task { return task{Request: request, cluster: request.Name} }

// report is what --output prints of a task. A task that is still running has no result.
type report struct {
	v1alpha1.Request
	WorkflowID string `json:"workflowID"`
	starter.Outcome
}

// follow shows each task until it ends. The exit code is that of the first whose result is not the wanted one.
func (a *app) follow(ctx context.Context, wanted v1alpha1.Result, tasks ...task) error {
	if a.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.timeout)
		defer cancel()
	}
	out := a.Out
	if a.format != "" {
		out = a.ErrOut
	}
	var (
		failure error
		reports []report
	)
	for _, t := range tasks {
		if t.access != nil {
			if failure == nil { // They would wait for ever for a cluster that has failed.
				more, err := a.followAccess(ctx, out, t.access)
				failure, reports = err, append(reports, more...)
			}
			continue
		}
		outcome, err := a.followOne(ctx, out, t)
		if err == nil && outcome.Result != "" {
			err = exitFor(outcome.Result, wanted)
		}
		failure, reports = cmp.Or(failure, err), append(reports, report{t.Request, t.WorkflowID(), outcome})
	}
	if a.format != "" {
		return cmp.Or(printData(a, reports), failure)
	}
	return failure
}

func (a *app) followOne(ctx context.Context, out io.Writer, t task) (starter.Outcome, error) {
	reattach := fmt.Sprintf("holdfast status %s -n %s --wait", t.cluster, t.Namespace)
	if context := *a.config.Context; context != "" {
		reattach += " --context " + context
	}
	if t.unchanged {
		fmt.Fprintf(out, "%s: no change\n", t.Name)
		return starter.Outcome{Result: v1alpha1.Succeeded}, nil
	}
	if !a.wait {
		fmt.Fprintf(out, "%s: %s requested. To follow it: %s\n", t.Name, t.Type, reattach)
		return starter.Outcome{}, nil
	}
	fmt.Fprintf(out, "%s: %s (workflow %s)\n", t.Name, t.Type, t.WorkflowID())
	began, display := time.Now(), newDisplay(out)
	outcome, err := a.client.Follow(ctx, t.Request, display.show)
	display.close(outcome.Result == v1alpha1.Succeeded)
	switch {
	case ctx.Err() != nil && err != nil:
		fmt.Fprintf(a.ErrOut, "%s: the %s goes on. To reattach: %s\n", t.Name, t.Type, reattach)
		return outcome, detached(ctx, err)
	case err != nil:
		return outcome, err
	case outcome.Result == v1alpha1.Succeeded:
		fmt.Fprintf(out, "%s: %s succeeded (%s)\n", t.Name, t.Type, seconds(time.Since(began)))
		if outcome.Message != "" {
			fmt.Fprintf(out, "%s: %s\n", t.Name, oneLine(outcome.Message))
		}
	default:
		fmt.Fprintf(a.ErrOut, "%s: %s %s: %s\n", t.Name, t.Type, phrases[outcome.Result], printers.EscapeTerminal(outcome.Message))
	}
	return outcome, nil
}

// detached is the exit for a wait that has been given up, and otherwise err.
func detached(ctx context.Context, err error) error {
	switch {
	case ctx.Err() == nil || err == nil:
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return exit(exitTimeout)
	}
	return exit(exitDetached)
}

var phrases = map[v1alpha1.Result]string{
	v1alpha1.Refused: "was refused, and nothing changed", v1alpha1.Undone: "failed, and was undone", v1alpha1.Failed: "failed",
	v1alpha1.Cancelled: "was stopped", v1alpha1.Superseded: "was superseded",
}

func seconds(d time.Duration) string { return d.Round(100 * time.Millisecond).String() }
