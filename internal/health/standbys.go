package health

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/k8s"
)

var singleInstance = v1alpha1.Verdict{
	Reason: v1alpha1.ReasonSingleInstance, Message: "There is one copy of the data, and nothing to fail over to; raise spec.instances.",
}

func (e Exam) standbys(ctx context.Context, r *Report) error {
	var troubles []string
	for _, name := range e.InstanceNames {
		reason, err := e.instance(ctx, r, name)
		if err != nil {
			return err
		}
		if reason != "" {
			troubles = append(troubles, reason)
		}
	}
	working, why := len(e.InstanceNames)-len(troubles), strings.Join(troubles, "; ")
	switch {
	case len(e.InstanceNames) == 1:
		r.Replicating = singleInstance
	case len(troubles) == 0:
		r.Replicating = v1alpha1.Verdict{True: true, Reason: "Streaming", Message: "Every standby streams, and can confirm commits."}
	case working < cmp.Or(r.Pulse.InstancesToCommit, e.InstancesToCommit):
		r.Available = v1alpha1.Verdict{Reason: "WritesBlocked", Message: sentence("Commits wait for a standby, and none confirms them: %s", why)}
		r.Replicating = v1alpha1.Verdict{Reason: "NoStandby", Message: r.Available.Message}
	case working == 1:
		r.Replicating = v1alpha1.Verdict{Reason: "NoStandby", Message: sentence("The primary commits alone: %s", why)}
	default:
		r.Replicating = v1alpha1.Verdict{Reason: "StandbyDown", Message: sentence("Not every standby replicates: %s", why)}
	}
	return nil
}

// instance measures one that works, and otherwise says what is wrong with it.
func (e Exam) instance(ctx context.Context, r *Report, name string) (string, error) {
	pod := e.pod(name)
	standby, streams := r.Pulse.Standbys[name]
	if name != r.Primary && (!streams || pod == nil) {
		return e.broken(ctx, r, name)
	}
	if pod == nil { // The pulse has seen the primary's pod before its watch has.
		return "", nil
	}
	usage, err := e.DB.Usage(ctx, pod)
	if err == nil {
		r.Usage[name] = usage
	}
	switch {
	case name == r.Primary:
		return "", nil
	case err != nil:
		return "pod " + pod.Name + " on node " + pod.Spec.NodeName + " does not answer", nil
	case !standby.Confirms:
		return "pod " + pod.Name + " has not joined the synchronous set", nil
	case !k8s.PodReady(pod):
		return "pod " + pod.Name + " is not ready", nil
	}
	return "", nil
}

// broken asks for a rebuild only of a standby whose volume is known to be gone, or to hold nothing but the primary's past.
func (e Exam) broken(ctx context.Context, r *Report, name string) (string, error) {
	reason, err := e.stopped(ctx, name)
	pod := e.pod(name)
	if err != nil || slices.Contains(e.Resource.Fenced(), name) {
		return reason, err
	}
	var cause string
	if reason == "" && pod == nil {
		return "pod " + names.Pod(name) + " is starting", nil
	}
	if reason == "" {
		var stranded bool
		if reason, stranded = e.DB.Trouble(ctx, pod); stranded {
			cause = "the log that " + name + " needs is gone"
		}
	}
	var claim corev1.PersistentVolumeClaim
	if exists, err := e.Kube.Find(ctx, e.Cluster.Key(e.DataClaim(name)), &claim); err != nil || !exists {
		return reason, err // Its StatefulSet makes another.
	}
	gone, err := e.Kube.VolumeGone(ctx, &claim)
	if gone {
		cause = "the storage of volume " + claim.Name + " is gone"
	}
	if cause != "" {
		r.Faults = append(r.Faults, plan.Fault{Remedy: plan.DiscardData, Names: []string{name}, Claim: claim.UID, Cause: cause})
	}
	return reason, err
}
