package health

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// Lagging lists the members' pods that have not loaded the certificates, with the error of one. A pod that is not ready
// is left out: it loads them as it starts, or else a repair finds it.
func Lagging(ctx context.Context, store secrets.Store, db engine.Observer, live *inventory.Inventory) (lagging []corev1.Pod, err error) {
	want, err := store.Certificates(ctx)
	if err != nil {
		return nil, err
	}
	for _, pod := range live.Pods {
		if names.Member(&pod) == "" || !k8s.PodReady(&pod) {
			continue
		}
		if trouble := db.Serves(ctx, &pod, want); trouble != nil {
			lagging, err = append(lagging, pod), errors.Join(err, trouble)
		}
	}
	return lagging, err
}

// staleCertificates finds what a renewal that was cut short has left.
func staleCertificates(ctx context.Context, store secrets.Store, e engine.Engine, live *inventory.Inventory) string {
	db := e.Open(store.Kube, store.Cluster, live.Current().Epoch)
	defer db.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Second) // The next pulse is waiting.
	defer cancel()
	if _, err := Lagging(ctx, store, db, live); errors.Is(err, engine.ErrStale) {
		return "a process has not loaded its certificates"
	}
	return ""
}
