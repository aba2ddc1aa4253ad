package starter

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/rollout"
	"github.com/holdfast-db/holdfast/k8s"
)

// PlanRollout refuses what the API server or the worker would, or says what would become of each cluster. It saves nothing.
func (c *Client) PlanRollout(ctx context.Context, r *v1alpha1.Rollout) ([]v1alpha1.RolloutCluster, error) {
	r = r.DeepCopy()
	matching, err := c.matching(ctx, r)
	if err == nil {
		err = c.kube.DryRun().Create(ctx, r)
	}
	if apierrors.IsAlreadyExists(err) {
		err = fault.Final("namespace %s has a rollout %s already; choose another name, or see: holdfast rollout status %s -n %s", r.Namespace, r.Name, r.Name, r.Namespace)
	}
	if err == nil {
		err = rollout.Begin(r, matching)
	}
	if err != nil {
		return nil, err
	}
	return rollout.Table(r, matching, time.Now()), nil
}

// StartRollout saves a Rollout that PlanRollout accepts, and fills in its name if that is generated.
func (c *Client) StartRollout(ctx context.Context, r *v1alpha1.Rollout) error {
	if _, err := c.PlanRollout(ctx, r); err != nil {
		return err
	}
	return c.kube.Create(ctx, r)
}

// GetRollout reads a Rollout.
func (c *Client) GetRollout(ctx context.Context, namespace, name string) (*v1alpha1.Rollout, error) {
	r := &v1alpha1.Rollout{}
	return r, noRollout(namespace, name, c.kube.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, r))
}

// RolloutClusters says where each cluster is that a rollout's selector matches now.
func (c *Client) RolloutClusters(ctx context.Context, r *v1alpha1.Rollout) ([]v1alpha1.RolloutCluster, error) {
	if r.Status.Phase == v1alpha1.RolloutRefused {
		return []v1alpha1.RolloutCluster{}, nil
	}
	matching, err := c.matching(ctx, r)
	return rollout.Table(r, matching, time.Now()), err
}

// PauseRollout asks for no other wave to start. The one that runs goes on to its end.
func (c *Client) PauseRollout(ctx context.Context, namespace, name string) (*v1alpha1.Rollout, error) {
	return c.changeRollout(ctx, namespace, name, func(r *v1alpha1.Rollout) {
		metav1.SetMetaDataAnnotation(&r.ObjectMeta, v1alpha1.AnnotationPaused, "true")
	})
}

// ResumeRollout lets a rollout go on after a pause. After a halt it also tries the clusters again that failed.
func (c *Client) ResumeRollout(ctx context.Context, namespace, name string) (*v1alpha1.Rollout, error) {
	return c.changeRollout(ctx, namespace, name, (*v1alpha1.Rollout).Resume)
}

// CancelRollout asks for a rollout to end after the wave that runs. Nothing is undone.
func (c *Client) CancelRollout(ctx context.Context, namespace, name string) (*v1alpha1.Rollout, error) {
	return c.changeRollout(ctx, namespace, name, func(r *v1alpha1.Rollout) {
		metav1.SetMetaDataAnnotation(&r.ObjectMeta, v1alpha1.AnnotationCancel, "true")
	})
}

// FollowRollout tells report, if it is set, of each change until the rollout is over, has halted, or report returns true.
// It returns what it last saw. It outlasts restarts of the API server, and ending ctx only stops the following.
func (c *Client) FollowRollout(ctx context.Context, r *v1alpha1.Rollout, report func(*v1alpha1.Rollout) (enough bool)) (*v1alpha1.Rollout, error) {
	source, last := k8s.Source{Kind: &v1alpha1.RolloutList{}, Selector: k8s.Named(client.ObjectKeyFromObject(r))}, r.DeepCopy()
	deleted := func(is bool) (bool, error) {
		if is && !last.Status.Phase.Ended() {
			last.SetPhase(v1alpha1.RolloutCancelled, "the Rollout was deleted")
		}
		return is, nil
	}
	absent := func(store cache.Store) (bool, error) { return deleted(len(store.ListKeys()) == 0) }
	_, err := watchtools.UntilWithSync(ctx, c.kube.ListWatch(source), &v1alpha1.Rollout{}, absent, func(event watch.Event) (bool, error) {
		seen := event.Object.(*v1alpha1.Rollout)
		if event.Type == watch.Deleted || seen.UID != r.UID {
			return deleted(true)
		}
		last = seen.DeepCopy()
		return report != nil && report(last) || last.Over() || last.Halted() && !last.Cancelled(), nil
	})
	if err != nil {
		return last, cmp.Or(ctx.Err(), err)
	}
	return last, nil
}

func (c *Client) matching(ctx context.Context, r *v1alpha1.Rollout) ([]v1alpha1.DatabaseCluster, error) {
	selector, err := rollout.Selector(r)
	if err != nil {
		return nil, err
	}
	options, list := &client.ListOptions{Namespace: r.Namespace, LabelSelector: selector}, &v1alpha1.DatabaseClusterList{}
	if r.Spec.AllNamespaces {
		options.Namespace = metav1.NamespaceAll
	}
	err = c.kube.List(ctx, list, options)
	return list.Items, err
}

func (c *Client) changeRollout(ctx context.Context, namespace, name string, edit func(*v1alpha1.Rollout)) (*v1alpha1.Rollout, error) {
	r := &v1alpha1.Rollout{}
	return r, noRollout(namespace, name, c.kube.Change(ctx, client.ObjectKey{Namespace: namespace, Name: name}, r, func() error {
		if r.Status.Phase.Ended() {
			return fault.Final("rollout %s has ended: %s", name, r.Status.Phase)
		}
		edit(r)
		return nil
	}))
}

func noRollout(namespace, name string, err error) error {
	if apierrors.IsNotFound(err) {
		return fault.Final("there is no rollout %s in namespace %s; see: holdfast rollout list -A", name, namespace)
	}
	return err
}
