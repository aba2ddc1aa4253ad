package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/starter"
)

func (a *app) rolloutCommand() *cobra.Command {
	command := a.startRolloutCommand()
	command.AddCommand(a.rolloutStatusCommand(),
		a.lister(&cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List rollouts"}, &v1alpha1.RolloutList{},
			[]string{"PHASE", "UPDATED", "SELECTOR", "IMAGE", "AGE"}, func(item client.Object) []string {
				r := item.(*v1alpha1.Rollout)
				return []string{string(r.Status.Phase), fmt.Sprintf("%d/%d", r.Status.Updated, r.Status.Selected), r.Spec.Selector, r.Spec.Image, age(r.CreationTimestamp)}
			}),
		a.steering(&cobra.Command{Use: "pause NAME", Short: "Let the running wave end, and start no other"}, (*starter.Client).PauseRollout, v1alpha1.RolloutPaused),
		a.steering(&cobra.Command{Use: "resume NAME", Short: "Go on after a pause, or try again after a halt"}, (*starter.Client).ResumeRollout, v1alpha1.RolloutSucceeded),
		a.steering(&cobra.Command{Use: "cancel NAME", Short: "Let the running wave end, and end the rollout"}, (*starter.Client).CancelRollout, v1alpha1.RolloutCancelled))
	return command
}

func (a *app) startRolloutCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "rollout -l SELECTOR", Short: "Update many clusters: a canary, then waves",
		Long: "Update many clusters: a canary, then waves, each cluster in its maintenance window. The first failure halts the rollout, and the exit code is then 1.",
	}
	r, flags := &v1alpha1.Rollout{}, command.Flags()
	flags.StringVarP(&r.Spec.Selector, "selector", "l", "", "The clusters' labels, as in tier=gold,region!=eu")
	all := flags.Bool("all", false, "Select every cluster")
	flags.BoolVarP(&r.Spec.AllNamespaces, "all-namespaces", "A", false, "Select in every namespace; the rollout is then kept in Holdfast's")
	flags.StringVar(&r.Spec.Image, "image", "", `The image to run, or "default" for the installation's (default: take up pending updates)`)
	flags.StringVar(&r.Spec.Canary, "canary", "", "The cluster that goes first, as NAME or NAMESPACE/NAME (default: the first whose window opens)")
	flags.Int32Var(&r.Spec.WaveSize, "wave-size", v1alpha1.DefaultWaveSize, "How many clusters are updated at once after the canary")
	flags.BoolVar(&r.Spec.Now, "now", false, "Do not wait for maintenance windows")
	flags.StringVar(&r.Name, "name", "", "The rollout's name (default: a new one)")
	dryRun := flags.Bool("dry-run", false, "List the waves, and change nothing")
	home := holdfastNamespaceFlag(command)
	command.MarkFlagsMutuallyExclusive("selector", "all")
	return a.waiting(a.connected(command, func(ctx context.Context, _ []string) error {
		if r.Namespace = a.namespace; r.Spec.AllNamespaces {
			r.Namespace = *home
		}
		if r.Name == "" {
			r.GenerateName = "rollout-"
		}
		switch {
		case strings.TrimSpace(r.Spec.Selector) == "" && !*all:
			return fault.Final("choose the clusters with -l SELECTOR, or --all; see: holdfast rollout --help")
		case flags.Changed("image") && r.Spec.Image == "":
			return fault.Final("--image is empty; leave it out to take up pending updates")
		case r.Spec.WaveSize < 1 || r.Spec.WaveSize > v1alpha1.MaxWaveSize:
			return fault.Final("--wave-size must be from 1 to %d", v1alpha1.MaxWaveSize)
		case *dryRun:
			clusters, err := a.client.PlanRollout(ctx, r)
			if err != nil {
				return err
			}
			return a.printRollout(r, clusters)
		}
		if err := a.client.StartRollout(ctx, r); err != nil {
			return err
		}
		return a.followRollout(ctx, r, v1alpha1.RolloutSucceeded)
	}))
}

// steering makes a command that asks something of a rollout, and follows it to the phase that this leads to.
func (a *app) steering(command *cobra.Command, ask func(*starter.Client, context.Context, string, string) (*v1alpha1.Rollout, error), wanted v1alpha1.RolloutPhase) *cobra.Command {
	command.Args = cobra.ExactArgs(1)
	return a.waiting(a.connected(command, func(ctx context.Context, args []string) error {
		r, err := ask(a.client, ctx, a.namespace, args[0])
		if err != nil {
			return err
		}
		return a.followRollout(ctx, r, wanted)
	}))
}

func (a *app) rolloutStatusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status NAME", Short: "Show where a rollout is, and each of its clusters", Args: cobra.ExactArgs(1)}
	follow := command.Flags().Bool("wait", false, "Follow the rollout until it ends or halts")
	return a.timed(a.connected(command, func(ctx context.Context, args []string) error {
		r, err := a.client.GetRollout(ctx, a.namespace, args[0])
		if err != nil {
			return err
		}
		if a.wait = *follow; a.wait {
			return a.followRollout(ctx, r, v1alpha1.RolloutSucceeded)
		}
		return a.showRollout(ctx, r)
	}))
}
