package engine

import (
	"cmp"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Image is the image of every container that Holdfast adds.
func (b Blueprint) Image() string { return cmp.Or(b.Spec.Image, b.ChosenImage, b.DefaultImage) }

// Container meets the restricted Pod Security Standard.
func (b Blueprint) Container(name string, args ...string) corev1.Container {
	return corev1.Container{
		Name: name, Image: b.Image(), Args: args,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

// Pod meets the restricted Pod Security Standard, and has no rights in Kubernetes.
func Pod(user int64) corev1.PodSpec {
	return corev1.PodSpec{
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false), // A Service named pgbackrest or patroni would set their options.
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: &user, RunAsGroup: &user, FSGroup: &user,
			FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
			SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

// Spread keeps a component's pods apart, over nodes and zones, where there is room.
func (b Blueprint) Spread(pod *corev1.PodSpec, component names.Component) {
	peers := &metav1.LabelSelector{MatchLabels: b.Cluster.Component(component)}
	pod.Affinity = cmp.Or(pod.Affinity, &corev1.Affinity{})
	pod.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
		{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: peers}},
		{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: corev1.LabelTopologyZone, LabelSelector: peers}},
	}}
}

// Instance wraps an instance's pod in its StatefulSet: spread over nodes and zones, and with the spec's overlay.
func (b Blueprint) Instance(name, format string, template corev1.PodTemplateSpec, objects Objects) (Member, error) {
	b.Spread(&template.Spec, names.ComponentInstance)
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "kubectl.kubernetes.io/default-container", names.DatabaseContainer)
	template, err := b.overlay(template)
	if err != nil {
		return Member{}, err
	}
	for _, containers := range [][]corev1.Container{template.Spec.InitContainers, template.Spec.Containers} {
		for _, container := range containers {
			for i, mount := range container.VolumeMounts {
				if mount.Name == names.DataVolume { // That is its name to the engine and the overlay, in every epoch.
					container.VolumeMounts[i].Name = b.DataVolume()
				}
			}
		}
	}
	claim := b.Claim(b.DataVolume(), b.Storage())
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, names.AnnotationFormat, format)
	return b.Member(name, names.ComponentInstance, template, objects, claim)
}

// Claim is a claim template. Its claims also get the StatefulSet's selector as labels.
func (b Blueprint) Claim(name string, volume v1alpha1.Volume) corev1.PersistentVolumeClaim {
	claim := corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Set{names.LabelEpoch: b.Epoch}},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: volume.Size}},
		},
	}
	if volume.Class != "" {
		claim.Spec.StorageClassName = &volume.Class
	}
	return claim
}

// Scratch is a volume like an instance's, which goes with the pod of some work.
func (b Blueprint) Scratch(work string) corev1.VolumeSource {
	scratch := &corev1.PersistentVolumeClaimTemplate{Spec: b.Claim("", b.Storage()).Spec}
	scratch.Labels = labels.Merge(b.Cluster.Work(work), b.Cluster.Component(names.ComponentRestore))
	return corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: scratch}}
}

// Member wraps a pod in a StatefulSet of its own, which never restarts it unasked.
// The pod and the StatefulSet each carry a hash of what they were made from, which is how a plan sees a change.
func (b Blueprint) Member(name string, component names.Component, template corev1.PodTemplateSpec, objects Objects,
	claims ...corev1.PersistentVolumeClaim,
) (Member, error) {
	selector := labels.Merge(b.Cluster.Component(component), labels.Set{names.LabelMember: name})
	template.Labels = labels.Merge(template.Labels, labels.Merge(selector, labels.Set{names.LabelEpoch: b.Epoch}))
	if err := stamp(&template.ObjectMeta, names.AnnotationTemplate, template); err != nil {
		return Member{}, err
	}
	member := Member{Objects: objects, Set: &appsv1.StatefulSet{
		ObjectMeta: b.Cluster.Meta(name, selector),
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(1)), ServiceName: b.Cluster.Pods(), Selector: &metav1.LabelSelector{MatchLabels: selector},
			PodManagementPolicy: appsv1.ParallelPodManagement,
			UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			Template:            template, VolumeClaimTemplates: claims,
		},
	}}
	return member, stamp(&member.Set.ObjectMeta, names.AnnotationRendered, member)
}

func stamp[T corev1.PodTemplateSpec | Member](meta *metav1.ObjectMeta, annotation string, content T) error {
	encoded, err := json.Marshal(content)
	metav1.SetMetaDataAnnotation(meta, annotation, names.Hash(encoded))
	return err
}

// Job is one try of some work. It does not retry, as each try may need another primary.
func (b Blueprint) Job(component names.Component, work, id string, try int, pod corev1.PodSpec) *batchv1.Job {
	meta := b.Cluster.Meta(b.Cluster.Job(id, try), b.Cluster.Component(component), b.Cluster.Work(work))
	pod.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{
		BackoffLimit: new(int32(0)),
		Template:     corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels}, Spec: pod},
	}}
}
