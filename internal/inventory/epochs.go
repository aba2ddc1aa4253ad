package inventory

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
)

func epochOf(object metav1.Object) string { return object.GetLabels()[names.LabelEpoch] }

func where(claims []corev1.PersistentVolumeClaim, test func(*corev1.PersistentVolumeClaim) bool) []corev1.PersistentVolumeClaim {
	return slices.DeleteFunc(slices.Clone(claims), func(claim corev1.PersistentVolumeClaim) bool { return !test(&claim) })
}

// As is the same objects, with another epoch's volumes as the Claims.
func (i *Inventory) As(epoch string) *Inventory {
	aside := func(claim *corev1.PersistentVolumeClaim) bool {
		return names.ComponentInstance.Is(claim) && epochOf(claim) != epoch
	}
	view, all := *i, slices.Concat(i.Claims, i.Aside)
	view.Aside, view.Claims = where(all, aside), where(all, func(claim *corev1.PersistentVolumeClaim) bool { return !aside(claim) })
	return &view
}

// Epoch is the line of data that the cluster serves, is being provisioned with, or has retained. It is empty if there is none.
func (i *Inventory) Epoch() string {
	if manifests := cmp.Or(i.Applied, i.Target); manifests != nil {
		return manifests.Epoch
	}
	var unproven string
	for _, claim := range slices.Concat(i.Data(), i.Aside) {
		switch epoch := epochOf(&claim); {
		case claim.Annotations[names.AnnotationShelved] != "":
		case !i.Unproven(epoch):
			return epoch
		default:
			unproven = epoch
		}
	}
	return unproven
}

// Running is the epoch of the instances' StatefulSets and pods, or of any that is not the given one.
func (i *Inventory) Running(epoch string) string {
	for _, set := range i.Sets {
		if other := epochOf(&set.Spec.Template); names.ComponentInstance.Is(&set) && other != epoch {
			return other
		}
	}
	for _, pod := range i.InstancePods() {
		if epochOf(&pod) != epoch {
			return epochOf(&pod)
		}
	}
	return epoch
}

// Data lists the instances' volumes.
func (i *Inventory) Data() []corev1.PersistentVolumeClaim {
	return where(i.Claims, func(claim *corev1.PersistentVolumeClaim) bool { return names.ComponentInstance.Is(claim) })
}

// Volume is an instance's, or nil.
func (i *Inventory) Volume(instance string) *corev1.PersistentVolumeClaim {
	for _, claim := range i.Data() {
		if names.Member(&claim) == instance {
			return &claim
		}
	}
	return nil
}

// Marked is a volume that has the annotation, or nil.
func (i *Inventory) Marked(annotation string) *corev1.PersistentVolumeClaim {
	for _, claim := range i.Data() {
		if value := claim.Annotations[annotation]; value != "" && value != "false" {
			return &claim
		}
	}
	return nil
}

// LastPrimary is the volume of a stopped epoch that has every acknowledged write, or nil.
func (i *Inventory) LastPrimary() *corev1.PersistentVolumeClaim {
	return i.Marked(names.AnnotationLastPrimary)
}

// Stopped reports whether the epoch's primary has been marked, and is gone or going.
func (i *Inventory) Stopped() bool {
	return i.LastPrimary() != nil && (i.Primary() == "" || i.Pod(i.Primary()).DeletionTimestamp != nil)
}

// Unproven reports whether an epoch's volumes hold nothing but what a restore has put there.
func (i *Inventory) Unproven(epoch string) bool {
	return i.As(epoch).Marked(names.AnnotationUnproven) != nil
}

// Shelved lists the epochs that were set aside, newest first.
func (i *Inventory) Shelved() (shelved []v1alpha1.ShelvedEpoch) {
	for _, claim := range i.Aside {
		at, err := time.Parse(time.RFC3339, claim.Annotations[names.AnnotationShelved])
		if err == nil && !slices.ContainsFunc(shelved, func(s v1alpha1.ShelvedEpoch) bool { return s.Epoch == epochOf(&claim) }) {
			shelved = append(shelved, v1alpha1.ShelvedEpoch{Epoch: epochOf(&claim), At: metav1.NewTime(at)})
		}
	}
	slices.SortFunc(shelved, func(a, b v1alpha1.ShelvedEpoch) int { return b.At.Compare(a.At.Time) })
	return shelved
}
