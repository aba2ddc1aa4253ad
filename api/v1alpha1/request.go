package v1alpha1

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Finalizer keeps a DatabaseCluster until its teardown is done.
const Finalizer = "holdfast.dev/teardown"

// What the spec cannot say is asked for in annotations, so that the spec stays its owner's.
const (
	// AnnotationAttempt is a number. Raising it asks for the current spec or delete to be carried out again.
	AnnotationAttempt = "holdfast.dev/attempt"
	// AnnotationAction is an Action in JSON.
	AnnotationAction = "holdfast.dev/action"
	// AnnotationDeletion is a DeletionOverride in JSON.
	AnnotationDeletion = "holdfast.dev/deletion"
	// AnnotationCancel is the ID of a workflow to cancel.
	AnnotationCancel = "holdfast.dev/cancel"
	// AnnotationRequestedBy is a Requester in JSON.
	AnnotationRequestedBy = "holdfast.dev/requested-by"
)

// Serial numbers the requests made of one cluster.
type Serial struct {
	// The resource's generation.
	// +optional
	Generation int64 `json:"generation,omitempty"`
	// The value of the holdfast.dev/attempt annotation.
	// +optional
	Attempt int64 `json:"attempt,omitempty"`
	// The number of a switchover or a restart.
	// +optional
	Action int64 `json:"action,omitempty"`
}

// Request is something that a resource asks for. Exactly one workflow serves it.
type Request struct {
	Type      OperationType `json:"type"`
	Namespace string        `json:"namespace"`
	// Name and UID are the Backup's for a backup, and otherwise the DatabaseCluster's.
	Name   string    `json:"name"`
	UID    types.UID `json:"uid"`
	Serial `json:",inline"`
}

// WorkflowID is the ID of the workflow that serves the request.
func (r Request) WorkflowID() string {
	resource := fmt.Sprintf("%s.%s.%.8s", r.Namespace, r.Name, r.UID)
	switch {
	case r.Type == OperationBackup:
		return resource + ".backup"
	case r.Action > 0:
		return fmt.Sprintf("%s.action%d", resource, r.Action)
	default:
		return fmt.Sprintf("%s.g%d.a%d", resource, r.Generation, r.Attempt)
	}
}

// Action asks for a switchover or a restart.
type Action struct {
	// UID ties the action to one resource, so that a copy of the manifest does not repeat it.
	UID    types.UID     `json:"uid"`
	Number int64         `json:"number"`
	Type   OperationType `json:"type"`
	// To is the instance that a switchover promotes. Empty means any that has caught up.
	To          string `json:"to,omitempty"`
	RequestedBy string `json:"requestedBy,omitempty"`
	// Token, if set, makes a repeat of the request the same request.
	Token string `json:"token,omitempty"`
}

// Requester names who asked for one generation and attempt.
type Requester struct {
	User   string `json:"user"`
	Serial `json:",inline"`
}

// annotation decodes one. A malformed one asks for nothing.
func annotation[T Action | Requester | DeletionOverride](c *DatabaseCluster, key string) T {
	var value, nothing T
	if json.Unmarshal([]byte(c.Annotations[key]), &value) != nil {
		return nothing
	}
	return value
}

// Request is what the spec, or the deletion, asks for now.
func (c *DatabaseCluster) Request() Request {
	attempt, _ := strconv.ParseInt(c.Annotations[AnnotationAttempt], 10, 64)
	request := Request{
		Type: OperationUpgrade, Namespace: c.Namespace, Name: c.Name, UID: c.UID,
		Serial: Serial{Generation: c.Generation, Attempt: attempt},
	}
	switch {
	case c.DeletionTimestamp != nil:
		request.Type = OperationTeardown
	case c.Status.Epoch == "":
		request.Type = OperationProvision
	}
	return request
}

// Supersedes reports whether the resource has asked for something else since the given generation and attempt.
func (c *DatabaseCluster) Supersedes(earlier Serial) bool {
	now := c.Request()
	return now.Generation != earlier.Generation || now.Attempt > earlier.Attempt
}

// Action is the last switchover or restart that was asked for, and whether it still has to be carried out.
func (c *DatabaseCluster) Action() (Action, bool) {
	action := annotation[Action](c, AnnotationAction)
	known := action.Type == OperationSwitchover || action.Type == OperationRestart
	return action, known && action.UID == c.UID && action.Number > c.Status.Settled.Action && c.DeletionTimestamp == nil
}

// ActionRequest is the request that an action on this cluster makes.
func (c *DatabaseCluster) ActionRequest(action Action) Request {
	return Request{Type: action.Type, Namespace: c.Namespace, Name: c.Name, UID: c.UID, Serial: Serial{Action: action.Number}}
}

// Pending lists the requests that have no outcome yet, in the order in which they get the turn.
func (c *DatabaseCluster) Pending() []Request {
	var pending []Request
	if c.Supersedes(c.Status.Settled) {
		pending = append(pending, c.Request())
	}
	if action, ok := c.Action(); ok {
		pending = append(pending, c.ActionRequest(action))
	}
	return pending
}

// Requester is who asked for the current generation and attempt. Where their client did not say, it is that client's name.
func (c *DatabaseCluster) Requester() string {
	if requester := annotation[Requester](c, AnnotationRequestedBy); requester.Serial == c.Request().Serial {
		return requester.User
	}
	var last metav1.ManagedFieldsEntry
	for _, entry := range c.ManagedFields {
		if c.DeletionTimestamp == nil && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:spec"`)) && !entry.Time.Before(last.Time) {
			last = entry
		}
	}
	return last.Manager
}

// Request is the backup that the resource asks for.
func (b *Backup) Request() Request {
	return Request{Type: OperationBackup, Namespace: b.Namespace, Name: b.Name, UID: b.UID}
}

// Pending lists the backup's request until it has ended.
func (b *Backup) Pending() []Request {
	if b.Status.Phase.Ended() {
		return nil
	}
	return []Request{b.Request()}
}

// Awaits reports whether a request is among those that have no outcome yet.
func (c *DatabaseCluster) Awaits(request Request) bool {
	return slices.ContainsFunc(c.Pending(), func(pending Request) bool { return pending.WorkflowID() == request.WorkflowID() })
}
