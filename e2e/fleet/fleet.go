package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// fleet changes its clusters as kubectl or a GitOps tool would.
type fleet struct {
	kube       *k8s.Client
	known      cache.Store
	namespaces []*corev1.Namespace
	// named is how many clusters have been given a name.
	named int
}

func newFleet(ctx context.Context, kube *k8s.Client) *fleet {
	source := k8s.Source{Kind: &v1alpha1.DatabaseClusterList{}, Selector: &client.ListOptions{}}
	return &fleet{kube: kube, known: k8s.Informer[*v1alpha1.DatabaseCluster]{}.Run(ctx, kube, source).GetStore()}
}

// name makes the names of new clusters, and their namespaces.
func (f *fleet) name(ctx context.Context, prefix string, count int) (clusters []names.Cluster, err error) {
	for range count {
		if f.named%*perNamespace == 0 {
			namespace, err := rig.NewNamespace(ctx, f.kube, "fleet", "restricted")
			if err != nil {
				return nil, err
			}
			f.namespaces = append(f.namespaces, namespace)
		}
		f.named++
		clusters = append(clusters, names.Cluster{Namespace: f.namespaces[len(f.namespaces)-1].Name, Name: fmt.Sprint(prefix, f.named)})
	}
	return clusters, nil
}

// operation is how a request is made, and how its end shows. A cluster that is not there is empty.
type operation struct {
	name string
	ask  func(context.Context, *k8s.Client, *v1alpha1.DatabaseCluster) error
	done func(*v1alpha1.DatabaseCluster) bool
}

func resourceOf(id names.Cluster) *v1alpha1.DatabaseCluster {
	return &v1alpha1.DatabaseCluster{ObjectMeta: metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name}}
}

func create(ctx context.Context, kube *k8s.Client, c *v1alpha1.DatabaseCluster) error {
	c.Spec = v1alpha1.ClusterSpec{Engine: v1alpha1.EnginePostgres, Version: "17", Instances: int32(*instances), Storage: v1alpha1.Volume{Size: resource.MustParse("1Gi")}}
	c.Spec.Deletion.Policy, c.Spec.ProgressDeadlineSeconds = v1alpha1.Purge, 3600
	return kube.Create(ctx, c)
}

func settled(generation int64) func(*v1alpha1.DatabaseCluster) bool {
	return func(c *v1alpha1.DatabaseCluster) bool {
		return c.Status.Settled.Generation == generation && c.Status.Operation == nil
	}
}

var (
	provision = operation{"Provision", create, settled(1)}
	// upgrade changes a parameter that needs no restart.
	upgrade = operation{"Upgrade", func(ctx context.Context, kube *k8s.Client, c *v1alpha1.DatabaseCluster) error {
		return kube.Patch(ctx, c, merge(fields{"spec": fields{"parameters": fields{"work_mem": "8MB"}}}))
	}, settled(2)}
	teardown = operation{"Teardown", func(ctx context.Context, kube *k8s.Client, c *v1alpha1.DatabaseCluster) error {
		return kube.Delete(ctx, c)
	}, func(c *v1alpha1.DatabaseCluster) bool { return c.Name == "" }}
	// stuckProvision goes as far as it can without a node.
	stuckProvision = operation{"Provision until it waits", create, func(c *v1alpha1.DatabaseCluster) bool {
		return c.Status.Operation != nil && strings.Contains(c.Status.Operation.WaitingFor, "cannot be scheduled")
	}}
)

// run asks for an operation on all the clusters at once, and says how long it took until the last was done.
func (f *fleet) run(ctx context.Context, op operation, clusters ...names.Cluster) (time.Duration, error) {
	began := time.Now()
	var asking errgroup.Group
	asking.SetLimit(8)
	for _, id := range clusters {
		asking.Go(func() error { return op.ask(ctx, f.kube, resourceOf(id)) })
	}
	err := asking.Wait()
	for _, id := range clusters {
		if err == nil {
			err = f.await(ctx, id, op.done)
		}
	}
	return time.Since(began), err
}

func (f *fleet) await(ctx context.Context, id names.Cluster, done func(*v1alpha1.DatabaseCluster) bool) error {
	var c *v1alpha1.DatabaseCluster
	err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
		c = cached[v1alpha1.DatabaseCluster](f.known, id.Key(id.Name))
		return done(c), unexpected(c)
	})
	if err != nil && c.Status.Operation != nil {
		return fmt.Errorf("cluster %s is at %q: %w", id.Name, c.Status.Operation.Text(), err)
	}
	return err
}

// unexpected is an operation that has failed, or that nobody has asked for.
func unexpected(c *v1alpha1.DatabaseCluster) error {
	for _, past := range c.Status.History {
		if past.Result != v1alpha1.Succeeded || past.Action > 0 {
			return fmt.Errorf("cluster %s: %s %s: %s%s", c.Name, past.Type, past.Result, past.Cause, past.Message)
		}
	}
	return nil
}
