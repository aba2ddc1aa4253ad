package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// ErrJobFailed marks the end of a Job that did not succeed.
var ErrJobFailed = errors.New("failed")

// Working reports whether a pod has begun its work and not ended. Its phase is Pending while an init container runs.
func Working(pod *corev1.Pod) bool {
	began := slices.ContainsFunc(pod.Status.InitContainerStatuses, func(s corev1.ContainerStatus) bool { return s.State.Waiting == nil })
	stuck := slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(s corev1.ContainerStatus) bool {
		return s.State.Waiting != nil && s.State.Waiting.Message != "" // As for a later container's image.
	})
	return pod.DeletionTimestamp == nil && (pod.Status.Phase == corev1.PodRunning || pod.Status.Phase == corev1.PodPending && began && !stuck)
}

// JobResult returns a *Pending until a one-pod Job has ended. It returns the pod too, once that has begun its work.
func (c *Client) JobResult(ctx context.Context, job *batchv1.Job) (*corev1.Pod, error) {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, Labelled(job.Namespace, labels.Set{batchv1.ControllerUidLabel: string(job.UID)})); err != nil {
		return nil, err
	}
	if len(pods.Items) == 0 {
		if job.Status.Failed > 0 || job.Status.Succeeded > 0 {
			return nil, fmt.Errorf("%s %w: its pod was deleted", Describe(job), ErrJobFailed)
		}
		return nil, c.Podless(ctx, job)
	}
	pod := &pods.Items[0]
	if pod.Status.Phase == corev1.PodSucceeded {
		return pod, nil
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if exited := status.State.Terminated; exited != nil && exited.ExitCode != 0 {
			log, _ := c.Logs(ctx, pod, status.Name, 200) // The status has only its last 2 kB, and serves without it.
			return pod, fmt.Errorf("%s %w with code %d (%s): %s", Describe(job), ErrJobFailed, exited.ExitCode, exited.Reason, gist(cmp.Or(string(log), exited.Message)))
		}
	}
	if Working(pod) {
		return pod, Busy("pod %s is running on node %s", pod.Name, pod.Spec.NodeName)
	}
	if pod.Status.Phase == corev1.PodFailed {
		return nil, fmt.Errorf("%s %w: %s %s", Describe(job), ErrJobFailed, pod.Status.Reason, pod.Status.Message)
	}
	if err := c.Obstacle(ctx, pod); err != nil {
		return nil, err
	}
	return nil, Waiting("pod %s is finishing", pod.Name)
}
