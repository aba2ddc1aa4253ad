package monitor

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// keptSecrets reads each of a cluster's own Secrets once, and again only after one of its objects has changed.
// So an exam that finds nothing wrong asks the API server nothing. It is for one goroutine.
type keptSecrets struct {
	client.WithWatch
	cluster names.Cluster
	// changed reports each change once.
	changed func() bool
	kept    map[client.ObjectKey]*corev1.Secret
}

func keepingSecrets(kube *k8s.Client, cluster names.Cluster, changed func() bool) *k8s.Client {
	return kube.Through(keptSecrets{kube.WithWatch, cluster, changed, map[client.ObjectKey]*corev1.Secret{}})
}

func (k keptSecrets) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	secret, isSecret := into.(*corev1.Secret)
	if !isSecret {
		return k.WithWatch.Get(ctx, key, into, options...)
	}
	if k.changed() {
		clear(k.kept)
	}
	if kept := k.kept[key]; kept != nil {
		kept.DeepCopyInto(secret)
		return nil
	}
	err := k.WithWatch.Get(ctx, key, secret, options...)
	if secret.ManagedFields = nil; err == nil && k.cluster.Owns(secret) {
		k.kept[key] = secret.DeepCopy()
	}
	return err
}
