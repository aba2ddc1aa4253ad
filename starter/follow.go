package starter

import (
	"cmp"
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/k8s"
)

// Outcome is how a request ended.
type Outcome struct {
	Result v1alpha1.Result `json:"result,omitempty"`
	// Message is the cause and the remedy. After a success it may be a note.
	Message string `json:"message,omitempty"`
}

var queued = v1alpha1.Progress{Step: "Wait for the worker"}

// Follow waits for a request's outcome, and tells report, if it is set, of each step and what it waits for.
// It outlasts restarts of the API server. Ending ctx only stops the following.
func (c *Client) Follow(ctx context.Context, request v1alpha1.Request, report func(v1alpha1.Progress)) (Outcome, error) {
	key := client.ObjectKey{Namespace: request.Namespace, Name: request.Name}
	source, example := k8s.Source{Kind: &v1alpha1.DatabaseClusterList{}, Selector: k8s.Named(key)}, client.Object(&v1alpha1.DatabaseCluster{})
	if request.Type.OfBackup() {
		source.Kind, example = &v1alpha1.BackupList{}, &v1alpha1.Backup{}
	}
	outcome, last := Outcome{}, v1alpha1.Progress{}
	absent := func(store cache.Store) (bool, error) {
		if len(store.ListKeys()) == 0 {
			outcome = removed(request)
		}
		return outcome.Result != "", nil
	}
	_, err := watchtools.UntilWithSync(ctx, c.kube.ListWatch(source), example, absent, func(event watch.Event) (bool, error) {
		var progress v1alpha1.Progress
		if outcome, progress = read(request, event); report != nil && outcome.Result == "" && progress != last {
			report(progress)
		}
		last = progress
		return outcome.Result != "", nil
	})
	if err != nil {
		return outcome, cmp.Or(ctx.Err(), err)
	}
	return outcome, nil
}

func removed(request v1alpha1.Request) Outcome {
	if request.Type == v1alpha1.OperationTeardown || request.Type == v1alpha1.OperationExpire {
		return Outcome{Result: v1alpha1.Succeeded}
	}
	return Outcome{Result: v1alpha1.Superseded, Message: "the resource was deleted"}
}

// read gives a request's outcome, or else its progress.
func read(request v1alpha1.Request, event watch.Event) (Outcome, v1alpha1.Progress) {
	if event.Type == watch.Deleted || event.Object.(client.Object).GetUID() != request.UID {
		return removed(request), queued
	}
	if backup, ok := event.Object.(*v1alpha1.Backup); ok {
		return readBackup(request, backup), cmp.Or(backup.Status.Progress, queued)
	}
	return readCluster(request, event.Object.(*v1alpha1.DatabaseCluster))
}

func readBackup(request v1alpha1.Request, backup *v1alpha1.Backup) Outcome {
	switch errand, _ := backup.Errand(request.Type); {
	case request.Type != v1alpha1.OperationBackup && errand.Number >= request.Action:
		return Outcome{Result: errand.Result, Message: errand.Message}
	case request.Type != v1alpha1.OperationBackup || !backup.Status.Phase.Ended():
		return Outcome{}
	case backup.Status.Phase == v1alpha1.BackupExpired:
		return Outcome{Result: v1alpha1.Succeeded}
	}
	return Outcome{Result: v1alpha1.Result(backup.Status.Phase), Message: backup.Status.Message}
}

func readCluster(request v1alpha1.Request, cluster *v1alpha1.DatabaseCluster) (Outcome, v1alpha1.Progress) {
	if request.Type == v1alpha1.OperationTeardown && cluster.DeletionTimestamp != nil {
		request = cluster.Request() // A teardown that takes over finishes the same job.
	}
	id, op := request.WorkflowID(), cluster.Status.Operation
	if op != nil && op.WorkflowID == id {
		return Outcome{}, op.Progress
	}
	if cluster.Generation < request.Generation || cluster.Awaits(request) {
		if held := cluster.Holds(request.Type); held != "" {
			return Outcome{}, v1alpha1.Progress{Step: "Wait", WaitingFor: held}
		}
		if d := cluster.Status.Deferred; d != nil && d.WorkflowID == id {
			return Outcome{}, v1alpha1.Progress{Step: "Wait for the " + strings.ToLower(string(d.For)), WaitingFor: d.Message}
		}
		if op != nil {
			return Outcome{}, v1alpha1.Progress{Step: "Wait for the running " + string(op.Type), WaitingFor: op.Text()}
		}
		return Outcome{}, queued
	}
	for _, past := range cluster.Status.History {
		if past.WorkflowID == id {
			return Outcome{Result: past.Result, Message: past.Message}, queued
		}
	}
	if request.Action > 0 || cluster.Supersedes(request.Serial) {
		return Outcome{Result: v1alpha1.Superseded, Message: "a newer request took over"}, queued
	}
	// Later switchovers have pushed it out of the history.
	if stalled := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil {
		return Outcome{Result: v1alpha1.Result(stalled.Reason), Message: stalled.Message}, queued
	}
	return Outcome{Result: v1alpha1.Succeeded}, queued
}
