package simulation

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-db/holdfast/internal/names"
)

const (
	defaultClass = "standard"
	claimInUse   = "kubernetes.io/pvc-protection"
)

// collectGarbage deletes the pods whose owner is gone, and frees those of a StatefulSet that is deleted without them.
func (w *World) collectGarbage() {
	for set := range all[*appsv1.StatefulSet](w) {
		if controllerutil.ContainsFinalizer(set, metav1.FinalizerOrphanDependents) && w.soon() {
			if pod := find[*corev1.Pod](w, set.Namespace, names.Pod(set.Name)); pod != nil && metav1.IsControlledBy(pod, set) {
				edit(w, pod, func(pod *corev1.Pod) { pod.OwnerReferences = nil })
			}
			edit(w, set, func(set *appsv1.StatefulSet) { controllerutil.RemoveFinalizer(set, metav1.FinalizerOrphanDependents) })
		}
	}
	for pod := range all[*corev1.Pod](w) {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil || pod.DeletionTimestamp != nil {
			continue
		}
		set, job := find[*appsv1.StatefulSet](w, pod.Namespace, owner.Name), find[*batchv1.Job](w, pod.Namespace, owner.Name)
		if (set == nil || set.UID != owner.UID) && (job == nil || job.UID != owner.UID) && w.soon() {
			w.remove(pod, client.DeleteOptions{})
		}
	}
}

// runStatefulSets acts on each as it last saw it, as a controller with a cache does.
func (w *World) runStatefulSets() {
	for set := range all[*appsv1.StatefulSet](w) {
		if set.DeletionTimestamp != nil {
			continue
		}
		if set.Status.ObservedGeneration < set.Generation && w.soon() {
			w.seen[set.UID] = set
			edit(w, set, func(set *appsv1.StatefulSet) { set.Status.ObservedGeneration = set.Generation })
		}
		if seen := w.seen[set.UID]; seen != nil {
			w.runStatefulSet(seen)
		}
	}
}

func (w *World) runStatefulSet(set *appsv1.StatefulSet) {
	owner := []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}
	switch pod := find[*corev1.Pod](w, set.Namespace, names.Pod(set.Name)); {
	case pod == nil:
		if *set.Spec.Replicas > 0 && w.soon() {
			w.insert(w.withClaims(set, podFrom(set.Spec.Template, set.Namespace, names.Pod(set.Name), owner)))
		}
	case pod.DeletionTimestamp != nil:
	case len(pod.OwnerReferences) == 0:
		if labels.SelectorFromValidatedSet(set.Spec.Selector.MatchLabels).Matches(labels.Set(pod.Labels)) && w.soon() {
			edit(w, pod, func(pod *corev1.Pod) { pod.OwnerReferences = owner })
		}
	case *set.Spec.Replicas == 0 && w.soon():
		w.remove(pod, client.DeleteOptions{})
	}
}

func podFrom(template corev1.PodTemplateSpec, namespace, name string, owner []metav1.OwnerReference) *corev1.Pod {
	pod := (&corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: corev1.PodStatus{Phase: corev1.PodPending}}).DeepCopy()
	pod.Namespace, pod.Name, pod.OwnerReferences = namespace, name, owner
	return pod
}

// withClaims gives a pod its volumes, and makes those that are missing.
func (w *World) withClaims(set *appsv1.StatefulSet, pod *corev1.Pod) *corev1.Pod {
	pod.Spec.Subdomain = set.Spec.ServiceName
	for _, template := range set.Spec.VolumeClaimTemplates {
		claim := template.DeepCopy()
		claim.Namespace, claim.Name, claim.Labels = set.Namespace, names.Claim(template.Name, set.Name), labels.Merge(claim.Labels, set.Spec.Selector.MatchLabels)
		if find[*corev1.PersistentVolumeClaim](w, claim.Namespace, claim.Name) == nil {
			w.insert(claim)
		}
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: template.Name, VolumeSource: source})
	}
	return pod
}

// runJobs gives each one pod, and no second.
func (w *World) runJobs() {
	for job := range all[*batchv1.Job](w) {
		switch pod := find[*corev1.Pod](w, job.Namespace, job.Name); {
		case pod != nil || job.Status.Failed > 0 || !w.soon():
		case job.Status.StartTime != nil:
			edit(w, job, func(job *batchv1.Job) { job.Status.Failed = 1 })
		default:
			pod = podFrom(job.Spec.Template, job.Namespace, job.Name, []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))})
			pod.Labels[batchv1.ControllerUidLabel] = string(job.UID)
			w.insert(pod)
			edit(w, job, func(job *batchv1.Job) { job.Status.StartTime = new(metav1.Now()) })
		}
	}
}

// runVolumes binds and grows claims, and lets one go once no pod names it.
func (w *World) runVolumes() {
	for claim := range all[*corev1.PersistentVolumeClaim](w) {
		switch {
		case claim.DeletionTimestamp != nil:
			named := func(pod client.Object) bool { return slices.Contains(w.claims(pod.(*corev1.Pod)), claim) }
			if !slices.ContainsFunc(w.objects[podKind], named) && w.soon() {
				edit(w, claim, func(claim *corev1.PersistentVolumeClaim) { claim.Finalizers = nil })
				delete(w.disks, claim.UID)
			}
		case !claim.Status.Capacity.Storage().Equal(*claim.Spec.Resources.Requests.Storage()) && w.soon():
			edit(w, claim, func(claim *corev1.PersistentVolumeClaim) {
				claim.Spec.VolumeName, claim.Spec.StorageClassName = "volume-of-"+claim.Name, cmp.Or(claim.Spec.StorageClassName, new(defaultClass))
				claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: claim.Spec.Resources.Requests}
			})
		}
	}
}
