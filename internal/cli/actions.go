package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// requesting makes a command that makes one request of a cluster, and follows it.
func (a *app) requesting(command *cobra.Command, ask func(ctx context.Context, name string) (v1alpha1.Request, error)) *cobra.Command {
	return a.waiting(a.named(command, func(ctx context.Context, name string) error {
		request, err := ask(ctx, name)
		if err != nil {
			return err
		}
		return a.follow(ctx, v1alpha1.Succeeded, task{Request: request, cluster: name})
	}))
}

func (a *app) switchoverCommand() *cobra.Command {
	var to string
	command := &cobra.Command{Use: "switchover NAME", Short: "Make a standby the primary"}
	command.Flags().StringVar(&to, "to", "", "The instance to promote (default: any that has caught up)")
	return a.requesting(command, func(ctx context.Context, name string) (v1alpha1.Request, error) {
		return a.client.Switchover(ctx, a.namespace, name, to)
	})
}

func (a *app) retryCommand() *cobra.Command {
	return a.requesting(&cobra.Command{Use: "retry NAME", Short: "Try a spec or a delete that has stalled again"},
		func(ctx context.Context, name string) (v1alpha1.Request, error) {
			return a.client.Retry(ctx, a.namespace, name)
		})
}

func (a *app) updateCommand() *cobra.Command {
	command := &cobra.Command{Use: "update NAME", Short: "Take up a new release's pods, settings and default image now, one instance at a time"}
	image := command.Flags().String("image", "", `Run this image in place of the installation's from now on, or with "default" go back to that`)
	return a.requesting(command, func(ctx context.Context, name string) (v1alpha1.Request, error) {
		return a.client.Update(ctx, a.namespace, name, *image)
	})
}

func (a *app) approveCommand() *cobra.Command {
	command := &cobra.Command{Use: "approve NAME", Short: "Let a major upgrade go on after its rehearsal"}
	now := nowFlag(command)
	return a.requesting(command, func(ctx context.Context, name string) (v1alpha1.Request, error) {
		request, err := a.client.Approve(ctx, a.namespace, name)
		if err == nil && *now {
			err = a.client.Hurry(ctx, request)
		}
		return request, err
	})
}

func nowFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("now", false, "Do not wait for the maintenance window")
}

// actionCommand asks for an action that has no options.
func (a *app) actionCommand(kind v1alpha1.OperationType, short string) *cobra.Command {
	return a.requesting(&cobra.Command{Use: strings.ToLower(string(kind)) + " NAME", Short: short}, func(ctx context.Context, name string) (v1alpha1.Request, error) {
		return a.client.Act(ctx, a.namespace, name, kind, "")
	})
}

func (a *app) cancelCommand() *cobra.Command {
	return a.waiting(a.named(&cobra.Command{Use: "cancel NAME", Short: "Stop a cluster's running operation and undo it"},
		func(ctx context.Context, name string) error {
			cluster, err := a.client.Get(ctx, a.namespace, name)
			if err != nil {
				return err
			}
			next, ok := cluster.Next()
			if !ok && cluster.Deferred() {
				next, ok = cluster.Request(), true
			}
			if pending := cluster.Pending(); !ok && len(pending) > 0 {
				return fault.Final("the %s of %s is not running, since %s", pending[0].Type, name, cluster.Holds(pending[0].Type))
			}
			if !ok {
				return fault.Final("cluster %s has no operation to cancel; for a backup, use: holdfast backup cancel %s", name, name)
			}
			return a.cancel(ctx, clusterTask(next))
		}))
}

func (a *app) cancel(ctx context.Context, tasks ...task) error {
	for _, t := range tasks {
		if err := a.client.Cancel(ctx, t.Request); err != nil {
			return err
		}
	}
	return a.follow(ctx, v1alpha1.Cancelled, tasks...)
}
