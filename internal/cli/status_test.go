package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

func TestReattachingAfterTheEndFindsWhatTheUserAskedForLast(t *testing.T) {
	cluster := &v1alpha1.DatabaseCluster{}
	serve := func(request v1alpha1.Request, cause string, result v1alpha1.Result) v1alpha1.Request {
		cluster.Begin(v1alpha1.Run{Type: request.Type, WorkflowID: request.WorkflowID(), Serial: request.Serial, Cause: cause})
		cluster.End(result, "", true)
		return request
	}
	cluster.Generation = 1
	require.Equal(t, serve(cluster.Request(), "", v1alpha1.Succeeded), lastAsked(cluster))

	restore := serve(cluster.Ask(v1alpha1.Action{Type: v1alpha1.OperationRestore}), "", v1alpha1.Undone)
	serve(cluster.Ask(v1alpha1.Action{Type: v1alpha1.OperationRepair}), "a Service is missing", v1alpha1.Succeeded)
	require.Equal(t, restore, lastAsked(cluster))

	cluster.Generation++
	stalled := serve(cluster.Request(), "", v1alpha1.Undone)
	serve(cluster.Ask(v1alpha1.Action{Type: v1alpha1.OperationRestart}), "", v1alpha1.Succeeded)
	require.Equal(t, stalled, lastAsked(cluster))
}
