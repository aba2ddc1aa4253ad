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
	"github.com/holdfast-db/holdfast/k8s"
)

// Await returns a *k8s.Pending until each of a cluster's Databases and DatabaseUsers has been dealt with, and then names
// those that do not work for a cause of their own. It locks out the users that came back with old data, and have no resource.
func (k Keeper) Await(ctx context.Context, cluster *v1alpha1.DatabaseCluster, admin func() (engine.Admin, error)) (broken []string, err error) {
	var (
		own   []v1alpha1.Access
		known = map[need]metav1.Object{{aCluster, cluster.Name}: cluster}
		marks []string
	)
	err = k.each(ctx, cluster.Namespace, func(resource v1alpha1.Access) bool {
		if known[need{resource.ResourceKind(), resource.GetName()}] = resource; resource.Server().Cluster == cluster.Name {
			own, marks = append(own, resource), append(marks, markOf(resource))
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
		if sight.Due(time.Now()) != "" || sight.obstacle() != "" || verdict.Reason == v1alpha1.ReasonUnreachable {
			open = append(open, k8s.Describe(resource))
		} else if !verdict.True {
			broken = append(broken, k8s.Describe(resource))
		}
	}
	if len(open) > 0 {
		return nil, &k8s.Pending{Reason: fmt.Sprintf("%s is not set up yet (%d of %d left)", open[0], len(open), len(own)), Progress: 1}
	}
	server, err := admin()
	if err != nil {
		return nil, err
	}
	defer server.Close()
	return broken, server.LockOut(ctx, marks)
}
