package v1alpha1

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pending lists the requests that have no outcome yet, in the order in which they get the turn.
func (c *DatabaseCluster) Pending() []Request {
	var pending []Request
	if c.Supersedes(c.Status.Settled) {
		pending = append(pending, c.Request())
	}
	if action, ok := c.Action(); ok {
		if pending = append(pending, c.ActionRequest(action)); action.Type.Urgent() {
			slices.Reverse(pending)
		}
	}
	return pending
}

// Awaits reports whether a request is among those that have no outcome yet.
func (c *DatabaseCluster) Awaits(request Request) bool {
	return slices.ContainsFunc(c.Pending(), func(pending Request) bool { return pending.WorkflowID() == request.WorkflowID() })
}

// Next is the request that is to have the turn.
func (c *DatabaseCluster) Next() (Request, bool) {
	for _, request := range c.Pending() {
		if c.Holds(request.Type) == "" && (request.Action > 0 || !c.Deferred()) {
			return request, true
		}
	}
	return Request{}, false
}

// MustYield reports whether the operation that holds the turn is no longer the one that is to have it.
func (c *DatabaseCluster) MustYield() bool {
	op := c.Status.Operation
	next, ok := c.Next()
	return !ok || next.Action != op.Action || op.Action == 0 && c.Supersedes(op.Serial)
}

// Paused reports whether Holdfast is to keep its hands off.
func (c *DatabaseCluster) Paused() bool {
	return affirms(c.Annotations[AnnotationPaused]) && !c.Status.NamespaceDeleted
}

// affirms reports whether an annotation is anything but a plain no.
func affirms(annotation string) bool {
	return !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(annotation))
}

// Fenced lists the instances that are to stay stopped.
func (c *DatabaseCluster) Fenced() []string {
	fenced := strings.FieldsFunc(c.Annotations[AnnotationFenced], func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	return slices.Compact(slices.Sorted(slices.Values(fenced)))
}

// SetFenced adds an instance to those that are fenced, or takes it out.
func (c *DatabaseCluster) SetFenced(instance string, fenced bool) {
	all := slices.DeleteFunc(c.Fenced(), func(name string) bool { return name == instance })
	if fenced {
		all = append(all, instance)
	}
	if metav1.SetMetaDataAnnotation(&c.ObjectMeta, AnnotationFenced, strings.Join(all, ",")); len(all) == 0 {
		delete(c.Annotations, AnnotationFenced)
	}
}

// Holds says what keeps an operation from starting, with the way out. It is empty if nothing does.
func (c *DatabaseCluster) Holds(kind OperationType) string {
	needsAll := slices.Contains([]OperationType{
		OperationProvision, OperationUpgrade, OperationRestart, OperationUpdate, OperationRestore, OperationRollback,
		OperationHibernate, OperationWake,
	}, kind)
	switch fenced := c.Fenced(); {
	case c.Paused() && !kind.Urgent():
		return fmt.Sprintf("the cluster is paused. To go on: holdfast resume %s -n %s", c.Name, c.Namespace)
	case needsAll && len(fenced) > 0:
		return fmt.Sprintf("instance %s is fenced. To go on: holdfast unfence %s %s -n %s", fenced[0], c.Name, fenced[0], c.Namespace)
	}
	return ""
}

func (c *DatabaseCluster) pausedVerdict() Verdict {
	kind, reason := c.Request().Type, "Fenced"
	if c.Holds(kind) == "" {
		return Verdict{}
	}
	if c.Paused() {
		reason = "Paused"
	}
	if c.Supersedes(c.Status.Settled) {
		return Verdict{True: true, Reason: reason, Message: fmt.Sprintf("The %s waits, since %s", kind, c.Holds(kind))}
	}
	return Verdict{True: true, Reason: reason, Message: "No change will start, since " + c.Holds(kind)}
}

// Hibernation says that the cluster is hibernated, with the way out.
func (c *DatabaseCluster) Hibernation() string {
	return fmt.Sprintf("the cluster is hibernated. To go on: holdfast wake %s -n %s", c.Name, c.Namespace)
}
