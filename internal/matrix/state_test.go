package matrix_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/simulation"
	"github.com/holdfast-db/holdfast/k8s"
)

// state has every object, and what the databases hold, without what may differ between two good runs: the names of new
// epochs, new keys, times, and which instance is the primary.
type state map[string]string

// state says of a volume, and of each key of a Secret, whether it is the one from before the operation.
func (t *trial) state(c clean) state {
	before := c.start
	earlier := map[string]client.Object{}
	for _, object := range before.world.Objects() {
		if _, volume := object.(*corev1.PersistentVolumeClaim); !volume || !c.movesVolumes {
			earlier[k8s.Describe(object)] = object
		}
	}
	found, objects := state{}, t.world.Objects()
	neutral := neutralNames(before.world.Objects(), objects)
	for _, object := range objects {
		if _, history := object.(*v1alpha1.Backup); !history && object.GetNamespace() != "" {
			text, err := json.Marshal(t.essence(object, earlier[k8s.Describe(object)]))
			require.NoError(t, err)
			found[neutral.Replace(k8s.Describe(object))] = neutral.Replace(string(text))
		}
	}
	return found
}

// neutralNames numbers the new epochs, and drops the hashes that depend on their names.
func neutralNames(before, now []client.Object) *strings.Replacer {
	var pairs, fresh []string
	for _, object := range now {
		epoch := object.GetLabels()[names.LabelEpoch]
		if names.IsEpoch(epoch) && !slices.Contains(fresh, epoch) && !slices.ContainsFunc(before, func(o client.Object) bool { return o.GetLabels()[names.LabelEpoch] == epoch }) {
			fresh = append(fresh, epoch)
		}
		for _, key := range []string{names.AnnotationTemplate, names.AnnotationRendered, names.AnnotationConfig} {
			if hash := object.GetAnnotations()[key]; hash != "" {
				pairs = append(pairs, hash, "HASH")
			}
		}
	}
	for i, epoch := range slices.Sorted(slices.Values(fresh)) {
		pairs = append(pairs, epoch, fmt.Sprint("NEW", i+1), `"`+names.Line(epoch)+`"`, `"LINE"`, "-"+names.Line(epoch)+`"`, `-LINE"`)
	}
	return strings.NewReplacer(pairs...)
}

// essence is what counts of an object. Earlier is nil if there was none of its name.
func (t *trial) essence(object, earlier client.Object) any {
	object = object.DeepCopyObject().(client.Object)
	meta := object.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)
	same, owned := earlier != nil && earlier.GetUID() == meta.UID, len(meta.OwnerReferences) > 0
	*meta = metav1.ObjectMeta{Name: meta.Name, Labels: meta.Labels, Annotations: meta.Annotations, Finalizers: meta.Finalizers, DeletionTimestamp: meta.DeletionTimestamp}
	switch o := object.(type) {
	case *v1alpha1.DatabaseCluster:
		return t.service(o)
	case *corev1.Secret:
		kept := map[string]bool{}
		for key, value := range o.Data {
			kept[key] = earlier != nil && bytes.Equal(earlier.(*corev1.Secret).Data[key], value)
		}
		return kept
	case *corev1.PersistentVolumeClaim:
		if o.Annotations[names.AnnotationShelved] != "" {
			o.Annotations[names.AnnotationShelved] = "TIME"
		}
		delete(o.Annotations, names.AnnotationLastPrimary)
		return []any{o, same}
	case *corev1.Pod:
		delete(o.Labels, names.LabelRole)
		delete(o.Annotations, names.AnnotationTouched)
		return []any{o.ObjectMeta, o.Spec, owned, o.Status.Conditions}
	case *appsv1.StatefulSet:
		return []any{o.ObjectMeta, o.Spec}
	case *corev1.ConfigMap:
		return t.content(o)
	}
	return object
}

func (t *trial) content(stored *corev1.ConfigMap) any {
	switch stored.Name {
	case orders.Record():
		record, err := inventory.ReadRecord(t.Context(), t.kube, orders)
		require.NoError(t, err)
		if record.Applied == nil {
			return "nothing applied"
		}
		return map[string]any{"applied": record.Applied.Blueprint, "unfinished": record.Target != nil || record.Lowering, "unprepared": record.Unprepared}
	case orders.Catalog():
		catalog, err := inventory.ReadCatalog(t.Context(), t.kube, orders)
		require.NoError(t, err)
		return []any{catalog.Spec.Backups, catalog.Serving.Epoch}
	}
	return stored
}

// service is what a cluster's status says, and what its clients get.
func (t *trial) service(cluster *v1alpha1.DatabaseCluster) any {
	e, err := engines.For(cluster.Spec.WithDefaults())
	require.NoError(t, err)
	scope := simulation.Scope{Cluster: orders, Epoch: cluster.Status.Epoch}
	version, backedUp, marked := "", false, 0
	for _, claim := range t.claims() {
		disk := t.world.Disk(claim)
		backedUp = backedUp || slices.ContainsFunc(disk.Backups, func(backup simulation.Backup) bool { return backup.Epoch == scope.Epoch })
		if simulation.ScopeOf(claim) == scope {
			version = max(version, disk.Version)
		}
		if claim.Annotations[names.AnnotationLastPrimary] != "" {
			marked++
		}
	}
	return map[string]any{
		"epoch": scope.Epoch, "shelved": len(cluster.Status.Shelved), "marked": marked, "ready": cluster.Condition(v1alpha1.ConditionReady).Status,
		"turn": cluster.Status.Operation, "queue": cluster.Status.Backups, "finalizers": cluster.Finalizers,
		"login works": e.Open(t.kube, orders, scope.Epoch).Login(t.Context()) == nil, "backed up": backedUp,
		"members": t.world.Lines()[scope].Members, "data version": version,
	}
}

func (t *trial) claims() (claims []*corev1.PersistentVolumeClaim) {
	for _, object := range t.world.Objects() {
		if claim, ok := object.(*corev1.PersistentVolumeClaim); ok {
			claims = append(claims, claim)
		}
	}
	return claims
}

// differences shows each from a little before its first character.
func (s state) differences(want state) (all []string) {
	for name := range want {
		if _, has := s[name]; !has {
			all = append(all, name+" is missing")
		}
	}
	for name, got := range s {
		wanted, has := want[name]
		same := 0
		for same < min(len(got), len(wanted)) && got[same] == wanted[same] {
			same++
		}
		if from := max(same-60, 0); !has {
			all = append(all, name+" is left over")
		} else if got != wanted {
			all = append(all, fmt.Sprintf("%s has %.160s in place of %.160s", name, got[from:], wanted[from:]))
		}
	}
	slices.Sort(all)
	return all
}
