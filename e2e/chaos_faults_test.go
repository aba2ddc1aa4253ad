//go:build cluster && chaos

package e2e

import (
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/names"
)

// striking injects a fault, and returns what it hit. That is empty if there was nothing to hit.
type striking func(s *scene, aim int) (target string, mend func())

// disturbance is a kind of fault.
type disturbance struct {
	strike striking
	// weight is how often it is drawn.
	weight int
	// longest is how long it may last. It lasts at least half of that.
	longest time.Duration
	// harmless says that it touches no database, so every operation must succeed.
	harmless bool
	// replaces says that Kubernetes starts a part of the worker's pod again, and timed that this part includes the worker.
	replaces, timed bool
	// leavesClients says that a primary may lose its standbys, and not its clients.
	leavesClients bool
}

// nodeOutage makes most last longer than Patroni's default ttl, after which a failover begins.
const nodeOutage = 32 * time.Second

var disturbances = map[string]disturbance{
	"kill-worker":   {strike: killingContainer("worker"), weight: 4, harmless: true, replaces: true, timed: true},
	"kill-temporal": {strike: killingContainer("temporal"), weight: 2, harmless: true, replaces: true},
	"delete-worker": {strike: deleteWorker, weight: 1, harmless: true, replaces: true, timed: true},
	"stop-api":      {strike: stopAPI, weight: 1, longest: 16 * time.Second, harmless: true},
	"cut-s3":        {strike: cutS3, weight: 2, longest: 12 * time.Second},
	"kill-pod":      {strike: hittingPod(killProcesses), weight: 5},
	"delete-pod":    {strike: hittingPod((*scene).removeAtOnce), weight: 5},
	"kill-node":     {strike: hittingNode("kill"), weight: 1, longest: nodeOutage},
	"cut-node":      {strike: hittingNode("cut"), weight: 1, longest: nodeOutage},
	"isolate-node":  {strike: hittingNode("isolate"), weight: 1, longest: nodeOutage, leavesClients: true},
}

func mendsItself() {}

func killingContainer(name string) striking {
	return func(s *scene, _ int) (string, func()) {
		if rig.Local(s.ctx, "kill", rig.Worker.Namespace, rig.Worker.Name, name) != nil { // Its node may just have come back.
			return "", mendsItself
		}
		return rig.Worker.Name, mendsItself
	}
}

func deleteWorker(s *scene, _ int) (string, func()) {
	require.NoError(s, s.removeAtOnce(s.worker()))
	return rig.Worker.Name, mendsItself
}

func stopAPI(s *scene, _ int) (string, func()) {
	return "and the controllers", s.fault([]string{"stop-api"}, []string{"start-api"})
}

// cutS3 also breaks the connections that are open. deploy/chaos has the same rule, to remove it after an interrupt.
func cutS3(s *scene, _ int) (string, func()) {
	const rule = " INPUT -p tcp --dport 8333 -j REJECT --reject-with tcp-reset"
	return "from all clients", s.fault(strings.Fields("exec iptables --wait -I"+rule), strings.Fields("exec iptables --wait -D"+rule))
}

// aimedPod is the primary half of the time, and otherwise any running pod of the cluster, a Job's too. It may be nil.
func (s *scene) aimedPod(aim int) *corev1.Pod {
	live := s.live()
	if primary := live.Primary(); primary != "" && aim%2 == 0 && live.Pod(primary).DeletionTimestamp == nil {
		return live.Pod(primary)
	}
	running := slices.DeleteFunc(live.Pods, func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
	})
	if len(running) == 0 {
		return nil
	}
	return &running[aim/2%len(running)]
}

func describePod(s *scene, pod *corev1.Pod) string {
	return strings.TrimSpace(string(s.spec.Engine) + " " + pod.Name + " " + pod.Labels[names.LabelRole])
}

func hittingPod(hit func(*scene, *corev1.Pod) error) striking {
	return func(s *scene, aim int) (string, func()) {
		pod := s.aimedPod(aim)
		if pod == nil {
			return "", mendsItself
		}
		if hit(s, pod) != nil { // The operation may have stopped it just now.
			return "", mendsItself
		}
		return describePod(s, pod), mendsItself
	}
}

func killProcesses(s *scene, pod *corev1.Pod) error {
	return rig.Local(s.ctx, "kill", pod.Namespace, pod.Name, pod.Spec.Containers[0].Name)
}

// removeAtOnce leaves a second, since with none Kubernetes would start the replacement beside the old pod.
func (s *scene) removeAtOnce(pod *corev1.Pod) error {
	return s.kube.Remove(s.ctx, pod, client.GracePeriodSeconds(1))
}

// hittingNode takes the worker's node if the cluster has no pod.
func hittingNode(verb string) striking {
	return func(s *scene, aim int) (string, func()) {
		worker, pod := s.worker(), s.aimedPod(aim)
		node, holds := worker.Spec.NodeName, []string{}
		if pod != nil {
			node, holds = pod.Spec.NodeName, append(holds, describePod(s, pod))
		}
		if node == worker.Spec.NodeName {
			holds = append(holds, "the worker")
		}
		return node + " with " + strings.Join(holds, " and "), s.fault([]string{verb, node}, []string{"mend", node})
	}
}
