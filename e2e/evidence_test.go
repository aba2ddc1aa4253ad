//go:build cluster

package e2e

import (
	"context"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/doctor"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/k8s"
)

func (s *scene) worker() *corev1.Pod {
	pod := &corev1.Pod{}
	require.NoError(s, s.kube.Get(s.ctx, rig.Worker, pod))
	return pod
}

// temporalAddress is a port-forward to the embedded server, which lasts until the test ends.
func (s *scene) temporalAddress() string {
	ctx, cancel := context.WithCancel(s.ctx)
	s.Cleanup(cancel)
	return fmt.Sprintf("127.0.0.1:%d", must(s.kube.Forward(ctx, s.worker(), 0, 7233))(s))
}

func (s *scene) temporal() temporal.Client {
	if s.external != nil {
		return s.external.Client
	}
	connection := must(temporal.Dial(temporal.Options{Identity: "test", HostPort: s.temporalAddress()}))(s)
	s.Cleanup(connection.Close)
	return connection
}

func (s *scene) history(connection temporal.Client, id, run string) *history.History {
	events := connection.GetWorkflowHistory(s.ctx, id, run, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	all := &history.History{}
	for events.HasNext() {
		all.Events = append(all.Events, must(events.Next())(s))
	}
	return all
}

// histories has every workflow whose ID starts with the namespace.
func (s *scene) histories() map[string]*history.History {
	connection, all := s.temporal(), map[string]*history.History{}
	list := must(connection.ListWorkflow(s.ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowId STARTS_WITH '" + s.Namespace + ".'"}))(s)
	for _, run := range list.GetExecutions() {
		id := run.GetExecution()
		all[id.GetWorkflowId()+"/"+id.GetRunId()] = s.history(connection, id.GetWorkflowId(), id.GetRunId())
	}
	return all
}

func (s *scene) events() []corev1.Event {
	var events corev1.EventList
	require.NoError(s, s.kube.List(s.ctx, &events, client.InNamespace(s.Namespace)))
	return events.Items
}

// logs has the last lines of each container of the cluster and the worker.
func (s *scene) logs(lines int64) string {
	var all strings.Builder
	for _, pod := range append(s.live().Pods, must(doctor.Workers(s.ctx, s.kube, rig.Worker.Namespace))(s)...) {
		for _, container := range append(pod.Spec.InitContainers, pod.Spec.Containers...) {
			log, _ := s.kube.Logs(s.ctx, &pod, container.Name, lines) // It may not have started.
			fmt.Fprintf(&all, "--- %s/%s\n%s", pod.Name, container.Name, log)
		}
	}
	return all.String()
}

// explain prints what a failed test needs to be understood.
func (s *scene) explain() {
	var text strings.Builder
	if cluster, err := s.client.Get(s.ctx, s.Namespace, s.Name); err == nil {
		fmt.Fprintf(&text, "--- status\n%+v\n%+v\n", cluster.Status.Operation, cluster.Status.Conditions)
	}
	var (
		databases v1alpha1.DatabaseList
		users     v1alpha1.DatabaseUserList
	)
	_, _ = s.kube.List(s.ctx, &databases, client.InNamespace(s.Namespace)), s.kube.List(s.ctx, &users, client.InNamespace(s.Namespace))
	for _, database := range databases.Items {
		fmt.Fprintln(&text, database.Name, database.Status.Verdict())
	}
	for _, user := range users.Items {
		fmt.Fprintln(&text, user.Name, user.Status.Verdict())
	}
	for _, event := range s.events() {
		if event.Type == corev1.EventTypeWarning && event.Reason != "Unhealthy" { // Each start of a pod fails its probe at first.
			fmt.Fprintf(&text, "%s %s: %s\n", event.LastTimestamp.Format("15:04:05"), event.InvolvedObject.Name, event.Message)
		}
	}
	s.Log(text.String(), s.logs(25))
	text.Reset()
	for id, h := range s.histories() {
		fmt.Fprintln(&text, "--- workflow", id)
		for _, event := range h.GetEvents() {
			if note := string(event.GetUserMetadata().GetSummary().GetData()) + event.GetActivityTaskFailedEventAttributes().GetFailure().GetMessage(); note != "" {
				fmt.Fprintln(&text, event.GetEventTime().AsTime().Format("15:04:05.0"), note)
			}
		}
	}
	s.Log(text.String())
}

// leftovers names every object of the cluster.
func (s *scene) leftovers() []string {
	var found []string
	for _, list := range append(engine.ObjectKinds(), &appsv1.StatefulSetList{}, &batchv1.JobList{}, &corev1.PodList{},
		&corev1.PersistentVolumeClaimList{}, &corev1.SecretList{}, &v1alpha1.BackupList{}) {
		if err := s.kube.List(s.ctx, list, k8s.Labelled(s.Namespace, s.Labels())); !k8s.UnknownKind(err) {
			require.NoError(s, err)
		}
		require.NoError(s, meta.EachListItem(list, func(item runtime.Object) error {
			found = append(found, k8s.Describe(item.(client.Object)))
			return nil
		}))
	}
	return found
}
