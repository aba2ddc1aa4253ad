package starter

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/access"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/k8s"
)

// Change is what applying a Database or a DatabaseUser does.
type Change string

// The changes.
const (
	Creates  Change = "create"
	Updates  Change = "update"
	NoChange Change = "no change"
)

// PlanAccess checks a Database or a DatabaseUser, and says what applying it would do. It changes nothing.
func (c *Client) PlanAccess(ctx context.Context, resource v1alpha1.Access) (Change, error) {
	_, change, err := c.saveAccess(ctx, resource, c.kube.DryRun())
	return change, err
}

// ApplyAccess checks and saves one, and returns it as it was saved. Applying one that was refused tries it again.
func (c *Client) ApplyAccess(ctx context.Context, resource v1alpha1.Access) (v1alpha1.Access, error) {
	saved, _, err := c.saveAccess(ctx, resource, c.kube)
	return saved, err
}

func (c *Client) saveAccess(ctx context.Context, resource v1alpha1.Access, kube *k8s.Client) (v1alpha1.Access, Change, error) {
	if err := access.Validate(resource); err != nil {
		return nil, "", err
	}
	saved, change := access.RefOf(resource).Empty(), Updates
	update := func() error {
		if saved.GetDeletionTimestamp() != nil {
			return fault.Final("%s is being deleted; wait for that to end", k8s.Describe(saved))
		}
		before, asked := saved.DeepCopyObject(), labels.Merge(foreign(resource.GetAnnotations()), nil)
		for _, key := range []string{v1alpha1.AnnotationRotate, v1alpha1.AnnotationRevoke} {
			if value, ok := resource.GetAnnotations()[key]; ok {
				asked[key] = value
			}
		}
		switch to := saved.(type) {
		case *v1alpha1.Database:
			to.Spec = resource.(*v1alpha1.Database).Spec
		case *v1alpha1.DatabaseUser:
			to.Spec = resource.(*v1alpha1.DatabaseUser).Spec
		}
		saved.SetLabels(labels.Merge(saved.GetLabels(), resource.GetLabels()))
		if saved.SetAnnotations(labels.Merge(saved.GetAnnotations(), asked)); saved.State().Verdict().Reason == v1alpha1.ReasonRefused {
			raise(saved, v1alpha1.AnnotationAttempt)
		}
		if equality.Semantic.DeepEqual(before, saved) {
			change = NoChange
		}
		return nil
	}
	err := kube.Change(ctx, client.ObjectKeyFromObject(resource), saved, update)
	if apierrors.IsNotFound(err) {
		saved.SetNamespace(resource.GetNamespace())
		saved.SetName(resource.GetName())
		err, change = cmp.Or(update(), kube.Create(ctx, saved)), Creates
	}
	return saved, change, err
}

// raise gives an annotation a value that it has not had.
func raise(resource v1alpha1.Access, annotation string) {
	resource.SetAnnotations(labels.Merge(resource.GetAnnotations(), labels.Set{annotation: time.Now().UTC().Format(time.RFC3339Nano)}))
}

// Rotate asks for a user to get a new login. With revoke, every earlier one ends at once, and so do its sessions.
func (c *Client) Rotate(ctx context.Context, namespace, name string, revoke bool) (*v1alpha1.DatabaseUser, error) {
	user := &v1alpha1.DatabaseUser{}
	err := c.kube.Change(ctx, client.ObjectKey{Namespace: namespace, Name: name}, user, func() error {
		switch until := user.Status.Rotation.GraceEndsAt; {
		case revoke:
			raise(user, v1alpha1.AnnotationRevoke)
		case user.Spec.PasswordSecret != nil:
			return fault.Final("the password of %s is your own; change it in Secret %s, and then end its sessions with --revoke", name, user.Spec.PasswordSecret.Name)
		case until != nil && time.Now().Before(until.Time):
			return fault.Final("the login before is in its grace period until %s; wait for that, or end both now with --revoke", until.UTC().Format(time.RFC3339))
		default:
			raise(user, v1alpha1.AnnotationRotate)
		}
		raise(user, v1alpha1.AnnotationAttempt)
		return nil
	})
	if apierrors.IsNotFound(err) {
		err = fault.Final("there is no DatabaseUser %s in namespace %s; for a cluster, give --tls or --ca", name, namespace)
	}
	return user, err
}

// AwaitAccess waits until each of the resources, which are as they were saved, is Ready, refused or gone. It returns them as
// they then are, and tells report, if that is set, of each verdict on the way. Ending ctx only stops the waiting.
func (c *Client) AwaitAccess(ctx context.Context, report func(v1alpha1.Access), resources ...v1alpha1.Access) ([]v1alpha1.Access, error) {
	groups, latest := map[access.Ref]map[types.UID]int{}, slices.Clone(resources)
	for i, resource := range resources {
		group := access.Ref{Kind: resource.ResourceKind(), Namespace: resource.GetNamespace()}
		if groups[group] == nil {
			groups[group] = map[types.UID]int{}
		}
		groups[group][resource.GetUID()] = i
	}
	var (
		watches errgroup.Group
		lock    sync.Mutex
	)
	for group, open := range groups {
		source := k8s.Source{Kind: group.List(), Selector: client.InNamespace(group.Namespace)}
		hear := func(now v1alpha1.Access, gone bool) bool {
			i, awaited := open[now.GetUID()]
			if gone {
				now = now.DeepCopyObject().(v1alpha1.Access)
				now.State().SetVerdict(now, v1alpha1.ReasonRemoved, "It is gone.")
			}
			if !awaited || !v1alpha1.Current(now) {
				return len(open) == 0
			}
			lock.Lock()
			defer lock.Unlock()
			verdict := now.State().Verdict()
			if report != nil && (latest[i] == resources[i] || verdict != latest[i].State().Verdict()) {
				report(now)
			}
			if latest[i] = now; gone || verdict.True || verdict.Reason == v1alpha1.ReasonRefused {
				delete(open, now.GetUID())
			}
			return len(open) == 0
		}
		watches.Go(func() error {
			_, err := watchtools.UntilWithSync(ctx, c.kube.ListWatch(source), group.Empty(), func(store cache.Store) (bool, error) {
				for _, i := range open {
					if now, exists, _ := store.Get(resources[i]); !exists || now.(v1alpha1.Access).GetUID() != resources[i].GetUID() {
						hear(resources[i], true)
					}
				}
				return len(open) == 0, nil
			}, func(event watch.Event) (bool, error) {
				return hear(event.Object.(v1alpha1.Access), event.Type == watch.Deleted), nil
			})
			return err
		})
	}
	if err := watches.Wait(); err != nil {
		return latest, cmp.Or(ctx.Err(), err)
	}
	return latest, nil
}
