package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/rollout"
)

// followRollout prints a line for each change, and the table at the end.
func (a *app) followRollout(ctx context.Context, r *v1alpha1.Rollout, wanted v1alpha1.RolloutPhase) error {
	log := &rolloutLog{out: a.Out, began: time.Now(), said: map[string]string{}}
	if a.format != "" {
		log.out = a.ErrOut
	}
	reattach := fmt.Sprintf("holdfast rollout status %s -n %s --wait", r.Name, r.Namespace)
	if context := *a.config.Context; context != "" {
		reattach += " --context " + context
	}
	fmt.Fprintf(log.out, "%s: Rollout (workflow %s). To follow it: %s\n", r.Name, rollout.RefOf(r).WorkflowID(), reattach)
	if !a.wait {
		return a.showRolloutData(ctx, r)
	}
	following := ctx
	if a.timeout > 0 {
		var cancel context.CancelFunc
		following, cancel = context.WithTimeout(ctx, a.timeout)
		defer cancel()
	}
	r, err := a.client.FollowRollout(following, r, func(r *v1alpha1.Rollout) bool {
		log.show(r)
		return wanted == v1alpha1.RolloutPaused && r.Status.Phase == wanted
	})
	if err != nil {
		fmt.Fprintf(a.ErrOut, "%s: the rollout goes on. To reattach: %s\n", r.Name, reattach)
		return cmp.Or(detached(following, err), a.showRolloutData(ctx, r))
	}
	return cmp.Or(a.showRollout(ctx, r), rolloutExit(r.Status.Phase, wanted))
}

// rolloutExit is nil for the phase that the command wanted. Those in which a rollout ends are named as results are.
func rolloutExit(phase, wanted v1alpha1.RolloutPhase) error {
	return exitFor(v1alpha1.Result(phase), v1alpha1.Result(wanted))
}

// rolloutLog prints what has changed in a rollout.
type rolloutLog struct {
	out   io.Writer
	began time.Time
	said  map[string]string
}

func (l *rolloutLog) show(r *v1alpha1.Rollout) {
	say := func(about, text string) {
		if l.said[about] != text {
			l.said[about] = text
			fmt.Fprintf(l.out, "%7.1fs  %d/%d  %s\n", time.Since(l.began).Seconds(), r.Status.Updated, r.Status.Selected, text)
		}
	}
	if phase := r.Status.Phase; phase.Ended() || phase == v1alpha1.RolloutHalted { // The table says that.
		return
	}
	say("", headline(r))
	for _, c := range r.Status.Clusters {
		say(c.String(), "  "+oneLine(fmt.Sprintf("%s %s %s", c, c.State, c.Message)))
	}
}

func headline(r *v1alpha1.Rollout) string {
	if r.Status.Phase == "" {
		return "Waiting: for the worker"
	}
	return oneLine(string(r.Status.Phase) + ": " + r.Status.Message)
}

// showRolloutData is for when people need no table, but a program still expects its data.
func (a *app) showRolloutData(ctx context.Context, r *v1alpha1.Rollout) error {
	if a.format == "" {
		return nil
	}
	return a.showRollout(ctx, r)
}

func (a *app) showRollout(ctx context.Context, r *v1alpha1.Rollout) error {
	clusters, err := a.client.RolloutClusters(ctx, r)
	if err != nil {
		return err
	}
	return a.printRollout(r, clusters)
}

// rolloutReport is what --output prints of a rollout.
type rolloutReport struct {
	Rollout  *v1alpha1.Rollout         `json:"rollout"`
	Clusters []v1alpha1.RolloutCluster `json:"clusters"`
}

// printRollout ends with the phase, which a long table would push off the screen. A dry run has none.
func (a *app) printRollout(r *v1alpha1.Rollout, clusters []v1alpha1.RolloutCluster) error {
	if a.format != "" {
		return printData(a, rolloutReport{typed(r), clusters})
	}
	rows := [][]string{{"CLUSTER", "STATE", "WAVE", "MESSAGE"}}
	for _, c := range clusters {
		wave := ""
		if c.Wave > 0 {
			wave = strconv.Itoa(int(c.Wave))
		}
		rows = append(rows, []string{c.String(), string(c.State), wave, oneLine(c.Message)})
	}
	err := table(a.Out, rows)
	if r.UID != "" {
		fmt.Fprintf(a.Out, "\n%s: %s\n", r.Name, headline(r))
	}
	return err
}
