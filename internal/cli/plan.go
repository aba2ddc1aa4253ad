package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/starter"
)

type clusterPlan struct {
	names.Cluster
	Kind  string      `json:"kind"`
	Steps []plan.Step `json:"steps"`
}

func (a *app) planCommand() *cobra.Command {
	return a.formatted(a.withFiles(&cobra.Command{
		Use: "plan -f FILE", Short: "Show what apply would do, and change nothing",
	}, func(ctx context.Context, b bundle) error {
		var plans []clusterPlan
		for _, cluster := range b.clusters {
			steps, err := a.client.Plan(ctx, cluster)
			if err != nil {
				return about(cluster, err)
			}
			plans = append(plans, clusterPlan{names.Of(cluster), "DatabaseCluster", append([]plan.Step{}, steps...)})
		}
		changes, err := a.planAccess(ctx, b)
		if err != nil {
			return err
		}
		for i, resource := range b.access {
			p := clusterPlan{names.Of(resource), resource.ResourceKind(), []plan.Step{}}
			if changes[i] != starter.NoChange {
				p.Steps = []plan.Step{{Kind: plan.Kind(changes[i]), Summary: fmt.Sprintf("%s %q on %s", changes[i], resource.NameOnServer(), resource.Server())}}
			}
			plans = append(plans, p)
		}
		if a.format != "" {
			return printData(a, plans)
		}
		for _, p := range plans {
			if err := printPlan(a.Out, p); err != nil {
				return err
			}
		}
		return nil
	}))
}

// copyTime is an estimate. A rehearsal measures the copy.
func copyTime(bytes int64) string {
	const rate, cutoverAndStart = 100 << 20, 25 * time.Second
	if bytes == 0 {
		return ""
	}
	return fmt.Sprintf(": about %s for its %s, if that goes at %s/s", time.Duration(bytes/rate)*time.Second+cutoverAndStart, backups.Size(bytes), backups.Size(rate))
}

func printPlan(out io.Writer, p clusterPlan) error {
	if p.Kind != "DatabaseCluster" {
		fmt.Fprintf(out, "%s %s: %s\n", p.Kind, p.Name, append(p.Steps, plan.Step{Summary: "no change"})[0].Summary)
		return nil
	}
	if len(p.Steps) == 0 {
		fmt.Fprintf(out, "%s: no change\n", p.Name)
		return nil
	}
	fmt.Fprintf(out, "%s:\n", p.Name)
	var restarts, recreated, pauses, final, alone []string
	for i, step := range p.Steps {
		number := fmt.Sprintf("step %d", i+1)
		fmt.Fprintf(out, "%4d. %s\n", i+1, step.Summary)
		switch {
		case step.Kind == plan.RestartMember:
			restarts = append(restarts, step.Names...)
		case step.Kind == plan.DiscardData:
			restarts = append(restarts, step.Names[0]+" on a new volume")
		case step.Kind == plan.StopEpoch || step.Kind == plan.StopMembers:
			restarts = append(restarts, "every instance stops in "+number)
		case step.CopyBytes != nil:
			alone = []string{"  Without a standby:", "from their stop until one has its copy, after " + number + copyTime(*step.CopyBytes)}
		case step.Kind == plan.LowerLimits:
			restarts = append(restarts, "every instance again in "+number)
		case len(step.Recreates) > 0:
			recreated = append(recreated, "StatefulSet "+step.Names[0])
		}
		if step.PausesWrites {
			pauses = append(pauses, "in "+number)
		}
		if step.Irreversible {
			final = append(final, number+" ("+step.Summary+")")
		}
	}
	or := func(items []string, none string) string { return cmp.Or(strings.Join(items, ", "), none) }
	fmt.Fprintln(out)
	rows := [][]string{
		{"  Restarts:", or(restarts, "nothing")},
		{"  Recreates:", or(recreated, "nothing")},
		{"  Writes pause:", or(pauses, "never")},
		{"  Cannot be undone:", or(final, "nothing")},
	}
	if alone != nil {
		rows = append(rows, alone)
	}
	return table(out, rows)
}
