package worker

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/access"
	"github.com/holdfast-db/holdfast/internal/monitor"
	"github.com/holdfast-db/holdfast/k8s"
)

// inform starts the informers of each namespace, and returns whether each has listed its clusters.
func inform(ctx context.Context, kube *k8s.Client, namespaces []string, watcher *watcher, rollouts *rolloutWatcher, monitors *monitor.Fleet) (synced []func() bool) {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		all := client.InNamespace(namespace)
		monitors.Watch(namespace)
		k8s.Informer[*v1alpha1.Backup]{Resync: resync, Changed: func(before, after *v1alpha1.Backup) {
			notice(watcher, before, after)
		}}.Run(ctx, kube, k8s.Source{Kind: &v1alpha1.BackupList{}, Selector: all})
		clusters := k8s.Informer[*v1alpha1.DatabaseCluster]{Resync: resync, Shrink: func(c *v1alpha1.DatabaseCluster) { c.ManagedFields = nil }, Changed: func(before, after *v1alpha1.DatabaseCluster) {
			rollouts.noticeCluster(before, after)
			monitors.Changed(before, after)
			notice(watcher, before, after)
		}}.Run(ctx, kube, k8s.Source{Kind: &v1alpha1.DatabaseClusterList{}, Selector: all})
		access.Keeper{Kube: kube}.Watch(ctx, namespace, clusters, accessWorkflows{watcher.temporal})
		synced = append(synced, clusters.HasSynced)
	}
	return synced
}
