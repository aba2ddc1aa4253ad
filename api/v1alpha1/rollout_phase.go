package v1alpha1

import (
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Ended reports whether the phase is for good.
func (p RolloutPhase) Ended() bool {
	return p == RolloutSucceeded || p == RolloutCancelled || p == RolloutRefused
}

// SetPhase also sets the conditions that say the same to kubectl wait and to GitOps tools.
func (r *Rollout) SetPhase(phase RolloutPhase, message string) {
	r.Status.Phase, r.Status.Message, r.Status.ObservedGeneration, r.Status.WaitsUntil = phase, clip(message), r.Generation, nil
	if phase == RolloutHalted {
		r.Status.Attempt = r.attempt()
	}
	ready := phase == RolloutSucceeded
	setKstatus(&r.Status.Conditions, r.Generation, string(phase), message, ready, !ready && (phase.Ended() || phase == RolloutHalted))
}

// Over reports whether the rollout has ended, and has let go of its clusters.
func (r *Rollout) Over() bool {
	return r.Status.Phase.Ended() && !slices.Contains(r.Finalizers, Finalizer)
}

// Cancelled reports whether the rollout is to end after the wave that runs.
func (r *Rollout) Cancelled() bool {
	return r.DeletionTimestamp != nil || affirms(r.Annotations[AnnotationCancel])
}

// Paused reports whether the rollout is to start no other wave for now.
func (r *Rollout) Paused() bool { return affirms(r.Annotations[AnnotationPaused]) }

// Halted reports whether a failure has stopped the rollout, and nobody has resumed it since.
func (r *Rollout) Halted() bool {
	return r.Status.Phase == RolloutHalted && r.attempt() <= r.Status.Attempt
}

// Resume asks for the rollout to go on after a pause or a halt.
func (r *Rollout) Resume() {
	if delete(r.Annotations, AnnotationPaused); r.Halted() {
		metav1.SetMetaDataAnnotation(&r.ObjectMeta, AnnotationAttempt, strconv.FormatInt(r.Status.Attempt+1, 10))
	}
}

func (r *Rollout) attempt() int64 {
	attempt, _ := strconv.ParseInt(r.Annotations[AnnotationAttempt], 10, 64)
	return attempt
}

// Hold is the value of AnnotationRollout on the clusters that the rollout has yet to update.
func (r *Rollout) Hold() string { return r.Namespace + "/" + r.Name }

// Holds reports whether the rollout has yet to update a cluster.
func (r *Rollout) Holds(cluster *DatabaseCluster) bool {
	return cluster.Annotations[AnnotationRollout] == r.Hold()
}

// In lists the clusters of the status that are in one of the states.
func (r *Rollout) In(states ...RolloutState) []RolloutCluster {
	return slices.DeleteFunc(slices.Clone(r.Status.Clusters), func(c RolloutCluster) bool { return !slices.Contains(states, c.State) })
}

// String is NAMESPACE/NAME.
func (c RolloutCluster) String() string { return c.Namespace + "/" + c.Name }
