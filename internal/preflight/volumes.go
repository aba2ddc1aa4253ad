package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
)

const defaultClass = "storageclass.kubernetes.io/is-default-class"

type classes []storagev1.StorageClass

// find looks up a class by its name, or the default one by no name.
func (c classes) find(name string) *storagev1.StorageClass {
	for _, class := range c {
		if class.Name == name || name == "" && class.Annotations[defaultClass] == "true" {
			return &class
		}
	}
	return nil
}

func (c classes) String() string {
	if len(c) == 0 {
		return "none"
	}
	all := make([]string, len(c))
	for i, class := range c {
		all[i] = class.Name
	}
	return strings.Join(all, ", ")
}

func (c Check) volumes(ctx context.Context, target *engine.Manifests) error {
	var list storagev1.StorageClassList
	if err := c.Kube.List(ctx, &list); err != nil {
		return err
	}
	var errs field.ErrorList
	for _, volume := range plan.Volumes(target, c.Live) {
		path := field.NewPath("spec", "storage")
		isIt := func(r v1alpha1.Repository) bool { return names.RepositoryVolume(r.Name) == volume.Template.Name }
		if i := slices.IndexFunc(target.Spec.Backups.Repositories, isIt); i >= 0 {
			path = repositoryPath(i).Child("volume")
		}
		if err := checkVolume(path, volume, list.Items); err != nil {
			errs = append(errs, err)
		}
	}
	// The instances' volumes share a fault, and one line says it.
	return fault.Invalid(slices.CompactFunc(errs, func(a, b *field.Error) bool { return a.Field == b.Field }))
}

func checkVolume(path *field.Path, volume plan.Volume, available classes) *field.Error {
	class, live := ptr.Deref(volume.Template.Spec.StorageClassName, ""), volume.Live
	if live == nil {
		switch {
		case available.find(class) != nil:
			return nil
		case class == "":
			return field.Required(path.Child("class"), fmt.Sprintf("there is no default storage class (available: %s)", available))
		}
		return field.Invalid(path.Child("class"), class, fmt.Sprintf("there is no such storage class (available: %s)", available))
	}
	liveClass, size := ptr.Deref(live.Spec.StorageClassName, ""), volume.Size().String()
	expands := liveClass != "" && available.find(liveClass) != nil && ptr.Deref(available.find(liveClass).AllowVolumeExpansion, false)
	switch had, want := live.Annotations[names.AnnotationFormat], volume.Template.Annotations[names.AnnotationFormat]; {
	case had != "" && had != want:
		return field.Forbidden(field.NewPath("spec"),
			fmt.Sprintf("volume %s holds %s, and the spec asks for %s; match it, or delete the retained volumes", live.Name, had, want))
	case class != "" && class != liveClass:
		return field.Invalid(path.Child("class"), class, fmt.Sprintf("volume %s has class %q, which cannot change", live.Name, liveClass))
	case volume.Change() < 0:
		return field.Invalid(path.Child("size"), size,
			fmt.Sprintf("volume %s cannot shrink; ask for at least %s", live.Name, live.Spec.Resources.Requests.Storage()))
	case volume.Change() > 0 && !expands:
		return field.Invalid(path.Child("size"), size,
			fmt.Sprintf("storage class %q cannot expand volume %s; keep it at %s", liveClass, live.Name, live.Spec.Resources.Requests.Storage()))
	}
	return nil
}
