package v1alpha1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var minVolumeSize = resource.MustParse("256Mi")

// Volume is a persistent volume to claim.
type Volume struct {
	// The size, such as 10Gi. If it is lowered, or raised in a class that cannot expand, the instances move to new volumes. A repository's can only expand.
	Size resource.Quantity `json:"size"`
	// The storage class. Default: the Kubernetes cluster's default class. If it changes, the instances move to new volumes. A repository's cannot change.
	// +optional
	Class string `json:"class,omitempty"`
	// For spec.storage: grow the volumes by half whenever one fills up. The class must allow expansion.
	// +optional
	AutoGrow *AutoGrow `json:"autoGrow,omitempty"`
}

// AutoGrow says when volumes grow by themselves, and how far.
type AutoGrow struct {
	// The most that they grow to.
	Limit resource.Quantity `json:"limit"`
	// How full one has to be. Default: 80.
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=95
	// +optional
	ThresholdPercent int32 `json:"thresholdPercent,omitempty"`
}

// Due reports whether a file system is full enough.
func (a *AutoGrow) Due(used, size int64) bool {
	return size > 0 && used*100 >= size*int64(cmp.Or(a.ThresholdPercent, 80))
}

// NextSize is what the volume grows to by itself, and whether it can.
func (v Volume) NextSize() (resource.Quantity, bool) {
	if v.AutoGrow == nil {
		return v.Size, false
	}
	next := min(v.Size.Value()/2*3>>20<<20, v.AutoGrow.Limit.Value())
	return *resource.NewQuantity(next, resource.BinarySI), next > v.Size.Value()
}

func (v *Volume) validate(path *field.Path) field.ErrorList {
	switch grow := v.AutoGrow; {
	case v.Size.Cmp(minVolumeSize) < 0:
		return field.ErrorList{field.Invalid(path.Child("size"), v.Size.String(), "must be at least 256Mi; give a unit, as in 10Gi")}
	case grow == nil:
	case grow.Limit.Cmp(v.Size) < 0:
		return field.ErrorList{field.Invalid(path.Child("autoGrow", "limit"), grow.Limit.String(), "must be at least the size, "+v.Size.String())}
	case grow.ThresholdPercent != 0 && (grow.ThresholdPercent < 10 || grow.ThresholdPercent > 95):
		return field.ErrorList{field.Invalid(path.Child("autoGrow", "thresholdPercent"), grow.ThresholdPercent, validation.InclusiveRangeError(10, 95))}
	}
	return nil
}
