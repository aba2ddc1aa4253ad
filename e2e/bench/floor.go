package main

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/k8s"
)

//go:embed floor.yaml
var floorManifest []byte

// floor is Patroni, driven by polling.
type floor struct{ site }

func newFloor(s site) subject { return floor{s} }

func (floor) String() string { return "floor" }

func (f floor) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: f.namespace, Name: name}
}

func (f floor) dial(ctx context.Context) (rig.Dial, error) {
	return rig.ThroughService(ctx, f.kube, f.key("floor-rw"), "postgresql://postgres:floor@floor-rw/postgres?sslmode=disable")
}

func (f floor) settle(ctx context.Context) error {
	dial, err := f.dial(ctx)
	if err != nil {
		return err
	}
	return f.healthy(ctx, dial)
}

func (s site) create(ctx context.Context, manifest []byte) error {
	_, err := s.execute(ctx, manifest, "kubectl", "create", "-f", "-")
	return err
}

func (f floor) provision(ctx context.Context) error {
	if err := f.create(ctx, floorManifest); err != nil {
		return err
	}
	return f.settle(ctx)
}

func (f floor) switchover(ctx context.Context) error {
	primary, standbys, err := f.pods(ctx)
	if err != nil {
		return err
	}
	return until(ctx, func(ctx context.Context) (bool, error) {
		body := fmt.Sprintf(`{"leader": %q, "candidate": %q}`, primary.Name, standbys[0].Name)
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+primary.Status.PodIP+":8008/switchover", strings.NewReader(body))
		if err != nil {
			return false, err
		}
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			return false, err
		}
		return response.StatusCode == http.StatusOK, response.Body.Close()
	})
}

func (f floor) roll(ctx context.Context) error {
	var set appsv1.StatefulSet
	err := f.kube.Change(ctx, f.key("floor"), &set, func() error {
		set.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(newMemory)}
		return nil
	})
	if err != nil {
		return err
	}
	primary, standbys, err := f.pods(ctx)
	for _, pod := range append(standbys, *primary) {
		if err == nil && pod.UID == primary.UID {
			err = f.switchover(ctx)
		}
		if err == nil {
			err = f.replace(ctx, &pod)
		}
		if err == nil {
			err = f.settle(ctx)
		}
	}
	return err
}

func (f floor) teardown(ctx context.Context) error {
	all := k8s.Sweep{
		Kinds:    []client.ObjectList{&appsv1.StatefulSetList{}, &corev1.PersistentVolumeClaimList{}, &corev1.PodList{}},
		Selector: client.InNamespace(f.namespace),
	}
	return until(ctx, func(ctx context.Context) (bool, error) { return f.kube.Sweep(ctx, all) == nil, nil })
}
