package access

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// LockOut ends the logins that have come back with a cluster's old data, and have no resource.
func (k Keeper) LockOut(ctx context.Context, cluster names.Cluster, admin engine.Admin) error {
	var marks []string
	err := k.each(ctx, cluster.Namespace, func(resource v1alpha1.Access) bool {
		if resource.Server().Cluster == cluster.Name {
			marks = append(marks, markOf(resource))
		}
		return true
	})
	if err != nil {
		return err
	}
	return admin.LockOut(ctx, marks)
}

// Await returns a *k8s.Pending until each of a cluster's Databases and DatabaseUsers has been dealt with, and then names
// those that do not work for a cause of their own. Unless it is patient, that includes those that are being tried again.
func (k Keeper) Await(ctx context.Context, cluster *v1alpha1.DatabaseCluster, patient bool) (broken []string, err error) {
	var (
		own   []v1alpha1.Access
		known = map[need]metav1.Object{{aCluster, cluster.Name}: cluster}
	)
	err = k.each(ctx, cluster.Namespace, func(resource v1alpha1.Access) bool {
		if known[need{resource.ResourceKind(), resource.GetName()}] = resource; resource.Server().Cluster == cluster.Name {
			own = append(own, resource)
		}
		return true
	})
	if err == nil && len(own) > 0 {
		list := k8s.MetadataOf(&corev1.SecretList{}).(*metav1.PartialObjectMetadataList)
		err = k.Kube.List(ctx, list, client.InNamespace(cluster.Namespace))
		for _, secret := range list.Items {
			known[need{aSecret, secret.Name}] = &secret
		}
	}
	if err != nil {
		return nil, err
	}
	var open []string
	for _, resource := range own {
		sight, verdict := see(resource, func(n need) metav1.Object { return known[n] }), resource.State().Verdict()
		if sight.Due(time.Now()) != "" && (patient || verdict.Reason != v1alpha1.ReasonRetrying) || sight.obstacle() != "" || verdict.Reason == v1alpha1.ReasonUnreachable {
			open = append(open, k8s.Describe(resource))
		} else if !verdict.True {
			broken = append(broken, k8s.Describe(resource))
		}
	}
	if len(open) > 0 {
		return nil, &k8s.Pending{Reason: fmt.Sprintf("%s is not set up yet (%d of %d left)", open[0], len(open), len(own)), Progress: 1}
	}
	return broken, nil
}
