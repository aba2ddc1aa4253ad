package v1alpha1

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The condition types. The other resources have the first three, which follow the kstatus conventions.
const (
	// ConditionReady is true while the cluster is available and every instance replicates.
	ConditionReady = "Ready"
	// ConditionReconciling is true while an operation runs.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true when the spec could not be carried out.
	ConditionStalled = "Stalled"
	// ConditionAvailable is true while the published login leads to a primary that can commit.
	ConditionAvailable = "Available"
	// ConditionReplicating is true while there are standbys, and each streams and can confirm commits.
	ConditionReplicating = "Replicating"
	// ConditionPooling is true while every pooler runs, and a login through them works. It is absent without a pooler.
	ConditionPooling = "Pooling"
	// ConditionArchiving is true while the log reaches every repository.
	ConditionArchiving = "Archiving"
	// ConditionBackedUp is true if the last backup to each repository succeeded.
	ConditionBackedUp = "BackedUp"
	// ConditionRestorable is true if the last drill of each repository passed. It is absent until there has been one.
	ConditionRestorable = "Restorable"
	// ConditionUpdatePending is true if this installation would run the applied spec in another way.
	ConditionUpdatePending = "UpdatePending"
	// ConditionPaused is true while a new spec would have to wait for a resume or an unfence.
	ConditionPaused = "Paused"
)

// ConditionTypes lists them all.
var ConditionTypes = []string{
	ConditionReady, ConditionReconciling, ConditionStalled, ConditionAvailable, ConditionReplicating, ConditionPooling,
	ConditionArchiving, ConditionBackedUp, ConditionRestorable, ConditionUpdatePending, ConditionPaused,
}

// ReasonNoPrimary is why nothing else is known.
const ReasonNoPrimary = "NoPrimary"

// ReasonUnknown is why no update is pending of a spec that this release cannot render.
const ReasonUnknown = "Unknown"

// The reasons for a condition to be false because the spec does not ask for what it is about.
const (
	ReasonSingleInstance = "SingleInstance"
	ReasonNoRepository   = "NoRepository"
	ReasonNoLog          = "NoLog"
	ReasonHibernated     = "Hibernated"
)

// Applies reports whether a condition is about something that the spec asks for.
func Applies(condition metav1.Condition) bool {
	return !slices.Contains([]string{ReasonSingleInstance, ReasonNoRepository, ReasonNoLog, ReasonHibernated}, condition.Reason)
}

// Verdict is a condition without its type. One without a reason says nothing.
//
// +kubebuilder:object:generate=false
type Verdict struct {
	True            bool
	Reason, Message string
}

func (v Verdict) status() metav1.ConditionStatus {
	if v.True {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

var verified = Verdict{True: true, Reason: "Verified", Message: "Every instance replicates, and the published login works."}

// Health is what has been seen of a running cluster.
//
// +kubebuilder:object:generate=false
type Health struct {
	Primary                                                   string
	Available, Replicating, Pooling, Archiving, UpdatePending Verdict
}

// Ready is the first thing that is wrong, if any is.
func (h Health) Ready() Verdict {
	switch {
	case !h.Available.True:
		return h.Available
	case !h.Replicating.True && h.Replicating.Reason != ReasonSingleInstance:
		return h.Replicating
	case !h.Pooling.True && h.Pooling.Reason != "":
		return h.Pooling
	}
	return verified
}

// Condition is empty if the cluster has none of that type.
func (c *DatabaseCluster) Condition(kind string) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(c.Status.Conditions, kind), &metav1.Condition{})
}

// SetHealth writes what has been seen. While an operation runs, only that operation makes the cluster Ready.
func (c *DatabaseCluster) SetHealth(health Health) {
	c.setVerdict(ConditionPaused, c.pausedVerdict())
	if c.Status.Hibernated && c.Status.Operation == nil {
		c.showHibernation(0)
	}
	if health.Available.Reason == "" || c.Status.Hibernated {
		return
	}
	c.Status.Primary = health.Primary
	c.setVerdict(ConditionAvailable, health.Available)
	c.setVerdict(ConditionReplicating, health.Replicating)
	c.setVerdict(ConditionPooling, health.Pooling)
	c.setVerdict(ConditionArchiving, health.Archiving)
	c.setVerdict(ConditionUpdatePending, health.UpdatePending)
	switch backedUp := c.Condition(ConditionBackedUp).Reason; {
	case health.Archiving.Reason == ReasonNoRepository:
		c.setVerdict(ConditionBackedUp, health.Archiving)
	case backedUp == "" || backedUp == ReasonNoRepository:
		c.setVerdict(ConditionBackedUp, Verdict{Reason: "NoBackupYet", Message: "No backup has ended yet."})
	}
	if ready := health.Ready(); c.Status.Operation == nil || !ready.True && meta.IsStatusConditionTrue(c.Status.Conditions, ConditionReady) {
		c.setReady(ready.status(), ready.Reason, ready.Message, 0)
	}
}

func (c *DatabaseCluster) forgetHealth() {
	c.Status.Primary = ""
	for _, kind := range []string{ConditionAvailable, ConditionReplicating, ConditionPooling, ConditionArchiving, ConditionUpdatePending} {
		meta.RemoveStatusCondition(&c.Status.Conditions, kind)
	}
}

func (c *DatabaseCluster) showHibernation(generation int64) {
	asleep := Verdict{Reason: ReasonHibernated, Message: "No pod runs, and the data is kept. To start it: holdfast wake " + c.Name + " -n " + c.Namespace}
	if c.Condition(ConditionAvailable).Reason != ReasonHibernated {
		c.forgetHealth()
	}
	c.setVerdict(ConditionAvailable, asleep)
	c.setReady(metav1.ConditionFalse, asleep.Reason, asleep.Message, generation)
}

// SetPhase also sets the conditions that say the same to kubectl wait and to GitOps tools.
func (b *Backup) SetPhase(phase BackupPhase, message string) {
	b.Status.Phase, b.Status.Message, b.Status.ObservedGeneration = phase, clip(message), b.Generation
	ready := phase == BackupSucceeded || phase == BackupExpired // One that is kept in Git must not turn its application bad.
	setKstatus(&b.Status.Conditions, b.Generation, string(phase), message, ready, phase == BackupFailed || phase == BackupCancelled)
}

// setKstatus makes one of Ready, Stalled and Reconciling true.
func setKstatus(conditions *[]metav1.Condition, generation int64, reason, message string, ready, stalled bool) {
	set := func(kind string, holds bool) {
		meta.SetStatusCondition(conditions, metav1.Condition{
			Type: kind, Status: Verdict{True: holds}.status(), Reason: reason, Message: clip(message), ObservedGeneration: generation,
		})
	}
	set(ConditionReady, ready)
	set(ConditionReconciling, !ready && !stalled)
	set(ConditionStalled, stalled)
}

// setVerdict is for what does not depend on the spec's generation.
func (c *DatabaseCluster) setVerdict(kind string, verdict Verdict) {
	if verdict.Reason == "" {
		meta.RemoveStatusCondition(&c.Status.Conditions, kind)
	} else {
		c.setCondition(kind, verdict.status(), verdict.Reason, verdict.Message, 0)
	}
}

// maxMessage keeps a status small, whatever a tool has printed.
const maxMessage = 4000

func clip(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage], "") + "…"
}

func (c *DatabaseCluster) setCondition(kind string, status metav1.ConditionStatus, reason, message string, generation int64) {
	meta.SetStatusCondition(&c.Status.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: clip(message), ObservedGeneration: generation,
	})
}

// setReady keeps the generation at which the cluster last had its spec, so that `kubectl wait` never takes the Ready of an
// undone change for that change's success.
func (c *DatabaseCluster) setReady(status metav1.ConditionStatus, reason, message string, generation int64) {
	if ready := meta.FindStatusCondition(c.Status.Conditions, ConditionReady); ready != nil {
		generation = cmp.Or(generation, ready.ObservedGeneration)
	}
	c.setCondition(ConditionReady, status, reason, message, cmp.Or(generation, c.Generation))
}
