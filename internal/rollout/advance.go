package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// maxCause keeps a wave of failures small. Each cluster's history has all of its own.
const maxCause = 400

// Stop halts or pauses a rollout between two waves if that is called for, and reports whether it is.
func Stop(r *v1alpha1.Rollout) bool {
	switch failed := r.In(v1alpha1.StateFailed); {
	case r.Halted():
	case len(failed) > 0 && r.Status.Phase != v1alpha1.RolloutHalted:
		Halt(r, fmt.Sprintf("the update of %s did not succeed: %s", failed[0], failed[0].Message))
	case r.Paused():
		r.Status.Clusters = nil
		r.SetPhase(v1alpha1.RolloutPaused, "to go on: "+command(r, "resume"))
	default:
		return false
	}
	return true
}

// Halt stops a rollout until it is resumed.
func Halt(r *v1alpha1.Rollout, cause string) {
	r.SetPhase(v1alpha1.RolloutHalted, fmt.Sprintf("%s. To try again: %s. To give up: %s", cause, command(r, "resume"), command(r, "cancel")))
}

func command(r *v1alpha1.Rollout, verb string) string {
	return fmt.Sprintf("holdfast rollout %s %s -n %s", verb, r.Name, r.Namespace)
}

// Advance begins the next wave of the clusters that are still to do, says what that waits for, or ends the rollout.
func Advance(r *v1alpha1.Rollout, held []cluster, now time.Time) error {
	r.Status.Clusters = nil
	if err := checkCanary(r, held); err != nil {
		return err
	}
	for next := range waves(r, held, now) {
		switch first := next.clusters[0]; {
		case next.at.After(now):
			r.SetPhase(v1alpha1.RolloutWaiting, fmt.Sprintf("the window of %s opens at %s", first, next.at.UTC().Format(time.RFC3339)))
			r.Status.WaitsUntil = &metav1.Time{Time: next.at}
		case first.Message != "":
			r.SetPhase(v1alpha1.RolloutWaiting, fmt.Sprintf("%s is next, but %s", first, first.Message))
			r.Status.WaitsUntil = nextOpening(r, held, now)
		default:
			start(r, next)
		}
		return nil
	}
	succeed(r, held)
	return nil
}

// nextOpening is nil if no window is closed.
func nextOpening(r *v1alpha1.Rollout, held []cluster, now time.Time) (first *metav1.Time) {
	for i := range held {
		if at := opens(r, &held[i], now); at.After(now) && (first == nil || at.Before(first.Time)) {
			first = &metav1.Time{Time: at}
		}
	}
	return first
}

func start(r *v1alpha1.Rollout, next wave) {
	r.Status.Waves, r.Status.Clusters = r.Status.Waves+1, next.clusters
	for i := range r.Status.Clusters {
		r.Status.Clusters[i].State = v1alpha1.StateUpdating
	}
	what := fmt.Sprintf("wave %d", r.Status.Waves)
	if r.Status.Updated == 0 {
		what = "the canary, " + next.clusters[0].String()
	}
	r.SetPhase(v1alpha1.RolloutRunning, "updating "+what)
}

// succeed is the first to count a cluster as skipped, so one that recovers while the rollout runs is still updated.
func succeed(r *v1alpha1.Rollout, held []cluster) {
	status := &r.Status
	for i := range held {
		if left := Assess(r, &held[i]); left.State == v1alpha1.StateUpToDate {
			status.UpToDate++
		} else {
			status.Clusters = append(status.Clusters, left)
		}
	}
	gone := max(0, status.Selected-status.Updated-status.UpToDate-int32(len(status.Clusters)))
	status.Skipped = int32(len(status.Clusters)) + gone
	slices.SortFunc(status.Clusters, byName)
	status.Clusters = status.Clusters[:min(len(status.Clusters), v1alpha1.MaxWaveSize)]
	message := fmt.Sprintf("%d updated, %d up to date, %d skipped", status.Updated, status.UpToDate, status.Skipped)
	if gone > 0 {
		message += fmt.Sprintf(", of which %d had been deleted or taken out", gone)
	}
	r.SetPhase(v1alpha1.RolloutSucceeded, message)
}

// Record notes what has become of a cluster of the wave that runs. Doing so again changes nothing.
func Record(r *v1alpha1.Rollout, c v1alpha1.RolloutCluster) {
	i := slices.IndexFunc(r.Status.Clusters, func(known v1alpha1.RolloutCluster) bool {
		return known.UID == c.UID && known.Wave == c.Wave && known.State == v1alpha1.StateUpdating
	})
	if i < 0 {
		return
	}
	if len(c.Message) > maxCause {
		c.Message = strings.ToValidUTF8(c.Message[:maxCause], "") + "…"
	}
	switch r.Status.Clusters[i] = c; c.State {
	case v1alpha1.StateUpdated:
		r.Status.Updated++
	case v1alpha1.StateUpToDate:
		r.Status.UpToDate++
	}
}
