package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/postgres"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// seed writes what provisions would leave, in a fraction of their time. No worker may run meanwhile.
// If it wrote anything else, the workers would ask for repairs, and the run would fail.
func (f *fleet) seed(ctx context.Context, clusters []names.Cluster) error {
	var group errgroup.Group
	group.SetLimit(8)
	for _, id := range clusters {
		group.Go(func() error { return seedCluster(ctx, f.kube, id) })
	}
	return group.Wait()
}

func seedCluster(ctx context.Context, kube *k8s.Client, id names.Cluster) error {
	c := resourceOf(id)
	c.Finalizers = []string{v1alpha1.Finalizer}
	if err := create(ctx, kube, c); err != nil {
		return err
	}
	blueprint := engine.Blueprint{Cluster: id, Spec: c.Spec.WithDefaults(), Epoch: names.NewEpoch(time.Now()), InstanceNames: instancesOf(id)}
	installation.Fill(&blueprint)
	applied, err := engine.Render(postgres.Engine{}, blueprint)
	if err != nil {
		return err
	}
	if err := seedObjects(ctx, kube, applied); err != nil {
		return err
	}
	before := c.DeepCopy()
	c.Begin(v1alpha1.Run{Type: v1alpha1.OperationProvision, Serial: c.Request().Serial, WorkflowID: c.Request().WorkflowID(), RunID: "seeded", StartedAt: metav1.Now()})
	c.Status.Epoch, c.Status.Version, c.Status.Image = applied.Epoch, string(applied.Spec.Version), applied.Image()
	c.End(v1alpha1.Succeeded, "", true)
	return kube.Status().Patch(ctx, c, client.MergeFrom(before))
}

func seedObjects(ctx context.Context, kube *k8s.Client, applied *engine.Manifests) error {
	record, err := inventory.ReadRecord(ctx, kube, applied.Cluster)
	if err != nil {
		return err
	}
	record.Applied = applied
	store := secrets.Store{Kube: kube, Cluster: applied.Cluster, Epoch: applied.Epoch, Hosts: applied.PublishedHosts()}
	err = errors.Join(record.Save(ctx, kube), store.Put(ctx, applied.Blueprint, postgres.Engine{}.Logins(applied.Blueprint), secrets.Renewal{Swap: true}))
	for _, object := range applied.Shared.All() {
		err = errors.Join(err, kube.Put(ctx, object, nil))
	}
	for _, member := range applied.Members() {
		for _, object := range member.All() {
			err = errors.Join(err, kube.Put(ctx, object, nil))
		}
		err = errors.Join(err, kube.PutStatefulSet(ctx, member.StatefulSet(nil)))
	}
	return err
}
