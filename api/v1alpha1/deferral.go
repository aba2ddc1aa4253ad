package v1alpha1

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations that end a wait, or keep an update from starting.
const (
	// AnnotationApprove is the major version to which the cluster may be upgraded.
	AnnotationApprove = "holdfast.dev/approve-version"
	// AnnotationNow is the generation that need not wait for the maintenance window.
	AnnotationNow = "holdfast.dev/now"
	// AnnotationRollout names the rollout that decides when the cluster is updated.
	AnnotationRollout = "holdfast.dev/rollout"
)

// Maintenance is a window that opens again and again. What has started in it runs to its end.
type Maintenance struct {
	// When it opens, as a cron line such as "0 2 * * SAT".
	// +kubebuilder:validation:MaxLength=200
	Schedule string `json:"schedule"`
	// How long it stays open, such as 90m or 4h. Default: 1h.
	// +optional
	Duration Scalar `json:"duration,omitempty"`
	// The schedule's time zone, such as Europe/Berlin. Default: UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// Awaited is what a spec waits for.
type Awaited string

// They are waited for in this order.
const (
	AwaitingWake      Awaited = "Wake"
	AwaitingRehearsal Awaited = "Rehearsal"
	AwaitingApproval  Awaited = "Approval"
	AwaitingWindow    Awaited = "Window"
)

// Deferral is a spec's wait without the turn, so that repairs, backups and actions go on meanwhile.
type Deferral struct {
	// The workflow that waits.
	// +optional
	WorkflowID string `json:"workflowID,omitempty"`
	// Wake, Rehearsal, Approval or Window.
	For Awaited `json:"for"`
	// What it waits for, and how to go on.
	Message string `json:"message"`
	// When the window opens.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
}

// Deferred reports whether the spec waits. Only its workflow ends that.
func (c *DatabaseCluster) Deferred() bool {
	return c.Status.Deferred != nil && c.DeletionTimestamp == nil && c.Status.Deferred.WorkflowID == c.Request().WorkflowID()
}

// WaitIsOver reports whether the workflow in status.deferred has to be woken, to go on or to end.
func (c *DatabaseCluster) WaitIsOver() bool {
	if !c.Deferred() {
		return c.Status.Deferred != nil
	}
	awaited := c.Status.Deferred.For
	return awaited == AwaitingWake && !c.Status.Hibernated || awaited == AwaitingApproval && c.Approved() || awaited == AwaitingWindow && c.Hurried()
}

// Approved reports whether the spec's version is.
func (c *DatabaseCluster) Approved() bool {
	return strings.TrimSpace(c.Annotations[AnnotationApprove]) == string(c.Spec.Version)
}

// Hurried reports whether the spec need not wait for the window.
func (c *DatabaseCluster) Hurried() bool {
	return c.Annotations[AnnotationNow] == strconv.FormatInt(c.Generation, 10)
}

// Defer has the spec wait, or says anew what for.
func (c *DatabaseCluster) Defer(deferral Deferral) {
	deferral.Message = clip(deferral.Message)
	if c.Status.Deferred = &deferral; c.Status.Operation == nil {
		c.showDeferral()
	}
}

func (c *DatabaseCluster) showDeferral() {
	if d := c.Status.Deferred; c.Deferred() {
		c.setCondition(ConditionReconciling, metav1.ConditionTrue, "Awaiting"+string(d.For), d.Message, c.Generation)
	}
}
