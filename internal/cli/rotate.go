package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

func (a *app) rotateCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "rotate NAME", Short: "Give a DatabaseUser a new login, or a cluster new certificates", Args: cobra.ExactArgs(1),
		Long: "Give a DatabaseUser a new login, in its Secret. With --tls or --ca, NAME is a cluster. What is replaced works on for its grace period.",
	}
	leaves := command.Flags().Bool("tls", false, "Renew the certificates that the cluster's own authority has issued")
	authority := command.Flags().Bool("ca", false, "Replace that authority too")
	revoke := command.Flags().Bool("revoke", false, "Give no grace period, as after a leak: end every earlier login and its sessions, or drop the old authority")
	command.MarkFlagsMutuallyExclusive("tls", "ca")
	command.MarkFlagsMutuallyExclusive("tls", "revoke")
	return a.waiting(a.connected(command, func(ctx context.Context, args []string) (err error) {
		t := task{cluster: args[0]}
		switch {
		case *authority:
			t.Request, err = a.client.RotateCA(ctx, a.namespace, args[0], *revoke)
		case *leaves:
			t.Request, err = a.client.Act(ctx, a.namespace, args[0], v1alpha1.OperationRenewTLS, "")
		default:
			t.access = make([]v1alpha1.Access, 1)
			t.access[0], err = a.client.Rotate(ctx, a.namespace, args[0], *revoke)
		}
		if err != nil {
			return err
		}
		return a.follow(ctx, v1alpha1.Succeeded, t)
	}))
}
