package simulation

import (
	"context"
	"encoding/json"
	"errors"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/k8s"
)

// Create keeps no Events.
func (a api) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if _, event := object.(*corev1.Event); event || len(new(client.CreateOptions).ApplyOptions(options).DryRun) > 0 {
		return ctx.Err()
	}
	return a.write(ctx, object, func() error {
		if _, err := a.live(object, client.ObjectKeyFromObject(object)); err == nil {
			return apierrors.NewAlreadyExists(resourceOf(object), object.GetName())
		}
		created := object.DeepCopyObject().(client.Object)
		a.insert(created)
		return answer(created, object)
	})
}

// change stores what next makes of the live object, unless that was made from another version.
func (a api) change(ctx context.Context, object client.Object, status bool, next func(live client.Object) (client.Object, error)) error {
	return a.write(ctx, object, func() error {
		live, err := a.live(object, client.ObjectKeyFromObject(object))
		if err != nil {
			return err
		}
		changed, err := next(live)
		switch {
		case err != nil:
			return err
		case changed.GetResourceVersion() != "" && changed.GetResourceVersion() != live.GetResourceVersion():
			return apierrors.NewConflict(resourceOf(object), object.GetName(), errors.New("the object has been modified"))
		case status:
			sent := part(changed, "Status")
			changed = live.DeepCopyObject().(client.Object)
			part(changed, "Status").Set(sent)
		default:
			successor(live, changed)
		}
		a.save(changed)
		return answer(changed, object)
	})
}

func (a api) Update(ctx context.Context, object client.Object, _ ...client.UpdateOption) error {
	return a.change(ctx, object, false, func(client.Object) (client.Object, error) { return object.DeepCopyObject().(client.Object), nil })
}

func (a api) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	return a.change(ctx, object, false, merging(object, patch))
}

func (a api) Status() client.SubResourceWriter { return statusAPI{api: a} }

type statusAPI struct {
	client.SubResourceWriter
	api api
}

func (s statusAPI) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.api.change(ctx, object, true, merging(object, patch))
}

// merging applies a JSON merge patch.
func merging(object client.Object, patch client.Patch) func(client.Object) (client.Object, error) {
	return func(live client.Object) (client.Object, error) {
		difference, patchErr := patch.Data(object)
		before, liveErr := json.Marshal(live)
		after, err := jsonpatch.MergePatch(before, difference)
		merged := k8s.Empty(live)
		return merged, errors.Join(patchErr, liveErr, err, json.Unmarshal(after, merged))
	}
}

// Apply replaces the object, since Holdfast is its only manager here.
func (a api) Apply(ctx context.Context, configuration runtime.ApplyConfiguration, options ...client.ApplyOption) error {
	object, err := typed(configuration)
	if err != nil {
		return err
	}
	dry := len(new(client.ApplyOptions).ApplyOptions(options).DryRun) > 0
	return a.write(ctx, object, func() error {
		live, _ := a.live(object, client.ObjectKeyFromObject(object))
		if live != nil {
			successor(live, object)
		}
		switch {
		case live != nil && !mutable(live, object):
			return apierrors.NewInvalid(schema.GroupKind{Kind: "StatefulSet"}, object.GetName(), field.ErrorList{field.Forbidden(field.NewPath("spec"), "is immutable")})
		case dry:
		case live == nil:
			a.insert(object)
		case !equality.Semantic.DeepEqual(live, object):
			a.save(object)
		}
		return answer(object, configuration)
	})
}

// mutable reports whether Kubernetes allows the change.
func mutable(live, next client.Object) bool {
	set, ok := live.(*appsv1.StatefulSet)
	if !ok || next.GetGeneration() == live.GetGeneration() {
		return true
	}
	allowed, want := set.Spec, next.(*appsv1.StatefulSet).Spec
	allowed.Replicas, allowed.Template, allowed.UpdateStrategy = want.Replicas, want.Template, want.UpdateStrategy
	return equality.Semantic.DeepEqual(allowed, want)
}

func (a api) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	how := new(client.DeleteOptions).ApplyOptions(options)
	return a.write(ctx, object, func() error {
		live, err := a.live(object, client.ObjectKeyFromObject(object))
		switch {
		case err != nil:
			return err
		case how.Preconditions != nil && how.Preconditions.UID != nil && *how.Preconditions.UID != live.GetUID():
			return apierrors.NewConflict(resourceOf(object), object.GetName(), errors.New("the object has another UID"))
		case len(how.DryRun) == 0:
			a.remove(live, *how)
		}
		return nil
	})
}
