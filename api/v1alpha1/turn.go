package v1alpha1

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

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

// Begin gives the turn to a run.
func (c *DatabaseCluster) Begin(run Run) {
	c.Status.Operation, c.Status.ObservedGeneration = &Operation{Run: run}, c.Generation
	c.Status.Deletion = c.DeleteOverride()
	if run.Action == 0 {
		meta.RemoveStatusCondition(&c.Status.Conditions, ConditionStalled)
	}
	c.Advance(Progress{Step: "Start"}, run.Type == OperationProvision || run.Type == OperationTeardown)
}

// Advance says where the running operation is. A step that disrupts the cluster ends its being Ready.
func (c *DatabaseCluster) Advance(progress Progress, disrupts bool) {
	op := c.Status.Operation
	progress.WaitingFor = clip(progress.WaitingFor)
	op.Progress = progress
	c.setCondition(ConditionReconciling, metav1.ConditionTrue, string(op.Type), progress.Text(), op.Generation)
	if disrupts || meta.IsStatusConditionFalse(c.Status.Conditions, ConditionReady) {
		c.setReady(metav1.ConditionFalse, string(op.Type), progress.Text(), 0)
	}
}

// End records the running operation's outcome and frees the turn. Proved says that the cluster was last seen to be usable.
func (c *DatabaseCluster) End(result Result, message string, proved bool) {
	run := c.Release(result, message)
	if run.Action > 0 {
		c.Status.Settled.Action = run.Action
	} else {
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
	if proved {
		c.setReady(metav1.ConditionTrue, "Verified", "Every instance replicates, and the published login works.", applied)
	} else if !meta.IsStatusConditionTrue(c.Status.Conditions, ConditionReady) || result == Failed {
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
	return run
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
