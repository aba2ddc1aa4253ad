package starter

import (
	"context"
	"errors"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/preflight"
)

// Step is one step of a plan.
type Step = plan.Step

// Plan checks a cluster's spec and returns the steps that applying it would take. It changes nothing.
// There are none if the spec is the one that the cluster has.
func (c *Client) Plan(ctx context.Context, cluster *v1alpha1.DatabaseCluster) ([]Step, error) {
	if err := fault.Invalid(cluster.Validate()); err != nil {
		return nil, err
	}
	saved, err := c.Get(ctx, cluster.Namespace, cluster.Name)
	if err != nil && !errors.Is(err, ErrNoCluster) {
		return nil, err
	}
	if saved.DeletionTimestamp != nil {
		return nil, beingDeleted(saved)
	}
	if same, err := sameSpec(saved, cluster); err != nil || same && !saved.Stalled() && len(saved.Pending()) == 0 {
		return nil, err
	}
	live, err := inventory.Read(ctx, c.kube, names.Of(cluster))
	if err != nil {
		return nil, err
	}
	cluster = cluster.DeepCopy()
	cluster.Status, cluster.Annotations = saved.Status, labels.Merge(foreign(saved.Annotations), foreign(cluster.Annotations))
	return preflight.Check{Kube: c.kube, Cluster: cluster, Live: live}.Preview(ctx)
}

// Check is Plan for a user who may edit the resource but not read what it refers to. The worker checks again anyway.
func (c *Client) Check(ctx context.Context, cluster *v1alpha1.DatabaseCluster) error {
	if _, err := c.Plan(ctx, cluster); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

// Apply checks a spec and saves it, with its labels and annotations. Applying a stalled spec again retries it.
// Applying the one that the cluster has returns the request that it already made.
func (c *Client) Apply(ctx context.Context, cluster *v1alpha1.DatabaseCluster) (v1alpha1.Request, error) {
	if err := c.Check(ctx, cluster); err != nil {
		return v1alpha1.Request{}, err
	}
	user := c.whoAmI(ctx)
	update := func(saved *v1alpha1.DatabaseCluster) error {
		if saved.DeletionTimestamp != nil {
			return beingDeleted(saved)
		}
		saved.Labels, saved.Annotations = labels.Merge(saved.Labels, cluster.Labels), labels.Merge(saved.Annotations, foreign(cluster.Annotations))
		next := saved.Request().Serial
		switch same, err := sameSpec(saved, cluster); {
		case err != nil:
			return err
		case !same:
			saved.Spec = cluster.Spec
			next.Generation++
			v1alpha1.Annotate(saved, v1alpha1.AnnotationRequestedBy, v1alpha1.Requester{User: user, Serial: next})
		case saved.Stalled():
			saved.Retry(user)
		}
		return nil
	}
	saved, err := c.change(ctx, cluster.Namespace, cluster.Name, update)
	if errors.Is(err, ErrNoCluster) {
		saved = &v1alpha1.DatabaseCluster{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name}}
		if err = update(saved); err == nil {
			err = c.kube.Create(ctx, saved)
		}
		if apierrors.IsNotFound(err) {
			err = fault.Final("%w; create the namespace first", err)
		}
	}
	return saved.Request(), err
}

// Retry asks again for the spec or the delete that has stalled.
func (c *Client) Retry(ctx context.Context, namespace, name string) (v1alpha1.Request, error) {
	user := c.whoAmI(ctx)
	cluster, err := c.change(ctx, namespace, name, func(cluster *v1alpha1.DatabaseCluster) error {
		if !cluster.Stalled() {
			return fault.Final("cluster %s has not stalled, so there is nothing to retry", name)
		}
		cluster.Retry(user)
		return nil
	})
	return cluster.Request(), err
}

// foreign leaves out the requests that a manifest saved from a live resource carries.
func foreign(annotations map[string]string) map[string]string {
	annotations = maps.Clone(annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, names.Prefix) && key != v1alpha1.AnnotationApprove
	})
	return annotations
}

// sameSpec compares as the API server does when it counts generations.
func sameSpec(a, b *v1alpha1.DatabaseCluster) (bool, error) {
	patch, err := client.MergeFrom(&v1alpha1.DatabaseCluster{Spec: a.Spec}).Data(&v1alpha1.DatabaseCluster{Spec: b.Spec})
	return string(patch) == "{}", err
}

func beingDeleted(cluster *v1alpha1.DatabaseCluster) error {
	return fault.Final("cluster %s is being deleted; wait for that to end: holdfast status %s -n %s --wait", cluster.Name, cluster.Name, cluster.Namespace)
}
