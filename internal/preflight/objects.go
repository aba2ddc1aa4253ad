package preflight

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// made lists every object that comes of the manifests, by Holdfast's doing or Kubernetes'.
func made(e engine.Engine, target *engine.Manifests) []client.Object {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }
	objects := append(target.All(), &corev1.ConfigMap{ObjectMeta: named(target.Cluster.Record())})
	for _, name := range secrets.Names(target.Blueprint, e.Logins(target.Blueprint)) {
		objects = append(objects, &corev1.Secret{ObjectMeta: named(name)})
	}
	for _, member := range target.Members() {
		objects = append(objects, &corev1.Pod{ObjectMeta: named(names.Pod(member.Set.Name))})
		for _, template := range member.Set.Spec.VolumeClaimTemplates {
			objects = append(objects, &corev1.PersistentVolumeClaim{ObjectMeta: named(names.Claim(template.Name, member.Set.Name))})
		}
	}
	return objects
}

func describe(objects []client.Object) []string {
	described := make([]string, len(objects))
	for i, object := range objects {
		described[i] = k8s.Describe(object)
	}
	return described
}

// clashes refuses to take over an object that is someone else's.
func (c Check) clashes(ctx context.Context, e engine.Engine, target *engine.Manifests) error {
	var (
		checks []func() error
		had    []string
	)
	if c.Live.Applied != nil {
		had = describe(made(e, c.Live.Applied))
	}
	for _, object := range made(e, target) {
		if slices.Contains(had, k8s.Describe(object)) {
			continue
		}
		checks = append(checks, func() error {
			live := reflect.New(reflect.TypeOf(object).Elem()).Interface().(client.Object)
			exists, err := c.Kube.Find(ctx, target.Cluster.Key(object.GetName()), live)
			if exists && !target.Cluster.Owns(live) {
				return fault.Final("metadata.name: the cluster needs %s, which exists and is not its own; remove that, or choose another name", k8s.Describe(object))
			}
			return err
		})
	}
	return all(checks...)
}

// references checks that all exists that the overlay mounts, down to the key, and that new buckets have keys.
func (c Check) references(ctx context.Context, e engine.Engine, target *engine.Manifests) error {
	var checks []func() error
	own := describe(made(e, target))
	for _, reference := range k8s.References(&target.Instances[0].Set.Spec.Template.Spec) {
		if reference.Object.SetName(reference.Name); !slices.Contains(own, k8s.Describe(reference.Object)) {
			checks = append(checks, func() error {
				return within("spec.podTemplate", c.Kube.Resolve(ctx, target.Cluster.Namespace, reference))
			})
		}
	}
	for i := range c.newKeys(target) {
		checks = append(checks, func() error {
			_, err := c.keys(ctx, target, i)
			return err
		})
	}
	return all(checks...)
}

// admitted has the API server judge the pod template, which is where resources and the overlay end up.
func (c Check) admitted(ctx context.Context, target *engine.Manifests) error {
	return within("spec.resources or spec.podTemplate", c.Kube.DryRunStatefulSet(ctx, target.Instances[0].Set))
}

// within names the field that an error is about.
func within(field string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	return nil
}
