package patroni

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// Patroni keeps its state in the annotations of ConfigMaps that are named after the scope.
const (
	configSuffix   = "-config"
	leaderSuffix   = "-leader"
	syncSuffix     = "-sync"
	failoverSuffix = "-failover"
)

// Election is what the members have agreed. It names them by their pods.
type Election struct {
	// Leader holds the lock. It is empty between two primaries.
	Leader string
	// LastLeader stays when the lock is released.
	LastLeader string
	// Voters are the standbys that confirm commits.
	Voters []string
	// Switching is set from a switchover's request until the new primary has taken over.
	Switching bool
	// SystemID is nil until a member begins a bootstrap, and then empty until one has data.
	SystemID *string
}

// ReadElection reads the state of one epoch. A cluster that never got an epoch has held no election.
func ReadElection(ctx context.Context, kube *k8s.Client, cluster names.Cluster, epoch string) (Election, error) {
	if epoch == "" {
		return Election{}, nil
	}
	scope := cluster.Scope(epoch)
	var list corev1.ConfigMapList
	err := kube.List(ctx, &list, k8s.Labelled(cluster.Namespace, cluster.With(names.LabelScope, scope)))
	var election Election
	for _, state := range list.Items {
		switch strings.TrimPrefix(state.Name, scope) {
		case configSuffix:
			if id, begun := state.Annotations["initialize"]; begun {
				election.SystemID = &id
			}
		case leaderSuffix:
			election.Leader = state.Annotations["leader"]
		case syncSuffix:
			election.LastLeader, election.Voters = state.Annotations["leader"], strings.Split(state.Annotations["sync_standby"], ",")
		case failoverSuffix:
			election.Switching = state.Annotations["member"] != ""
		}
	}
	return election, err
}

// ForgetElection keeps the configuration, whose note that the cluster was initialised stops an empty instance from starting another.
func ForgetElection(ctx context.Context, kube *k8s.Client, cluster names.Cluster, epoch string) error {
	return kube.Sweep(ctx, k8s.Sweep{
		Kinds: []client.ObjectList{&corev1.ConfigMapList{}}, Selector: k8s.Labelled(cluster.Namespace, cluster.With(names.LabelScope, cluster.Scope(epoch))),
		Spare: func(state client.Object) bool { return strings.HasSuffix(state.GetName(), configSuffix) },
	})
}

// The states of a member that Holdfast acts on.
const (
	StateRunning     = "running"
	StateStarting    = "starting"
	StateStopped     = "stopped"
	StateCloning     = "creating replica"
	StateStartFailed = "start failed"
)

// State is what Patroni last said of its server. It is empty until Patroni has started.
func State(pod *corev1.Pod) string {
	var status struct {
		State string `json:"state"`
	}
	_ = json.Unmarshal([]byte(pod.Annotations["status"]), &status) // No status is no state.
	return status.State
}
