package activities

import (
	"context"
	"encoding/json"

	"go.temporal.io/sdk/activity"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/manifest"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/starter"
)

// Submission is what a workflow was started with, when that is not yet saved in Kubernetes.
type Submission struct {
	Type    v1alpha1.OperationType `json:"type"`
	Cluster names.Cluster          `json:"cluster"`
	Spec    json.RawMessage        `json:"spec,omitempty"`
}

func (a *Activities) starter(ctx context.Context) *starter.Client {
	return starter.For(a.Kube, "Temporal workflow "+activity.GetInfo(ctx).WorkflowExecution.ID, runID(ctx))
}

// Submit saves a request as any other client would.
func (a *Activities) Submit(ctx context.Context, in Submission) (v1alpha1.Request, error) {
	client, namespace, name := a.starter(ctx), in.Cluster.Namespace, in.Cluster.Name
	if !a.DirectStarts {
		return v1alpha1.Request{}, fault.Final("this installation does not allow direct starts; make the request with kubectl, holdfast or the Go client")
	}
	if namespace == "" || name == "" {
		return v1alpha1.Request{}, fault.Final(`the input needs "namespace" and "name"`)
	}
	switch in.Type {
	case v1alpha1.OperationTeardown:
		return withSpec(in.Spec, func(options v1alpha1.DeleteOptions) (v1alpha1.Request, error) {
			return client.Delete(ctx, namespace, name, options)
		})
	case v1alpha1.OperationBackup:
		return withSpec(in.Spec, func(spec struct {
			Repository string              `json:"repository"`
			Type       v1alpha1.BackupType `json:"type"`
		}) (v1alpha1.Request, error) {
			return client.BackupOfType(ctx, namespace, name, spec.Repository, spec.Type)
		})
	case v1alpha1.OperationDrill:
		return withSpec(in.Spec, func(struct{}) (v1alpha1.Request, error) { return client.Drill(ctx, namespace, name, "") })
	case v1alpha1.OperationExpire:
		return withSpec(in.Spec, func(struct{}) (v1alpha1.Request, error) { return client.Expire(ctx, namespace, name) })
	case v1alpha1.OperationRestore:
		return withSpec(in.Spec, func(point v1alpha1.RestorePoint) (v1alpha1.Request, error) {
			return client.Restore(ctx, namespace, name, point)
		})
	case v1alpha1.OperationRotateCA:
		return withSpec(in.Spec, func(spec struct {
			Revoke bool `json:"revoke"`
		}) (v1alpha1.Request, error) {
			return client.RotateCA(ctx, namespace, name, spec.Revoke)
		})
	case v1alpha1.OperationUpdate:
		return withSpec(in.Spec, func(spec struct {
			Image string `json:"image"`
		}) (v1alpha1.Request, error) {
			return client.Update(ctx, namespace, name, spec.Image)
		})
	case v1alpha1.OperationSwitchover:
		return withSpec(in.Spec, func(spec struct {
			To string `json:"to"`
		}) (v1alpha1.Request, error) {
			return client.Switchover(ctx, namespace, name, spec.To)
		})
	case v1alpha1.OperationRestart, v1alpha1.OperationRepair, v1alpha1.OperationRollback, v1alpha1.OperationDiscard,
		v1alpha1.OperationRenewTLS, v1alpha1.OperationHibernate, v1alpha1.OperationWake, v1alpha1.OperationGrow:
		return withSpec(in.Spec, func(struct{}) (v1alpha1.Request, error) { return client.Act(ctx, namespace, name, in.Type, "") })
	case v1alpha1.OperationFence, v1alpha1.OperationUnfence, v1alpha1.OperationFailover, v1alpha1.OperationRebuild:
		return withSpec(in.Spec, func(spec struct {
			Instance string `json:"instance"`
		}) (v1alpha1.Request, error) {
			return client.Act(ctx, namespace, name, in.Type, spec.Instance)
		})
	}
	if in.Type == v1alpha1.OperationUpgrade { // A mistyped name must not make a cluster.
		if _, err := client.Get(ctx, namespace, name); err != nil {
			return v1alpha1.Request{}, err
		}
	}
	return withSpec(in.Spec, func(spec v1alpha1.ClusterSpec) (v1alpha1.Request, error) {
		return client.Apply(ctx, &v1alpha1.DatabaseCluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec})
	})
}

func withSpec[T any](raw json.RawMessage, submit func(T) (v1alpha1.Request, error)) (v1alpha1.Request, error) {
	var spec T
	if raw != nil {
		if err := manifest.Strict(raw, &spec); err != nil {
			return v1alpha1.Request{}, fault.Final("spec: %w", err)
		}
	}
	return submit(spec)
}

// Await waits for the outcome of a request that another workflow serves.
func (a *Activities) Await(ctx context.Context, request v1alpha1.Request) (starter.Outcome, error) {
	return a.starter(ctx).Follow(ctx, request, func(progress v1alpha1.Progress) { tell(ctx, progress.Text()) })
}

// Cancel passes a cancel on to the workflow that serves a request.
func (a *Activities) Cancel(ctx context.Context, request v1alpha1.Request) error {
	return a.starter(ctx).Cancel(ctx, request)
}
