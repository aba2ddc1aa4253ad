package k8s

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Remove deletes an object that was read from the API server, and never a later one of the same name.
// An object that is already gone is a success. Every other error is returned.
func (c *Client) Remove(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	defaults := []client.DeleteOption{
		client.Preconditions{UID: new(object.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground),
	}
	if err := client.IgnoreNotFound(c.Delete(ctx, object, append(defaults, options...)...)); err != nil {
		return fmt.Errorf("delete %s: %w", Describe(object), err)
	}
	return nil
}

// Sweep is a set of objects to delete.
type Sweep struct {
	// Kinds has an empty list for each kind.
	Kinds    []client.ObjectList
	Selector client.ListOption
	// Spare, if set, reports the objects to leave.
	Spare   func(client.Object) bool
	Options []client.DeleteOption
}

// Sweep deletes the objects, kind by kind. It returns a *Pending while any of them is left.
func (c *Client) Sweep(ctx context.Context, sweep Sweep) error {
	err := c.sweep(ctx, sweep)
	if _, found := errors.AsType[*Pending](err); found { // Most kinds are gone as soon as they are deleted.
		return c.sweep(ctx, sweep)
	}
	return err
}

func (c *Client) sweep(ctx context.Context, sweep Sweep) error {
	var left error
	grace := new(client.DeleteOptions).ApplyOptions(sweep.Options).GracePeriodSeconds
	for _, kind := range sweep.Kinds {
		list := kind.DeepCopyObject().(client.ObjectList)
		if err := c.List(ctx, list, sweep.Selector); err != nil && !UnknownKind(err) {
			return err
		}
		var deletes errgroup.Group
		deletes.SetLimit(16)
		err := meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			if sweep.Spare != nil && sweep.Spare(object) {
				return nil
			}
			left = going(object)
			if lingers := ptr.Deref(object.GetDeletionGracePeriodSeconds(), 0) > ptr.Deref(grace, math.MaxInt64); lingers || object.GetDeletionTimestamp() == nil {
				deletes.Go(func() error { return c.Remove(ctx, object, sweep.Options...) })
			}
			return nil
		})
		if err := errors.Join(err, deletes.Wait()); err != nil {
			return err
		}
	}
	return left
}

// Overdue reports whether an object has outlived its grace period by more than a working node needs.
func Overdue(object client.Object) bool {
	deadline := object.GetDeletionTimestamp()
	return deadline != nil && time.Since(deadline.Time) > 30*time.Second
}

func going(object client.Object) *Pending {
	if finalizers := object.GetFinalizers(); len(finalizers) > 0 {
		return Waiting("%s is still there, held by %v", Describe(object), finalizers)
	}
	pod, isPod := object.(*corev1.Pod)
	switch {
	case isPod && Overdue(pod):
		return Waiting("node %s has not confirmed that pod %s stopped. If the node is off for good: kubectl delete pod %s -n %s --force",
			pod.Spec.NodeName, pod.Name, pod.Name, pod.Namespace)
	case isPod:
		return Waiting("pod %s is stopping on node %s", pod.Name, pod.Spec.NodeName)
	}
	return Waiting("%s is still there", Describe(object))
}
