package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/k8s"
)

type classes []storagev1.StorageClass

// find looks up a class by its name, or the default one by no name.
func (c classes) find(name string) *storagev1.StorageClass {
	if name == "" {
		return k8s.DefaultClass(c)
	}
	for _, class := range c {
		if class.Name == name {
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

func (c classes) expandable() (all []string) {
	for _, class := range c {
		if ptr.Deref(class.AllowVolumeExpansion, false) {
			all = append(all, class.Name)
		}
	}
	return all
}

// grown is the size that every instance's volume has reached beyond the spec's, or nil. Only a lower size in the spec takes that back.
func (c Check) grown(spec *v1alpha1.ClusterSpec) *resource.Quantity {
	sizes := []*resource.Quantity{cmp.Or(c.Grown, &spec.Storage.Size)}
	if applied := c.Live.Applied; applied != nil && applied.Grown != nil {
		sizes = append(sizes, applied.Grown)
	}
	if data := c.Live.Data(); len(data) > 0 {
		sizes = append(sizes, plan.Has(new(slices.MinFunc(data, func(a, b corev1.PersistentVolumeClaim) int { return plan.Has(&a).Cmp(*plan.Has(&b)) }))))
	}
	largest := slices.MaxFunc(sizes, func(a, b *resource.Quantity) int { return a.Cmp(*b) })
	if plan.Lowered(spec, c.Live) || largest.Cmp(spec.Storage.Size) <= 0 {
		return nil
	}
	return largest
}

// misfits are the instances that are to move to new volumes.
func (c Check) misfits(b engine.Blueprint) []string {
	return slices.DeleteFunc(c.Live.Instances(b.Cluster), func(name string) bool { return !c.Live.Provisioned(c.Cluster) || !plan.Misfit(b, c.Live, name) })
}

// replaced are those of them that cannot be spared meanwhile, so that other instances take their place.
func (c Check) replaced(b engine.Blueprint) []string {
	applied := c.Live.Applied
	if applied == nil || c.Epoch != "" || c.Grown != nil || int(b.Spec.Instances) > applied.InstancesToCommit || b.Hibernated && plan.OnlyHibernation(b.Spec, applied.Spec) {
		return nil
	}
	return c.misfits(b)
}

func (c Check) volumes(target *engine.Manifests, available classes) error {
	var errs field.ErrorList
	for _, volume := range plan.Volumes(target, c.Live) {
		path, grows := field.NewPath("spec", "storage"), target.Spec.Storage.AutoGrow != nil
		isIt := func(r v1alpha1.Repository) bool { return names.RepositoryVolume(r.Name) == volume.Template.Name }
		if i := slices.IndexFunc(target.Spec.Backups.Repositories, isIt); i >= 0 {
			path, grows = repositoryPath(i).Child("volume"), false
		}
		if volume.Live != nil && slices.Contains(c.misfits(target.Blueprint), names.Member(volume.Live)) {
			volume.Live = nil
		}
		if err := checkVolume(path, volume, available, grows); err != nil {
			errs = append(errs, err)
		}
	}
	// The instances' volumes share a fault, and one line says it.
	return fault.Invalid(slices.CompactFunc(errs, func(a, b *field.Error) bool { return a.Field == b.Field }))
}

func checkVolume(path *field.Path, volume plan.Volume, available classes, autoGrows bool) *field.Error {
	class, live := ptr.Deref(volume.Template.Spec.StorageClassName, ""), volume.Live
	var actual string
	switch found := available.find(class); {
	case live != nil:
		actual = ptr.Deref(live.Spec.StorageClassName, "")
	case found != nil:
		actual = found.Name
	case class == "":
		return field.Required(path.Child("class"), fmt.Sprintf("there is no default storage class (available: %s)", available))
	default:
		return field.Invalid(path.Child("class"), class, fmt.Sprintf("there is no such storage class (available: %s)", available))
	}
	expands := slices.Contains(available.expandable(), actual)
	if autoGrows && !expands {
		return field.Forbidden(path.Child("autoGrow"), fmt.Sprintf("storage class %q cannot expand a volume; choose one that can", actual))
	}
	if live == nil {
		return nil
	}
	size, spare := volume.Size().String(), plan.Has(live).Cmp(*volume.Size())
	switch had, want := live.Annotations[names.AnnotationFormat], volume.Template.Annotations[names.AnnotationFormat]; {
	case had != "" && had != want:
		return field.Forbidden(field.NewPath("spec"),
			fmt.Sprintf("volume %s holds %s, and the spec asks for %s; match it, or delete the retained volumes", live.Name, had, want))
	case class != "" && class != actual:
		return field.Invalid(path.Child("class"), class, fmt.Sprintf("volume %s has class %q, and only those of running instances can move; to keep it as it is, leave the class out", live.Name, actual))
	case spare > 0 && !names.ComponentInstance.Is(live):
		return field.Invalid(path.Child("size"), size, fmt.Sprintf("volume %s cannot shrink; ask for at least %s", live.Name, plan.Has(live)))
	case spare < 0 && !expands:
		return field.Invalid(path.Child("size"), size, fmt.Sprintf("storage class %q cannot expand volume %s; keep it at %s", actual, live.Name, plan.Has(live)))
	}
	return nil
}
