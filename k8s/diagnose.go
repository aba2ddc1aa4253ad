package k8s

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// hopeless are the reasons for a container to wait that seldom pass without a change.
var hopeless = []string{"ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CrashLoopBackOff", "CreateContainerConfigError"}

// PodReady reports whether the pod is ready and not being deleted.
func PodReady(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// Running returns the pod of a single-replica StatefulSet once its containers run, and until then a *Pending.
func (c *Client) Running(ctx context.Context, set client.ObjectKey) (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	exists, err := c.Find(ctx, podOf(set), pod)
	if err != nil {
		return nil, err
	}
	if exists {
		return pod, c.Obstacle(ctx, pod)
	}
	var owner appsv1.StatefulSet
	if exists, err = c.Find(ctx, set, &owner); err != nil {
		return nil, err
	}
	if !exists {
		return nil, Waiting("StatefulSet %s does not exist", set.Name)
	}
	return nil, c.Podless(ctx, &owner)
}

func podOf(set client.ObjectKey) client.ObjectKey {
	return client.ObjectKey{Namespace: set.Namespace, Name: set.Name + "-0"}
}

// Obstacle returns a *Pending that says why the pod's containers have not started or keep stopping, or else nil.
func (c *Client) Obstacle(ctx context.Context, pod *corev1.Pod) error {
	err := c.obstacle(ctx, pod)
	if pending, ok := errors.AsType[*Pending](err); ok {
		pending.Watched = true
	}
	return err
}

func (c *Client) obstacle(ctx context.Context, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return going(pod)
	}
	if pod.Spec.NodeName == "" {
		return c.unscheduled(ctx, pod)
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if trouble := containerTrouble(pod, status); trouble != nil {
			return trouble
		}
	}
	if pod.Status.Phase != corev1.PodPending {
		return nil
	}
	if warning := c.Warning(ctx, pod); warning != "" {
		return Waiting("pod %s cannot start: %s", pod.Name, warning)
	}
	return Waiting("pod %s is starting on node %s", pod.Name, pod.Spec.NodeName)
}

func containerTrouble(pod *corev1.Pod, status corev1.ContainerStatus) *Pending {
	waiting, exited := status.State.Waiting, status.State.Terminated
	if waiting != nil && waiting.Reason == "CrashLoopBackOff" {
		exited = status.LastTerminationState.Terminated
	}
	switch {
	case exited != nil && exited.ExitCode != 0:
		trouble := Waiting("container %s of pod %s exited with code %d (%s): %s",
			status.Name, pod.Name, exited.ExitCode, exited.Reason, gist(exited.Message))
		trouble.Broken = status.RestartCount > 0
		return trouble
	case waiting == nil || waiting.Message == "":
		return nil
	}
	trouble := Waiting("container %s of pod %s cannot start: %s: %s", status.Name, pod.Name, waiting.Reason, waiting.Message)
	trouble.Broken = slices.Contains(hopeless, waiting.Reason)
	return trouble
}

var errorLine = regexp.MustCompile(`(?m)\b(?:(?:FATAL|ERROR)[: ]|error:).*$`)

// gist is a log's first error, which is seldom a consequence of another, or else its last line.
func gist(log string) string {
	log = strings.TrimSpace(log)
	return cmp.Or(errorLine.FindString(log), log[strings.LastIndexByte(log, '\n')+1:])
}

func (c *Client) unscheduled(ctx context.Context, pod *corev1.Pod) error {
	scheduling := condition(pod, corev1.PodScheduled).Message
	var unbound string
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		var claim corev1.PersistentVolumeClaim
		exists, err := c.Find(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: volume.PersistentVolumeClaim.ClaimName}, &claim)
		if err != nil {
			return err
		}
		if !exists || claim.Status.Phase == corev1.ClaimBound {
			continue
		}
		if warning := c.Warning(ctx, &claim); warning != "" {
			return Waiting("volume %s cannot bind: %s", claim.Name, warning)
		}
		unbound = claim.Name
	}
	switch {
	case scheduling != "":
		return Waiting("pod %s cannot be scheduled: %s", pod.Name, scheduling)
	case unbound != "":
		return Waiting("volume %s is not bound yet", unbound)
	}
	return Waiting("pod %s is not scheduled yet", pod.Name)
}

// Podless returns a *Pending that says why a StatefulSet or a Job has no pod.
func (c *Client) Podless(ctx context.Context, owner client.Object) error {
	if warning := c.Warning(ctx, owner); warning != "" {
		return Waiting("%s cannot create its pod: %s", Describe(owner), warning)
	}
	return Waiting("%s has no pod yet", Describe(owner))
}

// Young reports whether an object is in its first moments, when waiting is normal and needs no explanation.
func Young(object client.Object) bool {
	return time.Since(object.GetCreationTimestamp().Time) < 3*time.Second
}

// Warning is the message of the newest warning event about an object. It only adds detail to a reason, so it is empty
// when the events cannot be read.
func (c *Client) Warning(ctx context.Context, object client.Object) string {
	if Young(object) {
		return ""
	}
	var events corev1.EventList
	about := client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "type": corev1.EventTypeWarning}
	if c.List(ctx, &events, client.InNamespace(object.GetNamespace()), about) != nil || len(events.Items) == 0 {
		return ""
	}
	return slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) }).Message
}
