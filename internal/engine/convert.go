package engine

import (
	"context"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Converter is an Engine whose data has to be converted for a newer major version.
type Converter interface {
	// Convert is called by the agent, for a task that has a Conversion. It says what there is to know of the result.
	Convert(ctx context.Context, task backups.Task, tell func(progress string)) (string, error)
}

// Program is the part of a blueprint that goes with a major version. It is stored, so a field is never renamed.
type Program struct {
	Version      v1alpha1.Scalar            `json:"version"`
	Image        string                     `json:"image,omitempty"`
	DefaultImage string                     `json:"defaultImage"`
	ChosenImage  string                     `json:"chosenImage,omitempty"`
	Parameters   map[string]v1alpha1.Scalar `json:"parameters,omitempty"`
	Preload      []string                   `json:"preload,omitempty"`
}

// Program is the blueprint's.
func (b Blueprint) Program() Program {
	return Program{b.Spec.Version, b.Spec.Image, b.DefaultImage, b.ChosenImage, b.Spec.Parameters, b.Spec.Postgres.Preload}
}

// DefaultImageOf is the default image with another version as its tag.
func (b Blueprint) DefaultImageOf(version v1alpha1.Scalar) string {
	if repository, tagged := strings.CutSuffix(b.DefaultImage, ":"+string(b.Spec.Version)); tagged {
		return repository + ":" + string(version)
	}
	return b.DefaultImage
}

// With is the blueprint with another program.
func (b Blueprint) With(p Program) Blueprint {
	b.Spec = b.Spec.DeepCopy()
	b.Spec.Version, b.Spec.Image, b.DefaultImage, b.ChosenImage, b.Spec.Parameters, b.Spec.Postgres.Preload = p.Version, p.Image, p.DefaultImage, p.ChosenImage, p.Parameters, p.Preload
	return b
}

// ConversionTask is for an agent that works on a primary's data, or on a copy of it.
func (m *Manifests) ConversionTask(verb backups.Verb, from v1alpha1.Scalar) backups.Task {
	task := m.Task(verb, backups.Place{}, backups.Target{})
	task.Host, task.Conversion = m.PrimaryHost(), &backups.Conversion{From: from, To: m.Spec.Version, Initdb: m.Spec.Postgres.Initdb, Preload: m.Spec.Postgres.Preload}
	return task
}

// ConvertingPod runs in the new image, with the programs that the old one lends it. So neither image needs both versions.
func (m *Manifests) ConvertingPod(e Engine, workerImage string, verb backups.Verb, from *Manifests, volume corev1.VolumeSource) (corev1.PodSpec, error) {
	lending, err := from.Agent(e, workerImage, m.ConversionTask(backups.Lend, from.Spec.Version), false)
	if err != nil {
		return lending, err
	}
	pod, err := m.Agent(e, workerImage, m.ConversionTask(verb, from.Spec.Version), false)
	pod.InitContainers = append(pod.InitContainers, lending.Containers...)
	if resources := m.Spec.Resources; resources.Requests != nil || resources.Limits != nil { // Writes wait for its work.
		pod.Containers[0].Resources = resources
	}
	Mount(&pod, "lent", backups.LentFolder, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	Mount(&pod, "cue", path.Dir(backups.CueFile), corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{{
		Path: path.Base(backups.CueFile), FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + names.AnnotationThrough + "']"},
	}}}})
	Mount(&pod, names.DataVolume, backups.DataFolder, volume)
	return pod, err
}
