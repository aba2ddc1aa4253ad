package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fault"
)

func pointFlags(command *cobra.Command, point *v1alpha1.RestorePoint) {
	flags := command.Flags()
	flags.Var((*moment)(&point.Time), "to", "Restore what was committed by then: 2026-12-30T09:15:00Z, '2026-12-30 10:15:00+01' or '10m ago' (default: everything, or MongoDB's newest backup)")
	flags.StringVar(&point.Backup, "backup", "", "Restore the state at the end of this Backup, or of the backup with this label")
	flags.StringVar(&point.Repository, "repository", "", "The repository to read (default: the Backup's, or else the first)")
	command.MarkFlagsMutuallyExclusive("to", "backup")
}

func (a *app) restoreCommand() *cobra.Command {
	var point v1alpha1.RestorePoint
	command := &cobra.Command{
		Use: "restore NAME", Short: "Take a cluster back in time, on new volumes",
		Long: "Take a cluster back in time. The present data serves until the new volume is filled, and is then kept for a rollback.",
	}
	pointFlags(command, &point)
	return a.confirming(command, func(ctx context.Context, name string) (string, error) {
		label, err := a.client.CheckRestore(ctx, a.namespace, name, point)
		cluster, _ := a.client.Get(ctx, a.namespace, name) // The check has reported any trouble.
		source := v1alpha1.Source{Cluster: name, RestorePoint: point}
		return fmt.Sprintf("This restores %s, from %s. Later writes, also those made while it runs, are left behind.\n"+
			"They stay on the present volumes until: holdfast discard %s", source.Text(engines.ReplaysLog(&cluster.Spec)), cmp.Or(label, "the repository"), name), err
	}, func(ctx context.Context, name string) (v1alpha1.Request, error) {
		return a.client.Restore(ctx, a.namespace, name, point)
	})
}

// shelfCommand acts on the volumes that were set aside.
func (a *app) shelfCommand(kind v1alpha1.OperationType, short string, risk func([]v1alpha1.ShelvedEpoch) string) *cobra.Command {
	return a.confirming(&cobra.Command{Use: strings.ToLower(string(kind)) + " NAME", Short: short}, func(ctx context.Context, name string) (string, error) {
		cluster, err := a.client.Get(ctx, a.namespace, name)
		if err != nil || len(cluster.Status.Shelved) == 0 {
			return "", cmp.Or(err, fault.Final("cluster %s has no volumes that a restore or an upgrade has set aside", name))
		}
		return risk(cluster.Status.Shelved), nil
	}, func(ctx context.Context, name string) (v1alpha1.Request, error) {
		return a.client.Act(ctx, a.namespace, name, kind, "")
	})
}

func shelvedText(shelved []v1alpha1.ShelvedEpoch) string {
	texts := make([]string, len(shelved))
	for i, one := range shelved {
		texts[i] = "epoch " + oneLine(one.Epoch) + " as of " + one.At.UTC().Format(time.RFC3339)
	}
	return strings.Join(texts, ", ")
}

func (a *app) restoreCommands() []*cobra.Command {
	return []*cobra.Command{
		a.restoreCommand(), a.cloneCommand(),
		a.shelfCommand(v1alpha1.OperationRollback, "Go back to the data that the last restore or major upgrade set aside", func(shelved []v1alpha1.ShelvedEpoch) string {
			return "This goes back to " + shelvedText(shelved[:1]) + ", and to the version that it had. Every write since then is left behind on the present volumes, which are set aside in turn."
		}),
		a.shelfCommand(v1alpha1.OperationDiscard, "Delete the volumes that restores, major upgrades and rollbacks have set aside", func(shelved []v1alpha1.ShelvedEpoch) string {
			return "This destroys the volumes of " + shelvedText(shelved) + ". There can then be no rollback."
		}),
	}
}
