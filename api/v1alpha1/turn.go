package v1alpha1

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Begin gives the turn to a run.
func (c *DatabaseCluster) Begin(run Run) {
	c.Status.Operation = &Operation{Run: run}
	c.Status.Deletion = c.DeleteOverride()
	if run.Action == 0 {
		c.Status.ObservedGeneration, c.Status.Deferred = c.Generation, nil
		meta.RemoveStatusCondition(&c.Status.Conditions, ConditionStalled)
	}
	if run.Type == OperationTeardown { // Nothing watches it from here on.
		c.forgetHealth()
	}
	c.Advance(Progress{Step: "Start"}, run.Type == OperationProvision || run.Type == OperationTeardown)
}

// Advance says where the running operation is. A step that disrupts the cluster ends its being Ready.
func (c *DatabaseCluster) Advance(progress Progress, disrupts bool) {
	op := c.Status.Operation
	progress.WaitingFor = clip(progress.WaitingFor)
	op.Progress = progress
	c.setCondition(ConditionReconciling, metav1.ConditionTrue, string(op.Type), progress.Text(), op.Generation)
	if disrupts || c.Condition(ConditionReady).Reason == string(op.Type) {
		c.setReady(metav1.ConditionFalse, string(op.Type), progress.Text(), 0)
	}
}

// End records the running operation's outcome and frees the turn. Proved says that the cluster was last seen to be usable.
func (c *DatabaseCluster) End(result Result, message string, proved bool) {
	run := c.Release(result, message)
	switch {
	case run.Action > 0:
		c.Status.Settled.Action = run.Action
	case result == Superseded && !c.Supersedes(run.Serial): // It only gave way for a while, and is served again.
	default:
		c.Status.Settled.Generation, c.Status.Settled.Attempt = run.Generation, run.Attempt
	}
	var applied int64
	switch {
	case run.Action > 0 || result == Superseded:
	case result == Succeeded:
		applied = run.Generation
	default:
		c.setCondition(ConditionStalled, metav1.ConditionTrue, string(result), message, run.Generation)
	}
	if c.Status.Hibernated && result != Failed && result != Superseded {
		c.showHibernation(applied)
	} else if proved {
		c.setReady(metav1.ConditionTrue, verified.Reason, verified.Message, applied)
	} else if c.Condition(ConditionReady).Reason == string(run.Type) || result == Failed && run.Action == 0 {
		c.setReady(metav1.ConditionFalse, string(run.Type)+string(result), cmp.Or(message, "Not every instance is running."), applied)
	}
}

// Release frees the turn and adds to the history, but leaves the run's request to be served again.
func (c *DatabaseCluster) Release(result Result, message string) Run {
	run := c.Status.Operation.Run
	outcome := Outcome{Run: run, Result: result, Message: clip(message), FinishedAt: metav1.Now()}
	c.Status.History = append([]Outcome{outcome}, c.Status.History[:min(len(c.Status.History), HistoryLength-1)]...)
	c.Status.Operation = nil
	meta.RemoveStatusCondition(&c.Status.Conditions, ConditionReconciling)
	c.showDeferral()
	return run
}

// ReasonRolledBack is why a spec is Stalled whose version the cluster has left again.
const ReasonRolledBack = "RolledBack"

// Revert notes that an action has brought data of another version back.
func (c *DatabaseCluster) Revert(version Scalar) {
	if version != c.Spec.Version {
		c.setCondition(ConditionStalled, metav1.ConditionTrue, ReasonRolledBack,
			fmt.Sprintf("the cluster runs %s again; set spec.version to that, or upgrade once more: holdfast retry %s -n %s", version, c.Name, c.Namespace), c.Generation)
	} else if c.Condition(ConditionStalled).Reason == ReasonRolledBack {
		meta.RemoveStatusCondition(&c.Status.Conditions, ConditionStalled)
	}
}

// Stalled reports whether what the resource asks for now has been tried, and has not succeeded.
func (c *DatabaseCluster) Stalled() bool {
	return meta.IsStatusConditionTrue(c.Status.Conditions, ConditionStalled) && !c.Supersedes(c.Status.Settled)
}

// Text is the step, and what it waits for.
func (p Progress) Text() string {
	if p.WaitingFor == "" {
		return p.Step
	}
	return p.Step + ": " + p.WaitingFor
}

// Why says who or what asked for the run.
func (r Run) Why() string {
	if r.Cause != "" {
		return "since " + r.Cause
	}
	return "requested by " + cmp.Or(r.RequestedBy, "a client")
}

// Bad reports whether the result calls for attention.
func (r Result) Bad() bool { return r == Refused || r == Undone || r == Failed }
