package postgres

import (
	"cmp"
	"context"
	"encoding/hex"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/pgbouncer"
	"github.com/holdfast-db/holdfast/internal/supervisor"
	"github.com/holdfast-db/holdfast/k8s"
)

// tellPoolers ignores one that does not answer: its clients are cut off, as they would be without a pooler.
func (d *database) tellPoolers(ctx context.Context, verb string) {
	var (
		pods    corev1.PodList
		telling sync.WaitGroup
	)
	_ = d.Kube.List(ctx, &pods, k8s.Labelled(d.Cluster.Namespace, d.Cluster.Component(names.ComponentPooler)))
	for _, pod := range pods.Items {
		if api, err := d.api(ctx, &pod); err == nil && k8s.PodReady(&pod) {
			telling.Go(func() { _, _ = supervisor.API(api).Call(ctx, verb) })
		}
	}
	telling.Wait()
}

func (d *database) Hold(ctx context.Context) {
	d.holding = true
	d.tellPoolers(ctx, pgbouncer.Hold)
}

func (d *database) Release(ctx context.Context) {
	d.holding = false
	d.tellPoolers(ctx, pgbouncer.Release)
}

func (d *database) Evict(ctx context.Context, users []string) {
	for _, user := range users {
		d.tellPoolers(ctx, pgbouncer.Evict+hex.EncodeToString([]byte(user)))
	}
}

// pooling waits until a pooler has loaded its ConfigMap.
func (d *database) pooling(ctx context.Context, pod *corev1.Pod) error {
	var config corev1.ConfigMap
	api, err := d.api(ctx, pod)
	if err = cmp.Or(err, d.Kube.Get(ctx, d.Cluster.Key(names.Member(pod)), &config)); err != nil {
		return err
	}
	if !k8s.PodReady(pod) {
		return k8s.Waiting("pod %s is not ready yet", pod.Name)
	}
	switch loaded, err := supervisor.API(api).Call(ctx, pgbouncer.Loaded); {
	case err != nil || loaded == config.Annotations[names.AnnotationConfig]:
		return err
	case d.due():
		err = d.Kube.Touch(ctx, pod, names.AnnotationTouched)
		fallthrough
	default:
		return cmp.Or(err, error(k8s.Waiting("PgBouncer in pod %s has not loaded its new configuration yet", pod.Name)))
	}
}
