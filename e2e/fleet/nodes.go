package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
	"github.com/holdfast-db/holdfast/k8s"
)

// crowded is the start of the names of the clusters for whose pods no node has room.
const crowded = "waiting"

const byAddress = "address"

// nodes does to the instances' pods what the scheduler, the storage, the kubelets and Patroni would, and takes no time
// over it. A cluster's first instance is its primary.
type nodes struct {
	kube                      *k8s.Client
	pods, secrets, configMaps cache.Indexer
	addresses                 atomic.Uint32
}

func runNodes(ctx context.Context, kube *k8s.Client) *nodes {
	n, queue := &nodes{kube: kube}, k8s.NewQueue[client.ObjectKey]()
	having := func(kind client.ObjectList, label string) k8s.Source {
		return k8s.Source{Kind: kind, Selector: client.HasLabels{label}}
	}
	n.pods = k8s.Informer[*corev1.Pod]{
		Shrink:   func(pod *corev1.Pod) { pod.ManagedFields = nil },
		Indexers: cache.Indexers{byAddress: func(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Status.PodIP}, nil }},
		Changed:  func(before, after *corev1.Pod) { queue.Add(client.ObjectKeyFromObject(cmp.Or(after, before))) },
	}.Run(ctx, kube, having(&corev1.PodList{}, names.LabelScope)).GetIndexer()
	n.secrets = k8s.Informer[*corev1.Secret]{}.Run(ctx, kube, having(&corev1.SecretList{}, names.LabelCluster)).GetIndexer()
	n.configMaps = k8s.Informer[*corev1.ConfigMap]{}.Run(ctx, kube, having(&corev1.ConfigMapList{}, names.LabelMember)).GetIndexer()
	go queue.Serve(ctx, "Cannot simulate a pod", func(key client.ObjectKey) error {
		if err := n.tend(ctx, cached[corev1.Pod](n.pods, key)); !apierrors.IsConflict(err) { // A newer state is on its way.
			return client.IgnoreNotFound(err)
		}
		return nil
	})
	return n
}

// await waits until every instance of the clusters is ready.
func (n *nodes) await(ctx context.Context, clusters []names.Cluster) error {
	unready := func(id names.Cluster) bool {
		return slices.ContainsFunc(instancesOf(id), func(member string) bool { return !k8s.PodReady(cached[corev1.Pod](n.pods, id.Key(names.Pod(member)))) })
	}
	return wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(context.Context) (bool, error) { return !slices.ContainsFunc(clusters, unready), nil })
}

// cached is empty if there is no such object.
func cached[T any](store cache.Store, key client.ObjectKey) *T {
	if found, exists, _ := store.GetByKey(key.String()); exists { // A store has no errors.
		return found.(*T)
	}
	return new(T)
}

func clusterOf(pod *corev1.Pod) names.Cluster {
	return names.Cluster{Namespace: pod.Namespace, Name: pod.Labels[names.LabelCluster]}
}

func isPrimary(pod *corev1.Pod) bool { return names.Member(pod) == clusterOf(pod).Instance(1) }

func standbysOf(cluster names.Cluster) []string { return instancesOf(cluster)[1:] }

func instancesOf(cluster names.Cluster) (members []string) {
	for number := 1; number <= *instances; number++ {
		members = append(members, cluster.Instance(number))
	}
	return members
}

// tend takes a pod one step further.
func (n *nodes) tend(ctx context.Context, pod *corev1.Pod) error {
	switch {
	case pod.Name == "":
		return nil
	case pod.DeletionTimestamp != nil:
		return n.kube.Remove(ctx, pod.DeepCopy(), client.GracePeriodSeconds(0))
	case len(pod.Status.Conditions) == 0 && strings.HasPrefix(pod.Name, crowded):
		refused := pod.DeepCopy()
		refused.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "no node has room"}}
		return n.kube.Status().Patch(ctx, refused, client.MergeFrom(pod))
	case len(pod.Status.Conditions) == 0:
		return n.schedule(ctx, pod)
	case pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending:
		return n.start(ctx, pod)
	}
	return nil
}

func merge(patch any) client.Patch {
	encoded, _ := json.Marshal(patch) // It is made of maps and strings.
	return client.RawPatch(types.MergePatchType, encoded)
}

type fields = map[string]any

func (n *nodes) schedule(ctx context.Context, pod *corev1.Pod) error {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: volume.PersistentVolumeClaim.ClaimName}}
		if err := n.kube.Patch(ctx, claim, merge(fields{"spec": fields{"volumeName": claim.Name}})); err != nil {
			return err
		}
		if err := n.kube.Status().Patch(ctx, claim, merge(fields{"status": fields{"phase": corev1.ClaimBound, "capacity": claim.Spec.Resources.Requests}})); err != nil {
			return err
		}
	}
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: "simulated"}}
	return n.kube.SubResource("binding").Create(ctx, pod.DeepCopy(), binding)
}

func (n *nodes) start(ctx context.Context, pod *corev1.Pod) error {
	running, role, address := pod.DeepCopy(), names.RoleReplica, n.addresses.Add(1)
	if isPrimary(pod) {
		role = names.RolePrimary
		if err := n.elect(ctx, pod); err != nil {
			return err
		}
	}
	running.Labels[names.LabelRole], running.Annotations["status"] = role, fmt.Sprintf(`{"state": %q}`, patroni.StateRunning)
	running.Status.Phase, running.Status.PodIP = corev1.PodRunning, fmt.Sprintf("10.244.%d.%d", address>>8, address&0xff)
	running.Status.Conditions = append(running.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
	return n.kube.Status().Patch(ctx, running, client.MergeFrom(pod))
}

func (n *nodes) elect(ctx context.Context, primary *corev1.Pod) error {
	var voters []string
	for _, standby := range standbysOf(clusterOf(primary)) {
		voters = append(voters, names.Pod(standby))
	}
	note := func(suffix string, annotations fields) error {
		state := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: primary.Namespace, Name: primary.Labels[names.LabelScope] + suffix}}
		return n.kube.Patch(ctx, state, merge(fields{"metadata": fields{"annotations": annotations}}))
	}
	return errors.Join(note("-leader", fields{"leader": primary.Name}), note("-sync", fields{"leader": primary.Name, "sync_standby": strings.Join(voters, ",")}))
}
