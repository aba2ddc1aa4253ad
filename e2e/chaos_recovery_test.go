//go:build cluster && chaos

package e2e

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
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

// forgetCrashes replaces a worker's pod that has crashed twice, since the kubelet doubles its pause each time, up to five minutes.
func (s *scene) forgetCrashes() {
	pod := s.worker()
	if slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount >= 2 }) {
		require.NoError(s, s.removeAtOnce(pod))
		s.replacementUp(time.Now())
	}
}

// movedAgain is when a request's workflow first started an activity after a fault. It started none if it had ended by then.
// Of an activity that was tried several times, the history has only the last start.
func (s *scene) movedAgain(request v1alpha1.Request, struck time.Time) (moved time.Time, interrupted bool) {
	connection := s.temporal()
	s.noneRuns(connection, request.WorkflowID())
	for _, event := range s.history(connection, request.WorkflowID(), "").GetEvents() {
		if at := event.GetEventTime().AsTime(); event.GetEventType() == enums.EVENT_TYPE_ACTIVITY_TASK_STARTED && at.After(struck) {
			return at, true
		}
	}
	return time.Time{}, false
}
