package preflight

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/schedule"
)

// Waits lists what a spec's steps have to wait for. Rehearsal is the result of the one that has passed, if any has.
// A change to a cluster that is down or half changed may be its fix, and waits for no window.
func (c Check) Waits(target *engine.Manifests, steps []plan.Step, rehearsal string, now time.Time) (waits []plan.Step) {
	applied, which := c.Live.Applied, c.Cluster.Name+" -n "+c.Cluster.Namespace
	wait := func(deferral v1alpha1.Deferral, summary string) {
		waits = append(waits, plan.Step{Kind: plan.Defer, Summary: summary, Deferral: &deferral})
	}
	if applied == nil {
		return nil
	}
	if applied.Hibernated && target.Hibernated && !plan.OnlyHibernation(applied.Spec, target.Spec) {
		wait(v1alpha1.Deferral{For: v1alpha1.AwaitingWake, Message: c.Cluster.Hibernation()}, "Wait until the cluster is woken")
	}
	if c.converts(target) && rehearsal == "" {
		wait(v1alpha1.Deferral{For: v1alpha1.AwaitingRehearsal, Message: "the upgrade is being rehearsed on a copy"},
			"Rehearse the upgrade on a copy, while the cluster serves: extensions, collations and pg_upgrade")
	}
	if c.converts(target) && !c.Cluster.Approved() {
		message := cmp.Or(rehearsal, "the rehearsal comes first") + ". To go on: holdfast approve " + which
		wait(v1alpha1.Deferral{For: v1alpha1.AwaitingApproval, Message: message}, "Wait for: holdfast approve "+which)
	}
	opens := schedule.Opens(target.Spec.Maintenance, now)
	if opens.After(now) && !c.Cluster.Hurried() && !c.halfChanged() && c.Live.Primary() != "" && plan.Interrupts(steps, c.Live) {
		at := opens.UTC().Format(time.RFC3339)
		message := fmt.Sprintf("the maintenance window opens at %s. To go on now: holdfast apply --now, or kubectl annotate dbc %s --overwrite %s=%d",
			at, which, v1alpha1.AnnotationNow, c.Cluster.Generation)
		wait(v1alpha1.Deferral{For: v1alpha1.AwaitingWindow, Message: message, Until: &metav1.Time{Time: opens}}, "Wait for the maintenance window, which opens at "+at)
	}
	return waits
}

// halfChanged reports whether an operation was cut short that was more than a growth of the volumes.
func (c Check) halfChanged() bool {
	was, applied := c.Live.Target, c.Live.Applied
	return was != nil && (was.VolumeBytes() == applied.VolumeBytes() || !equality.Semantic.DeepEqual(was.Spec, applied.Spec))
}
