package starter

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/k8s"
)

// upgrading has a cluster that runs 17, and whose spec has just asked for 18.
func upgrading(faults interceptor.Funcs) *Client {
	cluster := &v1alpha1.DatabaseCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", Generation: 2}}
	cluster.Spec.Engine, cluster.Spec.Version = v1alpha1.EnginePostgres, "18"
	cluster.Status.Epoch, cluster.Status.Version, cluster.Status.Settled.Generation = "e1", "17", 1
	kube := fake.NewClientBuilder().WithScheme(k8s.Scheme).WithObjects(cluster).WithInterceptorFuncs(faults).Build()
	return For(&k8s.Client{WithWatch: kube}, "admin", "")
}

func TestNoVolumesAreDiscardedThatAnUpgradeHasYetToSetAside(t *testing.T) {
	_, err := upgrading(interceptor.Funcs{}).Act(t.Context(), "shop", "db", v1alpha1.OperationDiscard, "")
	require.ErrorContains(t, err, "a change of version")
}

func TestTheOptionsOfADeleteThatFailsStayOnlyIfItTookEffect(t *testing.T) {
	for _, tookEffect := range []bool{true, false} {
		c := upgrading(interceptor.Funcs{Delete: func(ctx context.Context, kube client.WithWatch, object client.Object, options ...client.DeleteOption) error {
			if new(client.DeleteOptions).ApplyOptions(options).DryRun != nil {
				return nil
			}
			if tookEffect {
				require.NoError(t, kube.Delete(ctx, object))
			}
			return io.ErrUnexpectedEOF
		}})
		_, err := c.Delete(t.Context(), "shop", "db", v1alpha1.DeleteOptions{Policy: v1alpha1.Purge})
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		cluster, err := c.Get(t.Context(), "shop", "db")
		require.NoError(t, err)
		require.Equal(t, tookEffect, cluster.Annotations[v1alpha1.AnnotationDeletion] != "")
	}
}
