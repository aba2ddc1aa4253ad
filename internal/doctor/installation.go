package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

func chartObjects(namespace string) client.ListOption {
	return k8s.Labelled(namespace, names.Workers())
}

// Workers lists the workers' pods that are neither stopping nor over.
func Workers(ctx context.Context, kube client.Reader, namespace string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := kube.List(ctx, &pods, chartObjects(namespace))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	}), err
}

// Setting is the value of one of a worker's environment variables.
func Setting(pod *corev1.PodSpec, name string) string {
	for _, container := range pod.Containers {
		for _, variable := range container.Env {
			if container.Name == "worker" && variable.Name == name {
				return variable.Value
			}
		}
	}
	return ""
}

// installation is the workers as they are asked for, and as they run.
type installation struct {
	namespace string
	// workload is the kind and name of what runs the workers, as kubectl takes them. It is empty if there is nothing.
	workload string
	replicas int32
	template corev1.PodSpec
	pods     []corev1.Pod
}

func (d Doctor) find(ctx context.Context) (installation, error) {
	var (
		sets        appsv1.StatefulSetList
		deployments appsv1.DeploymentList
	)
	pods, err := Workers(ctx, d.Kube, d.Namespace)
	if err == nil {
		err = errors.Join(d.Kube.List(ctx, &sets, chartObjects(d.Namespace)), d.Kube.List(ctx, &deployments, chartObjects(d.Namespace)))
	}
	found := installation{namespace: d.Namespace, pods: pods}
	for _, set := range sets.Items {
		found.workload, found.replicas, found.template = "statefulset/"+set.Name, ptr.Deref(set.Spec.Replicas, 1), set.Spec.Template.Spec
	}
	for _, deployment := range deployments.Items {
		found.workload, found.replicas, found.template = "deployment/"+deployment.Name, ptr.Deref(deployment.Spec.Replicas, 1), deployment.Spec.Template.Spec
	}
	return found, err
}

// namespaces are those that the workers serve. None means all.
func (i installation) namespaces() []string {
	return strings.FieldsFunc(Setting(&i.template, "HOLDFAST_NAMESPACES"), func(r rune) bool { return r == ',' })
}

func (i installation) readiness() Finding {
	for _, pod := range i.pods {
		if !k8s.PodReady(&pod) {
			return failed(fmt.Sprintf("see: kubectl -n %s describe pod %s, and its logs", i.namespace, pod.Name), "pod %s is not ready", pod.Name)
		}
	}
	switch {
	case i.workload == "":
		return failed("install Holdfast, or name its namespace with --holdfast-namespace", "namespace %s has no Holdfast", i.namespace)
	case i.replicas == 0:
		return failed("set the chart's worker.replicas", "%s is scaled to zero", i.workload)
	case len(i.pods) < int(i.replicas):
		return failed(fmt.Sprintf("see: kubectl -n %s describe %s", i.namespace, i.workload), "only %d of %d pods exist", len(i.pods), i.replicas)
	}
	return passed("%d of %d ready", len(i.pods), i.replicas)
}
