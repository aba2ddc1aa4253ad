package worker

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// followKeys keeps each cluster's copy of its buckets' keys current, so that archiving outlives a rotation.
// It hears only that a Secret has changed, and holds nothing of it but its name.
func followKeys(ctx context.Context, kube *k8s.Client, clusters cache.SharedIndexInformer) error {
	kind := &metav1.PartialObjectMetadataList{}
	kind.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	informer := cache.NewSharedInformer(kube.ListWatch(k8s.Source{Kind: kind, Selector: &client.ListOptions{}}), &metav1.PartialObjectMetadata{}, 0)
	err := informer.SetTransform(func(object any) (any, error) {
		secret := object.(*metav1.PartialObjectMetadata)
		secret.ObjectMeta = metav1.ObjectMeta{Namespace: secret.Namespace, Name: secret.Name, ResourceVersion: secret.ResourceVersion}
		return secret, nil
	})
	if err != nil {
		return err
	}
	stale := newQueue[names.Cluster]()
	notice := func(object any) {
		secret := object.(*metav1.PartialObjectMetadata)
		neighbours, _ := clusters.GetIndexer().ByIndex(cache.NamespaceIndex, secret.Namespace) // The index exists.
		for _, neighbour := range neighbours {
			cluster := neighbour.(*v1alpha1.DatabaseCluster)
			uses := func(r v1alpha1.Repository) bool { return r.S3 != nil && r.S3.SecretName == secret.Name }
			if cluster.DeletionTimestamp == nil && slices.ContainsFunc(cluster.Spec.Backups.Repositories, uses) {
				stale.Add(names.Of(cluster))
			}
		}
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: notice, UpdateFunc: func(_, after any) { notice(after) }}); err != nil {
		return err
	}
	if cache.WaitForCacheSync(ctx.Done(), clusters.HasSynced) { // The first list then covers what changed while no worker ran.
		go informer.RunWithContext(ctx)
	}
	stale.serve(ctx, "Cannot copy a cluster's bucket keys yet", func(cluster names.Cluster) error { return copyKeys(ctx, kube, cluster) })
	return nil
}

func copyKeys(ctx context.Context, kube *k8s.Client, cluster names.Cluster) error {
	live, err := inventory.Read(ctx, kube, cluster)
	if err != nil || live.Current() == nil {
		return err
	}
	blueprint := live.Current().Blueprint
	e, err := engines.For(blueprint.Spec)
	if err != nil {
		return err
	}
	return secrets.RefreshKeys(ctx, kube, e, blueprint, live.Pods)
}
