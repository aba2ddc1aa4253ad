package monitor

import (
	"cmp"
	"slices"

	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// news is a set of things that have changed, and that a monitor has yet to look at.
type news uint32

const (
	// ownObjects may have drifted.
	ownObjects news = 1 << iota
	// ownSecrets may no longer be as the monitor has kept them.
	ownSecrets
	// bucketKeys may have been rotated.
	bucketKeys
	// surroundings are what a refused spec may have lacked.
	surroundings
	// nodes have been cordoned.
	nodes
)

const byCluster = "cluster"

type metadata = *metav1.PartialObjectMetadata

func owner(object metav1.Object) names.Cluster {
	return names.Cluster{Namespace: object.GetNamespace(), Name: object.GetLabels()[names.LabelCluster]}
}

func (f *Fleet) watchNodesAndClasses() {
	everywhere := func(what news) {
		for _, m := range f.in("") {
			m.hear(what)
		}
	}
	f.nodes = k8s.Informer[*corev1.Node]{
		Shrink: func(node *corev1.Node) {
			node.ManagedFields, node.Annotations, node.Labels, node.Status = nil, nil, nil, corev1.NodeStatus{}
		},
		Changed: func(before, after *corev1.Node) {
			if before != nil && after != nil && before.Spec.Unschedulable != after.Spec.Unschedulable {
				everywhere(nodes)
			}
		},
	}.Run(f.ctx, f.kube, k8s.Source{Kind: &corev1.NodeList{}, Selector: &client.ListOptions{}})
	k8s.Informer[*storagev1.StorageClass]{Changed: func(_, _ *storagev1.StorageClass) { everywhere(surroundings) }}.
		Run(f.ctx, f.kube, k8s.Source{Kind: &storagev1.StorageClassList{}, Selector: &client.ListOptions{}})
}

// Watch follows the objects of a namespace, or of all if it is empty. Of a Secret it holds nothing but the name.
func (f *Fleet) Watch(namespace string) {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.pods[namespace] = k8s.Informer[*corev1.Pod]{
		Shrink: func(pod *corev1.Pod) {
			pod.ManagedFields, pod.OwnerReferences, pod.Spec = nil, nil, corev1.PodSpec{NodeName: pod.Spec.NodeName}
			pod.Status = corev1.PodStatus{Phase: pod.Status.Phase, PodIP: pod.Status.PodIP, Conditions: pod.Status.Conditions}
		},
		Indexers: cache.Indexers{byCluster: func(pod any) ([]string, error) {
			cluster := owner(pod.(*corev1.Pod))
			return []string{cluster.Key(cluster.Name).String()}, nil
		}},
	}.Run(f.ctx, f.kube, k8s.Source{
		Kind: &corev1.PodList{}, Selector: k8s.Labelled(namespace, labels.Set{names.LabelComponent: string(names.ComponentInstance)}),
	})

	ours, _ := labels.Parse(names.LabelCluster) // It is a valid key.
	for _, kind := range append(engine.ObjectKinds(), &appsv1.StatefulSetList{}, &corev1.SecretList{}) {
		selector := &client.ListOptions{Namespace: namespace, LabelSelector: ours}
		switch kind.(type) {
		case *corev1.SecretList, *corev1.ConfigMapList: // A spec may name the user's.
			selector.LabelSelector = nil
		case *mcs.ServiceExportList: // Their definition may be missing, so a monitor looks from time to time.
			continue
		}
		k8s.Informer[metadata]{Shrink: shrink, Changed: f.objectChanged}.Run(f.ctx, f.kube, k8s.Source{Kind: k8s.MetadataOf(kind), Selector: selector})
	}
}

// shrink keeps an object's cluster as its GenerateName, and a version as its UID: labels and annotations would take
// twice the memory of all the rest.
//
// The version changes only if the object may have drifted. Whoever edits a field that Holdfast applied takes it out of
// Holdfast's managed fields, which Patroni's heartbeat and a status do not.
func shrink(object metadata) {
	if object.CreationTimestamp.IsZero() { // An informer may shrink an object twice.
		return
	}
	seen := object.ResourceVersion
	for _, entry := range object.ManagedFields {
		if owner(object).Name != "" && entry.Manager == k8s.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil {
			seen = names.Hash(entry.FieldsV1.GetRawBytes())
		}
	}
	if object.DeletionTimestamp != nil {
		seen = "deleted"
	}
	object.ObjectMeta = metav1.ObjectMeta{
		Namespace: object.Namespace, Name: object.Name, ResourceVersion: object.ResourceVersion,
		GenerateName: owner(object).Name, UID: object.UID + types.UID(seen),
	}
}

func (f *Fleet) objectChanged(before, after metadata) {
	if before != nil && after != nil && before.UID == after.UID {
		return
	}
	object := cmp.Or(before, after)
	if object.GenerateName != "" {
		f.tell(names.Cluster{Namespace: object.Namespace, Name: object.GenerateName}, ownObjects|ownSecrets|bucketKeys)
		return
	}
	for _, m := range f.in(object.Namespace) {
		m.hear(surroundings)
		if m.resource.Load().Spec.TLS.SecretName == object.Name {
			m.hear(ownObjects)
		}
		uses := func(r v1alpha1.Repository) bool { return slices.Contains(r.Secrets(), object.Name) }
		if slices.ContainsFunc(m.resource.Load().Spec.Backups.Repositories, uses) {
			m.hear(bucketKeys)
		}
	}
}
