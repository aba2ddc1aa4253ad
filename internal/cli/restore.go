package cli

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// moment is the value of --to. It is saved as a fixed time, so that it means the same whenever it is read.
type moment string

func (m *moment) String() string { return string(*m) }
func (*moment) Type() string     { return "TIME" }

var (
	agoForm  = regexp.MustCompile(`^(?:\d+ ?[a-z]+ ?)+ ago$`)
	spanForm = regexp.MustCompile(`(\d+) ?([a-z]+)`)
	units    = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "d": 24 * time.Hour, "day": 24 * time.Hour, "w": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour,
	}
)

func (m *moment) Set(text string) error {
	at, err := parseMoment(text, time.Now())
	*m = moment(at.UTC().Format(time.RFC3339Nano))
	return err
}

func parseMoment(text string, now time.Time) (time.Time, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if text != "now" && !agoForm.MatchString(text) {
		at, err := v1alpha1.ParseTime(text)
		if err != nil {
			err = fmt.Errorf("it %w, or as in '10m ago'", err)
		}
		return at, err
	}
	for _, span := range spanForm.FindAllStringSubmatch(strings.TrimSuffix(text, " ago"), -1) {
		count, err := strconv.ParseInt(span[1], 10, 32)
		unit := units[span[2]]
		if len(span[2]) > 2 {
			unit = units[strings.TrimSuffix(span[2], "s")]
		}
		if err != nil || unit == 0 || count > int64(100*365*24*time.Hour/unit) {
			return now, fmt.Errorf("%q is not a number of seconds, minutes, hours, days or weeks", span[0])
		}
		now = now.Add(-time.Duration(count) * unit)
	}
	return now.Truncate(time.Microsecond), nil
}

func pointFlags(command *cobra.Command, point *v1alpha1.RestorePoint) {
	flags := command.Flags()
	flags.Var((*moment)(&point.Time), "to", "Restore what was committed by then: 2026-12-30T09:15:00Z, '2026-12-30 10:15:00+01' or '10m ago' (default: everything, or MongoDB's newest backup)")
	flags.StringVar(&point.Backup, "backup", "", "Restore the state at the end of this Backup, or of the backup with this label")
	flags.StringVar(&point.Repository, "repository", "", "The repository to read (default: the Backup's, or else the first)")
	command.MarkFlagsMutuallyExclusive("to", "backup")
}

// confirming makes a command that asks for the cluster's name first. Risk says what is at stake, or why not to go on.
func (a *app) confirming(command *cobra.Command, risk func(context.Context, string) (string, error), ask func(context.Context, string) (v1alpha1.Request, error)) *cobra.Command {
	var yes bool
	command.Flags().BoolVarP(&yes, "yes", "y", false, "Go on without asking for the name")
	return a.requesting(command, func(ctx context.Context, name string) (v1alpha1.Request, error) {
		text, err := risk(ctx, name)
		if err == nil && !yes {
			err = a.confirm(ctx, name, text)
		}
		if err != nil {
			return v1alpha1.Request{}, err
		}
		return ask(ctx, name)
	})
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
