package simulation

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// Harms lists what has happened that must never, whatever became of it.
func (w *World) Harms() []string {
	w.lock.Lock()
	defer w.lock.Unlock()
	return slices.Clone(w.harms)
}

func (w *World) harm(format string, args ...any) {
	w.harms = append(w.harms, fmt.Sprintf(format, args...))
}

// checkUnneeded looks at an object that is about to be deleted.
func (w *World) checkUnneeded(object client.Object) {
	for pod := range all[*corev1.Pod](w) {
		if pod.Status.Phase == corev1.PodRunning && pod.Namespace == object.GetNamespace() && w.needs(pod, object) {
			w.harm("%s was deleted while pod %s needed it", k8s.Describe(object), pod.Name)
		}
	}
	if _, secret := object.(*corev1.Secret); !secret || object.GetName() != clusterOf(object).AppSecret() {
		return
	}
	for claim := range all[*corev1.PersistentVolumeClaim](w) {
		if clusterOf(claim) == clusterOf(object) && w.disks[claim.UID].Password != "" {
			w.harm("%s was deleted before volume %s, which it opens", k8s.Describe(object), claim.Name)
		}
	}
}

func (w *World) needs(pod *corev1.Pod, object client.Object) bool {
	other, isPod := object.(*corev1.Pod)
	switch {
	case !isPod:
		return slices.ContainsFunc(k8s.References(&pod.Spec), func(reference k8s.Reference) bool {
			return reference.Name == object.GetName() && reflect.TypeOf(reference.Object) == reflect.TypeOf(object)
		})
	case !runs(pod) || pod.UID == other.UID || clusterOf(pod) != clusterOf(other):
		return false
	case names.ComponentInstance.Is(pod): // A standby would take over, with a pause that nobody has planned.
		line := w.lines[ScopeOf(pod)]
		return line.primary == other.UID && line.connected && !w.purging(clusterOf(pod))
	}
	return taskOf(pod).Verb == backups.Take && (w.source(pod) == other || names.ComponentRepository.Is(other))
}

func (w *World) purging(cluster names.Cluster) bool {
	resource := find[*v1alpha1.DatabaseCluster](w, cluster.Namespace, cluster.Name)
	return resource != nil && resource.DeletionTimestamp != nil && resource.DeleteOptions().Policy == v1alpha1.Purge
}

// checkTrust looks at a pod that has just loaded its certificates.
func (w *World) checkTrust(pod *corev1.Pod) {
	trusts := func(a, b *corev1.Pod) bool {
		ours, theirs := w.processes[a.UID].tls, w.processes[b.UID].tls
		return ours == nil || theirs == nil || bytes.Contains(ours.Data[engine.KeyAuthority], theirs.Data["signer.crt"])
	}
	for peer := range all[*corev1.Pod](w) {
		if runs(peer) && clusterOf(peer) == clusterOf(pod) && (!trusts(pod, peer) || !trusts(peer, pod)) {
			w.harm("pods %s and %s do not trust each other's certificates", pod.Name, peer.Name)
		}
	}
}
