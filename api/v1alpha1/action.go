package v1alpha1

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// Action asks for an operation that is no change of spec. A cluster holds one at a time.
type Action struct {
	// UID ties the action to one resource, so that a copy of the manifest does not repeat it.
	UID    types.UID     `json:"uid"`
	Number int64         `json:"number"`
	Type   OperationType `json:"type"`
	// To is the instance that it is about. For a switchover, empty means any that has caught up.
	To string `json:"to,omitempty"`
	// Revoke gives an authority that is replaced no grace period.
	Revoke bool `json:"revoke,omitempty"`
	// Image is the one that an update puts in the place of the installation's. DefaultImage goes back to that.
	Image string `json:"image,omitempty"`
	// Point is what a restore goes back to.
	Point       RestorePoint `json:"point,omitzero"`
	RequestedBy string       `json:"requestedBy,omitempty"`
	// Cause is what Holdfast saw, if it asked itself.
	Cause string `json:"cause,omitempty"`
	// Token, if set, makes a repeat of the request the same request.
	Token string `json:"token,omitempty"`
}

// DefaultImage stands for the installation's.
const DefaultImage = "default"

// Urgent reports whether the operation is an emergency control, which interrupts any other and ignores a pause.
func (t OperationType) Urgent() bool {
	return slices.Contains([]OperationType{OperationFence, OperationUnfence, OperationFailover, OperationRebuild}, t)
}

// IsAction reports whether the operation is asked for with an Action.
func (t OperationType) IsAction() bool {
	return t.Urgent() || slices.Contains([]OperationType{
		OperationSwitchover, OperationRestart, OperationUpdate, OperationRepair, OperationRestore, OperationRollback, OperationDiscard,
		OperationRenewTLS, OperationRotateCA, OperationHibernate, OperationWake, OperationGrow,
	}, t)
}

// Action is the last one that was asked for, and whether it still has to be carried out.
func (c *DatabaseCluster) Action() (Action, bool) {
	action := annotation[Action](c, AnnotationAction)
	return action, action.Type.IsAction() && action.UID == c.UID && action.Number > c.Status.Settled.Action && c.DeletionTimestamp == nil
}

// Ask saves an action in the place of any other, and returns its request.
func (c *DatabaseCluster) Ask(action Action) Request {
	action.UID, action.Number = c.UID, c.Status.Settled.Action+1
	if last, pending := c.Action(); pending {
		action.Number = last.Number + 1
	}
	Annotate(c, AnnotationAction, action)
	return c.ActionRequest(action)
}

// ActionRequest is the request that an action on this cluster makes.
func (c *DatabaseCluster) ActionRequest(action Action) Request {
	return Request{Type: action.Type, Namespace: c.Namespace, Name: c.Name, UID: c.UID, Serial: Serial{Action: action.Number}}
}
