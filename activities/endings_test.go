package activities

import (
	"context"
	"errors"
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
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/fixture"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// attempt runs work as an activity, on a Kubernetes that has only the cluster.
func attempt(t *testing.T, cluster *v1alpha1.DatabaseCluster, work func(context.Context, *Activities)) {
	withUID := func(ctx context.Context, kube client.WithWatch, object client.Object, _ ...client.CreateOption) error {
		object.SetUID("stored")
		return kube.Create(ctx, object)
	}
	cluster.Namespace, cluster.Name = "shop", "db"
	kube := fake.NewClientBuilder().WithScheme(k8s.Scheme).WithObjects(cluster).WithStatusSubresource(cluster).WithInterceptorFuncs(interceptor.Funcs{Create: withUID})
	activity := func(ctx context.Context) error {
		work(ctx, &Activities{Kube: &k8s.Client{WithWatch: kube.Build()}})
		return nil
	}
	env := new(testsuite.WorkflowTestSuite).NewTestActivityEnvironment()
	env.RegisterActivity(activity)
	_, err := env.ExecuteActivity(activity)
	require.NoError(t, err)
}

func begin(ctx context.Context, t *testing.T, a *Activities, cluster *v1alpha1.DatabaseCluster) v1alpha1.Request {
	request := cluster.Request()
	cluster.Begin(v1alpha1.Run{Type: request.Type, RunID: runID(ctx), Serial: request.Serial})
	require.NoError(t, a.Kube.Status().Update(ctx, cluster))
	return request
}

func deleted() *v1alpha1.DatabaseCluster {
	return &v1alpha1.DatabaseCluster{ObjectMeta: metav1.ObjectMeta{Generation: 2, DeletionTimestamp: new(metav1.Now()), Finalizers: []string{v1alpha1.Finalizer}}}
}

func TestAHibernationThatIsCutShortAfterItsRecordShowsInTheStatus(t *testing.T) {
	cluster, spec := &v1alpha1.DatabaseCluster{}, fixture.Spec(t, `{engine: postgres, version: "17", instances: 1, storage: {size: 1Gi}}`)
	attempt(t, cluster, func(ctx context.Context, a *Activities) {
		id := names.Of(cluster)
		record, recordErr := inventory.ReadRecord(ctx, a.Kube, id)
		e, err := engines.For(spec)
		require.NoError(t, errors.Join(recordErr, err))
		record.Applied, err = engine.Render(e, engine.Blueprint{Cluster: id, Spec: spec, Epoch: "e1", InstanceNames: []string{"db-1"}, Hibernated: true})
		require.NoError(t, errors.Join(err, record.Save(ctx, a.Kube)))

		require.NoError(t, a.Finish(ctx, FinishInput{Request: begin(ctx, t, a, cluster), Result: v1alpha1.Superseded}))
		require.NoError(t, a.Kube.Get(ctx, id.Key(id.Name), cluster))
	})
	require.Nil(t, cluster.Status.Operation)
	require.True(t, cluster.Status.Hibernated)
}

func TestATeardownThatIsPausedAtItsEndFailsAtEveryAttempt(t *testing.T) {
	cluster := deleted()
	metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.AnnotationPaused, "true")
	attempt(t, cluster, func(ctx context.Context, a *Activities) {
		outcome := FinishInput{Request: begin(ctx, t, a, cluster), Result: v1alpha1.Succeeded}
		for range 2 {
			require.ErrorIs(t, a.Finish(ctx, outcome), fault.ErrSuperseded)
		}
	})
}

func TestAPurgeStopsIfItsFinalBackupIsGone(t *testing.T) {
	cluster := deleted()
	cluster.Status.Epoch, cluster.Spec.Deletion = "e1", v1alpha1.Deletion{Policy: v1alpha1.Purge, FinalBackup: true}
	attempt(t, cluster, func(ctx context.Context, a *Activities) {
		s := &step{Activities: a, StepInput: StepInput{Cluster: names.Of(cluster)}, resource: cluster}
		for _, purge := range []func(context.Context) error{s.purgeBackups, s.purgeVolumes, s.purgeSecrets} {
			require.ErrorContains(t, purge(ctx), "cannot tell what to keep")
		}
	})
}
