package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	kjson "sigs.k8s.io/json"

	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
)

// overlay merges spec.podTemplate into a template.
func (b Blueprint) overlay(base corev1.PodTemplateSpec) (corev1.PodTemplateSpec, error) {
	if b.Spec.PodTemplate == nil {
		return base, nil
	}
	merged, err := merge(base, b.Spec.PodTemplate.Raw)
	if err == nil {
		err = errors.Join(intact(base, merged), mountsIntact(base.Spec, merged.Spec), confinedPod(b.Cluster, merged))
	}
	if err != nil {
		return base, fault.Final("spec.podTemplate: %w", err)
	}
	return merged, nil
}

func merge(base corev1.PodTemplateSpec, patch []byte) (merged corev1.PodTemplateSpec, err error) {
	defer func() { // strategicpatch compares merge keys without a look at their types.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("cannot be merged; check that each item of a list is an object, and that its name is text: %v", cause)
		}
	}()
	encoded, err := json.Marshal(base)
	if err != nil {
		return merged, err
	}
	if encoded, err = strategicpatch.StrategicMergePatch(encoded, patch, base); err != nil {
		return merged, err
	}
	unknown, err := kjson.UnmarshalStrict(encoded, &merged)
	return merged, errors.Join(append(unknown, err)...)
}

// intact checks that an overlay has left what the rest of the spec, or Holdfast itself, decides.
func intact(base, merged corev1.PodTemplateSpec) error {
	if !maps.Equal(ours(base), ours(merged)) {
		return errors.New("labels and annotations that start with " + names.Prefix + " are Holdfast's to set")
	}
	was, now := container(base.Spec, names.DatabaseContainer), container(merged.Spec, names.DatabaseContainer)
	if now.Image != was.Image || !slices.Equal(now.Args, was.Args) || !slices.Equal(now.Command, was.Command) || !equality.Semantic.DeepEqual(now.Resources, was.Resources) {
		return errors.New(`must leave the image, command and resources of container "database": set spec.image or spec.resources`)
	}
	return nil
}

// mountsIntact keeps the data, and all else that Holdfast mounts, where it is.
func mountsIntact(base, merged corev1.PodSpec) error {
	for _, volume := range merged.Volumes {
		i := slices.IndexFunc(base.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name })
		if volume.Name == names.DataVolume || i >= 0 && !equality.Semantic.DeepEqual(volume, base.Volumes[i]) {
			return fmt.Errorf("the volume name %q is taken; choose another", volume.Name)
		}
	}
	for _, own := range base.Volumes {
		if !slices.ContainsFunc(merged.Volumes, func(v corev1.Volume) bool { return v.Name == own.Name }) {
			return fmt.Errorf("must leave the volume %q, which Holdfast mounts", own.Name)
		}
	}
	for _, was := range base.Containers {
		now := container(merged, was.Name)
		for _, own := range was.VolumeMounts {
			elsewhere := func(m corev1.VolumeMount) bool {
				return !strings.HasPrefix(path.Join("/", m.MountPath)+"/", own.MountPath+"/")
			}
			if there := slices.DeleteFunc(slices.Clone(now.VolumeMounts), elsewhere); len(there) != 1 || !equality.Semantic.DeepEqual(there[0], own) {
				return fmt.Errorf("container %q needs %s as it is; mount at another path", was.Name, own.MountPath)
			}
		}
	}
	return nil
}

func ours(template corev1.PodTemplateSpec) labels.Set {
	all := labels.Merge(template.Labels, template.Annotations)
	maps.DeleteFunc(all, func(key, _ string) bool { return !strings.HasPrefix(key, names.Prefix) })
	return all
}

func container(pod corev1.PodSpec, name string) corev1.Container {
	for _, container := range pod.Containers {
		if container.Name == name {
			return container
		}
	}
	return corev1.Container{}
}

// Helper is a pod that is no instance, but must be able to run where they do and pull their image.
func (b Blueprint) Helper(user int64) (corev1.PodSpec, error) {
	pod := Pod(user)
	if b.Spec.PodTemplate == nil {
		return pod, nil
	}
	var overlay corev1.PodTemplateSpec
	err := json.Unmarshal(b.Spec.PodTemplate.Raw, &overlay)
	pod.NodeSelector, pod.Tolerations = overlay.Spec.NodeSelector, overlay.Spec.Tolerations
	if affinity := overlay.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		pod.Affinity = &corev1.Affinity{NodeAffinity: affinity.NodeAffinity}
	}
	pod.PriorityClassName, pod.ImagePullSecrets = overlay.Spec.PriorityClassName, overlay.Spec.ImagePullSecrets
	return pod, err
}
