package simulation

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

var podKind = reflect.TypeFor[*corev1.Pod]()

// process is what runs in a pod.
type process struct {
	// tls is the Secret as it was last loaded.
	tls *corev1.Secret
	// follows is the primary from which a standby streams.
	follows types.UID
	// ticks is how long a Job has worked, and log what it said at its end.
	ticks int
	log   []byte
	// copies is the instance that the Job of a major upgrade follows.
	copies *corev1.Pod
}

func clusterOf(object client.Object) names.Cluster {
	return names.Cluster{Namespace: object.GetNamespace(), Name: object.GetLabels()[names.LabelCluster]}
}

func runs(pod *corev1.Pod) bool {
	return pod != nil && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
}

func (w *World) runKubelets() {
	for pod := range all[*corev1.Pod](w) {
		switch {
		case pod.DeletionTimestamp != nil:
			if w.soon() {
				w.remove(pod, client.DeleteOptions{GracePeriodSeconds: new(int64(0))})
				delete(w.processes, pod.UID)
			}
		case pod.Status.Phase == corev1.PodPending:
			if w.mountable(pod) && w.soon() {
				w.start(pod)
			}
		case runs(pod) && names.Member(pod) == "":
			w.work(pod)
		case runs(pod) && w.processes[pod.UID].tls != w.tlsOf(pod) && w.soon():
			w.loadCertificates(pod)
		}
	}
}

func (w *World) mountable(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(k8s.References(&pod.Spec), func(reference k8s.Reference) bool {
		object := w.stored(reflect.TypeOf(reference.Object), client.ObjectKey{Namespace: pod.Namespace, Name: reference.Name})
		claim, isClaim := object.(*corev1.PersistentVolumeClaim)
		return object == nil || isClaim && (claim.Status.Phase != corev1.ClaimBound || claim.DeletionTimestamp != nil)
	})
}

// start leaves it to an instance's server to say that it is ready.
func (w *World) start(pod *corev1.Pod) {
	edit(w, pod, func(pod *corev1.Pod) {
		pod.Spec.NodeName, pod.Status.Phase, pod.Status.PodIP = "node", corev1.PodRunning, string(pod.UID)
		if !names.ComponentInstance.Is(pod) {
			pod.Status.Conditions = ready()
		}
	})
	w.count(clusterOf(pod), "pods started as "+pod.Labels[names.LabelComponent])
	if names.Member(pod) != "" {
		w.loadCertificates(pod)
	}
}

func ready() []corev1.PodCondition {
	return []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
}

func (w *World) tlsOf(pod *corev1.Pod) *corev1.Secret {
	return find[*corev1.Secret](w, pod.Namespace, clusterOf(pod).TLSSecret())
}

func (w *World) loadCertificates(pod *corev1.Pod) {
	process := w.processes[pod.UID]
	process.tls = w.tlsOf(pod)
	w.processes[pod.UID] = process
	w.checkTrust(pod)
}

// claims lists those that a pod names, and that exist.
func (w *World) claims(pod *corev1.Pod) (found []*corev1.PersistentVolumeClaim) {
	for _, volume := range pod.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			if claim := find[*corev1.PersistentVolumeClaim](w, pod.Namespace, source.ClaimName); claim != nil {
				found = append(found, claim)
			}
		}
	}
	return found
}

// volume is the claim that a pod has of a component. It is empty if there is none.
func (w *World) volume(pod *corev1.Pod, component names.Component) types.UID {
	for _, claim := range w.claims(pod) {
		if component.Is(claim) {
			return claim.UID
		}
	}
	return ""
}
