package access

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// namespacePatience is how long a server that cannot be changed holds up the deletion of a whole namespace.
const namespacePatience = time.Minute

// remove drops what a deleted resource is to take with it, and then its Secret.
func (p *pass) remove(ctx context.Context) (Outcome, error) {
	note, err := p.drop(ctx)
	if err != nil {
		switch terminating, _ := p.Kube.Terminating(ctx, p.Resource.GetNamespace()); {
		case !terminating || p.Cluster != nil && p.Cluster.DeletionTimestamp != nil:
			return Outcome{}, err
		case time.Since(p.Resource.GetDeletionTimestamp().Time) < namespacePatience:
			return Outcome{}, errors.New(err.Error()) // Whatever it is, it is tried again.
		}
		note = "The server was left as it is: " + err.Error()
	}
	if note != "" {
		p.Kube.Announce(ctx, p.Resource, false, "LeftOnServer", note)
	}
	if user, ok := p.Resource.(*v1alpha1.DatabaseUser); ok {
		return Outcome{v1alpha1.ReasonRemoved, note}, cmp.Or(p.unpublish(ctx, user, user.SecretName()), p.unpublish(ctx, user, user.Status.SecretName))
	}
	return Outcome{v1alpha1.ReasonRemoved, note}, nil
}

// drop has nothing to do for a cluster that is gone. If that comes back with its data, it locks the user out.
func (p *pass) drop(ctx context.Context) (string, error) {
	resource := p.Resource
	database, isDatabase := resource.(*v1alpha1.Database)
	if isDatabase && !database.Spec.DropOnDelete || resource.Server().Cluster != "" && p.epoch() == "" ||
		strings.EqualFold(resource.GetAnnotations()[v1alpha1.AnnotationAbandon], "true") {
		return "", nil
	}
	if err := p.connect(ctx); err != nil {
		if resource.State().Digest == "" { // It never got as far as the server.
			return "", nil
		}
		return "", err
	}
	if isDatabase {
		return p.admin.DropDatabase(ctx, markOf(resource), resource.NameOnServer())
	}
	return p.admin.DropUser(ctx, markOf(resource))
}

// release lets the resource go, after the admin's Secret if nothing else needs that. Each says first that it is removed,
// so of several that go at once, the last sees that none is left.
func (p *pass) release(ctx context.Context) error {
	unfinalize := func(object client.Object, name, finalizer string) error {
		return client.IgnoreNotFound(p.Kube.Change(ctx, client.ObjectKey{Namespace: p.Resource.GetNamespace(), Name: name}, object, func() error {
			if finalizer != v1alpha1.Finalizer || object.GetUID() == p.Resource.GetUID() {
				controllerutil.RemoveFinalizer(object, finalizer)
			}
			return nil
		}))
	}
	if name := p.Resource.Server().AdminSecret; p.Secrets[name] != nil {
		needed := false
		err := p.each(ctx, p.Resource.GetNamespace(), func(other v1alpha1.Access) bool {
			needed = other.Server() == p.Resource.Server() && controllerutil.ContainsFinalizer(other, v1alpha1.Finalizer) &&
				other.State().Verdict().Reason != v1alpha1.ReasonRemoved
			return !needed
		})
		if err == nil && !needed {
			err = unfinalize(&corev1.Secret{}, name, names.FinalizerInUse)
		}
		if err != nil {
			return err
		}
	}
	return unfinalize(RefOf(p.Resource).Empty(), p.Resource.GetName(), v1alpha1.Finalizer)
}

// each visits a namespace's Databases, then its DatabaseUsers, for as long as visit says to go on.
func (k Keeper) each(ctx context.Context, namespace string, visit func(v1alpha1.Access) bool) error {
	enough := errors.New("enough")
	for _, kind := range []client.ObjectList{&v1alpha1.DatabaseList{}, &v1alpha1.DatabaseUserList{}} {
		pages := pager.New(k.Kube.ListWatch(k8s.Source{Kind: kind, Selector: client.InNamespace(namespace)}).ListWithContext)
		pages.PageSize, pages.PageBufferSize = 100, 0
		err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			if !visit(item.(v1alpha1.Access)) {
				return enough
			}
			return nil
		})
		if errors.Is(err, enough) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}
