package activities

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/rollout"
)

// reach is the namespaces whose clusters a rollout may update. Only one in the workers' own namespace reaches others, so
// that holds even where the admission policy is missing.
func (a *Rollouts) reach(r *v1alpha1.Rollout) ([]string, error) {
	switch all := r.Spec.AllNamespaces; {
	case all && r.Namespace != a.Home:
		return nil, fault.Final("a Rollout of all namespaces must be in Holdfast's own, %s", a.Home)
	case all && len(a.Namespaces) == 0:
		return []string{metav1.NamespaceAll}, nil
	case all:
		return slices.Compact(slices.Sorted(slices.Values(a.Namespaces))), nil
	case len(a.Namespaces) > 0 && !slices.Contains(a.Namespaces, r.Namespace):
		return nil, fault.Final("this installation does not serve namespace %s", r.Namespace)
	}
	return []string{r.Namespace}, nil
}

func (a *Rollouts) list(ctx context.Context, namespaces []string, selector labels.Selector) (all []v1alpha1.DatabaseCluster, _ error) {
	for _, namespace := range namespaces {
		var list v1alpha1.DatabaseClusterList
		if err := a.Kube.List(ctx, &list, &client.ListOptions{Namespace: namespace, LabelSelector: selector}); err != nil && !a.vanished(ctx, namespace, err) {
			return nil, err
		}
		all = append(all, list.Items...)
	}
	return all, nil
}

// vanished reports whether an error only says that a namespace was deleted, and the workers' rights in it.
func (a *Rollouts) vanished(ctx context.Context, namespace string, err error) bool {
	if !apierrors.IsForbidden(err) {
		return false
	}
	terminating, err := a.Kube.Terminating(ctx, namespace)
	return terminating || apierrors.IsNotFound(err)
}

func (a *Rollouts) matching(ctx context.Context, r *v1alpha1.Rollout) ([]v1alpha1.DatabaseCluster, error) {
	selector, err := rollout.Selector(r)
	if err != nil {
		return nil, err
	}
	namespaces, err := a.reach(r)
	if err != nil {
		return nil, err
	}
	return a.list(ctx, namespaces, selector)
}

// begin takes hold of the selected clusters. All rollouts do that in one order, so of two that overlap, one gets all its own.
func (a *Rollouts) begin(ctx context.Context, r *v1alpha1.Rollout) error {
	selected, err := a.matching(ctx, r)
	if err == nil {
		err = rollout.Begin(r, selected)
	}
	for i := 0; err == nil && i < len(selected); i++ {
		cluster := &selected[i]
		err = client.IgnoreNotFound(a.Kube.Change(ctx, client.ObjectKeyFromObject(cluster), cluster, func() error { return rollout.Hold(r, cluster) }))
	}
	return err
}

func (a *Rollouts) release(ctx context.Context, r *v1alpha1.Rollout, key client.ObjectKey) error {
	cluster := &v1alpha1.DatabaseCluster{}
	err := a.Kube.Change(ctx, key, cluster, func() error {
		if r.Holds(cluster) {
			delete(cluster.Annotations, v1alpha1.AnnotationRollout)
		}
		return nil
	})
	if a.vanished(ctx, key.Namespace, err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// releaseAll also finds the clusters whose labels have changed.
func (a *Rollouts) releaseAll(ctx context.Context, r *v1alpha1.Rollout) error {
	namespaces, _ := a.reach(r) // One that reaches none has none to release.
	all, err := a.list(ctx, namespaces, labels.Everything())
	for i := range all {
		if r.Holds(&all[i]) {
			err = cmp.Or(err, a.release(ctx, r, client.ObjectKeyFromObject(&all[i])))
		}
	}
	return err
}
