//go:build cluster && chaos

package e2e

import (
	"errors"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/k8s"
)

// replacementUp waits until the worker's pod is ready with a new container, and returns when its last one started.
// Kubernetes cuts the fraction of a second off, so a recovery seems up to a second longer than it was.
func (s *scene) replacementUp(struck time.Time) (up time.Time) {
	s.Helper()
	s.eventually("the worker's pod runs again", func(t assert.TestingT) {
		var pod corev1.Pod
		assert.NoError(t, s.kube.Get(s.ctx, rig.Worker, &pod))
		assert.True(t, k8s.PodReady(&pod))
		for _, container := range pod.Status.ContainerStatuses {
			if running := container.State.Running; assert.NotNil(t, running) && running.StartedAt.After(up) {
				up = running.StartedAt.Time
			}
		}
		assert.False(t, up.Before(struck.Truncate(time.Second)))
	})
	return up
}

// recoveryLimit is how soon after the replacement of a worker an operation must move again.
const recoveryLimit = 10 * time.Second

// movedAgain waits until a request's workflow has started an activity after a fault, unless it was not running or ends first.
// Of an activity that was tried several times, Temporal has only the last start.
func (s *scene) movedAgain(request v1alpha1.Request, struck time.Time) (moved time.Time, interrupted bool) {
	connection := s.temporal()
	s.eventually("workflow "+request.WorkflowID()+" moves again", func(t assert.TestingT) {
		described, err := connection.DescribeWorkflow(s.ctx, request.WorkflowID(), "")
		if _, absent := errors.AsType[*serviceerror.NotFound](err); absent || !assert.NoError(t, err) || described.WorkflowStartTime.After(struck) {
			return
		}
		var starts []time.Time
		for _, event := range s.history(connection, request.WorkflowID(), "").GetEvents() {
			if event.GetEventType() == enums.EVENT_TYPE_ACTIVITY_TASK_STARTED {
				starts = append(starts, event.GetEventTime().AsTime())
			}
		}
		for _, pending := range described.RawResponse.GetPendingActivities() {
			starts = append(starts, pending.GetLastStartedTime().AsTime())
		}
		if i := slices.IndexFunc(starts, struck.Before); i >= 0 {
			moved, interrupted = starts[i], true
		}
		assert.True(t, interrupted || described.Status != enums.WORKFLOW_EXECUTION_STATUS_RUNNING)
	})
	return moved, interrupted
}
