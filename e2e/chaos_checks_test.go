//go:build cluster && chaos

package e2e

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/k8s"
)

// noneRuns waits for the end of every workflow whose ID starts so.
func (s *scene) noneRuns(connection temporal.Client, prefix string) {
	s.Helper()
	s.eventually("no workflow is left running", func(t assert.TestingT) {
		running, err := connection.ListWorkflow(s.ctx, &workflowservice.ListWorkflowExecutionsRequest{
			Query: "ExecutionStatus = 'Running' AND WorkflowId STARTS_WITH '" + prefix + "'",
		})
		assert.NoError(t, err)
		assert.Empty(t, running.GetExecutions())
	})
}

// isGone checks that a purge has left nothing in Kubernetes, in the bucket or in Temporal.
func (s *scene) isGone() {
	s.Helper()
	require.Empty(s, s.leftovers(), "objects outlived the purge")
	require.Empty(s, s.files(""), "files outlived the purge")
	s.noneRuns(s.temporal(), s.Namespace+".")
}

// guardTeardown fails the test if the worker deletes a Secret that a pod or a volume still needs.
// Unlike guardOrder, it lets the API server die while it looks.
func (s *scene) guardTeardown() {
	s.intercept(func(request *admissionv1.AdmissionRequest, _ *admissionv1.AdmissionResponse) {
		if request.Operation != admissionv1.Delete || request.Kind.Kind != "Secret" || request.UserInfo.Username != workerAccount {
			return
		}
		if live, err := inventory.Read(s.ctx, s.kube, s.Cluster); err == nil {
			assert.Empty(s, s.dependents(live, request.Name), "Secret %s of %s was deleted while these need it", request.Name, s.Namespace)
		}
	})
}

func (s *scene) dependents(live *inventory.Inventory, secret string) (found []string) {
	for _, pod := range live.Pods {
		for _, reference := range k8s.References(&pod.Spec) {
			if _, isSecret := reference.Object.(*corev1.Secret); isSecret && reference.Name == secret {
				found = append(found, k8s.Describe(&pod))
			}
		}
	}
	if secret == s.AppSecret() || secret == s.CASecret() { // They have the passwords of what is on the volumes.
		for _, claim := range append(live.Claims, live.Aside...) {
			found = append(found, k8s.Describe(&claim))
		}
	}
	return found
}
