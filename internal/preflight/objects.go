package preflight

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// clashes refuses to take over an object that is someone else's.
func (c Check) clashes(ctx context.Context, e engine.Engine, target *engine.Manifests) error {
	var (
		checks []func() error
		had    []string
	)
	if c.Live.Applied != nil {
		had = k8s.DescribeAll(engine.Made(e, c.Live.Applied))
	}
	for _, object := range engine.Made(e, target) {
		if slices.Contains(had, k8s.Describe(object)) {
			continue
		}
		checks = append(checks, func() error {
			live := k8s.Empty(object)
			exists, err := c.Kube.Find(ctx, target.Cluster.Key(object.GetName()), live)
			if exists && !target.Cluster.Owns(live) {
				return fault.Final("metadata.name: the cluster needs %s, which exists and is not its own; remove that, or choose another name", k8s.Describe(object))
			}
			if k8s.UnknownKind(err) { // Another check says so.
				return nil
			}
			return err
		})
	}
	return all(checks...)
}

// certificate checks the user's own when it is new, or has to cover more. Trouble with it must not block an urgent change.
func (c Check) certificate(ctx context.Context, target *engine.Manifests) error {
	was, name := c.Live.Applied, target.Spec.TLS.SecretName
	if name == "" || was != nil && was.Spec.TLS.SecretName == name && slices.Equal(was.PublishedHosts(), target.PublishedHosts()) {
		return nil
	}
	_, _, err := secrets.Store{Kube: c.Kube, Cluster: target.Cluster, Hosts: target.PublishedHosts()}.Theirs(ctx, target.Blueprint)
	return within("spec.tls.secretName", err)
}

// references checks that all exists that the overlay mounts, down to the key, and that new buckets have keys.
func (c Check) references(ctx context.Context, e engine.Engine, target *engine.Manifests) error {
	var checks []func() error
	own := k8s.DescribeAll(engine.Made(e, target))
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
	for i, repository := range target.Spec.Backups.Repositories {
		if repository.Encryption != nil && slices.Contains(plan.NewRepositories(target, c.Live.Applied), repository.Name) {
			checks = append(checks, func() error {
				store := secrets.Store{Kube: c.Kube, Cluster: target.Cluster, Epoch: target.Epoch}
				return within(repositoryPath(i).Child("encryption").String(), store.CheckPassphrase(ctx, repository))
			})
		}
	}
	return all(checks...)
}

// schema has the API server judge a spec that has not been saved. It does that before it looks whether the name is taken.
// Any other answer, such as to a user who may only read, is left for the save.
func (c Check) schema(ctx context.Context) error {
	if !c.outside {
		return nil
	}
	trial := &v1alpha1.DatabaseCluster{Spec: *c.Cluster.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: c.Cluster.Namespace, Name: c.Cluster.Name, Labels: maps.Clone(c.Cluster.Labels), Annotations: maps.Clone(c.Cluster.Annotations),
	}}
	if err := c.Kube.Create(ctx, trial, client.DryRunAll); apierrors.IsInvalid(err) {
		return err
	}
	return nil
}

// admitted has the API server judge the pod template, which is where resources and the overlay end up.
func (c Check) admitted(ctx context.Context, target *engine.Manifests) error {
	for _, policy := range target.Shared.Policies {
		if err := c.Kube.Put(ctx, policy, nil, client.DryRunAll); err != nil {
			return within("spec.networkPolicy", err)
		}
	}
	if exports := target.Shared.Exports; len(exports) > 0 {
		if err := c.Kube.Put(ctx, exports[0], nil, client.DryRunAll); k8s.UnknownKind(err) {
			return fault.Final("spec.exportServices: this Kubernetes cluster has no ServiceExport (multicluster.x-k8s.io/v1alpha1); install its definition, or switch this off")
		}
	}
	if len(target.Poolers) > 0 {
		if err := c.Kube.DryRunStatefulSet(ctx, target.Poolers[0].Set); err != nil {
			return within("spec.pooler", err)
		}
	}
	return within("spec.resources or spec.podTemplate", c.Kube.DryRunStatefulSet(ctx, target.Instances[0].Set))
}

// within names the field that an error is about.
func within(field string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	return nil
}
