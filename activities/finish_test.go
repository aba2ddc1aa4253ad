package activities

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fixture"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

func TestAHibernationThatIsCutShortAfterItsRecordShowsInTheStatus(t *testing.T) {
	cluster := &v1alpha1.DatabaseCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}}
	id, spec := names.Of(cluster), fixture.Spec(t, `{engine: postgres, version: "17", instances: 1, storage: {size: 1Gi}}`)
	withUID := func(ctx context.Context, kube client.WithWatch, object client.Object, _ ...client.CreateOption) error {
		object.SetUID("stored")
		return kube.Create(ctx, object)
	}
	kube := fake.NewClientBuilder().WithScheme(k8s.Scheme).WithObjects(cluster).WithStatusSubresource(cluster).WithInterceptorFuncs(interceptor.Funcs{Create: withUID})
	a := &Activities{Kube: &k8s.Client{WithWatch: kube.Build()}}
	record, err := inventory.ReadRecord(t.Context(), a.Kube, id)
	require.NoError(t, err)
	e, err := engines.For(spec)
	require.NoError(t, err)
	record.Applied, err = engine.Render(e, engine.Blueprint{Cluster: id, Spec: spec, Epoch: "e1", InstanceNames: []string{"db-1"}, Hibernated: true})
	require.NoError(t, err)
	require.NoError(t, record.Save(t.Context(), a.Kube))

	superseded := func(ctx context.Context) error {
		cluster.Begin(v1alpha1.Run{Type: v1alpha1.OperationHibernate, RunID: runID(ctx)})
		require.NoError(t, a.Kube.Status().Update(ctx, cluster))
		return a.Finish(ctx, FinishInput{Request: cluster.Request(), Result: v1alpha1.Superseded})
	}
	env := new(testsuite.WorkflowTestSuite).NewTestActivityEnvironment()
	env.RegisterActivity(superseded)
	_, err = env.ExecuteActivity(superseded)
	require.NoError(t, err)
	require.NoError(t, a.Kube.Get(t.Context(), id.Key(id.Name), cluster))
	require.Nil(t, cluster.Status.Operation)
	require.True(t, cluster.Status.Hibernated)
}
