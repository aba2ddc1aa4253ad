package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

func (a *app) deleteCommand() *cobra.Command {
	var (
		options    v1alpha1.DeleteOptions
		purge, yes bool
	)
	command := &cobra.Command{
		Use: "delete NAME", Short: "Tear a cluster down",
		Long: "Tear a cluster down. Its volumes, backups and Secrets stay for the next cluster of its name, unless it is purged.",
	}
	flags := command.Flags()
	flags.BoolVar(&purge, "purge", false, "Also destroy its volumes, backups and Secrets")
	flags.BoolVarP(&yes, "yes", "y", false, "Purge without asking for the name")
	flags.StringVar((*string)(&options.RunningBackups), "backups", "", "What to do about running backups: `wait|cancel` (default: as the spec says)")
	flags.BoolVar(&options.AbandonBackups, "abandon-backups", false,
		"Go on without the repositories: cancel backups, do not archive the last WAL, and leave what is in buckets")
	flags.BoolVar(&options.FinalBackup, "final-backup", false, "Take a last backup first, which a purge keeps")
	flags.BoolVar(&options.NoFinalBackup, "no-final-backup", false, "Take no last backup, although the spec asks for one")
	command.MarkFlagsMutuallyExclusive("final-backup", "no-final-backup", "abandon-backups")
	return a.requesting(command, func(ctx context.Context, name string) (v1alpha1.Request, error) {
		cluster, err := a.client.Get(ctx, a.namespace, name)
		if err != nil {
			return v1alpha1.Request{}, err
		}
		purges := cluster.DeleteOptions().Policy == v1alpha1.Purge
		underWay := purges && cluster.DeletionTimestamp != nil
		if (purge || purges) && !underWay && !yes {
			if err := a.confirm(ctx, name, fmt.Sprintf("This destroys the data, backups and Secrets of %s in namespace %s.", name, a.namespace)); err != nil {
				return v1alpha1.Request{}, err
			}
		}
		if purge {
			options.Policy = v1alpha1.Purge
		}
		return a.client.Delete(ctx, a.namespace, name, options)
	})
}
