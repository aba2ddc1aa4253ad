package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
)

func (a *app) statusCommand() *cobra.Command {
	var wait bool
	command := &cobra.Command{Use: "status NAME", Short: "Show a cluster's state, instances and backups"}
	command.Flags().BoolVarP(&wait, "wait", "w", false, "Follow the running operation instead, or else the running backups, and exit with the outcome")
	return a.timed(a.named(command, func(ctx context.Context, name string) error {
		cluster, err := a.client.Get(ctx, a.namespace, name)
		if err != nil {
			return err
		}
		if !wait {
			return a.status(ctx, cluster)
		}
		tasks, err := a.openTasks(ctx, cluster)
		if err != nil {
			return err
		}
		if len(tasks) == 0 {
			tasks = []task{clusterTask(lastAsked(cluster))}
		}
		return a.follow(ctx, v1alpha1.Succeeded, tasks...)
	}))
}

// lastAsked is the request whose outcome is the answer once nothing runs. It is the spec, unless that is in place and an action has followed.
func lastAsked(cluster *v1alpha1.DatabaseCluster) v1alpha1.Request {
	spec := cluster.Request()
	for _, outcome := range cluster.Status.History {
		switch {
		case outcome.WorkflowID == spec.WorkflowID():
			spec.Type = outcome.Type
			return spec
		case outcome.Action > 0 && outcome.Cause == "" && !cluster.Stalled(): // One with a cause is Holdfast's own.
			return cluster.ActionRequest(v1alpha1.Action{Type: outcome.Type, Number: outcome.Action})
		}
	}
	return spec
}

func (a *app) openTasks(ctx context.Context, cluster *v1alpha1.DatabaseCluster) (tasks []task, err error) {
	for _, request := range cluster.Pending() {
		tasks = append(tasks, clusterTask(request))
	}
	if tasks != nil {
		return tasks, nil
	}
	return a.openBackups(ctx, cluster.Name)
}

func (a *app) status(ctx context.Context, cluster *v1alpha1.DatabaseCluster) error {
	if a.format != "" {
		return printData(a, typed(cluster))
	}
	id := names.Of(cluster)
	live, liveErr := inventory.Read(ctx, a.kube, id)
	backups, backupsErr := a.client.Backups(ctx, a.namespace, cluster.Name)
	if err := errors.Join(liveErr, backupsErr); err != nil {
		return err
	}
	rows := [][]string{{"Cluster:", cluster.Namespace + "/" + cluster.Name + ", " + engineOf(cluster)}, {"State:", state(cluster)}}
	if op := cluster.Status.Operation; op != nil {
		rows = append(rows, []string{"Step:", oneLine(op.Step)})
		if op.WaitingFor != "" {
			rows = append(rows, []string{"Waiting for:", oneLine(op.WaitingFor)})
		}
	}
	if cluster.Deferred() {
		rows = append(rows, []string{"The spec waits:", oneLine(cluster.Status.Deferred.Message)})
	}
	if cluster.Stalled() {
		stalled := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionStalled)
		rows = append(rows, []string{stalled.Reason + ":", oneLine(stalled.Message)})
	}
	rows = append(append(rows, conditionRows(cluster)...),
		[]string{"Connect:", fmt.Sprintf("Service %s, Secret %s", id.Host(id.ReadWrite()), id.AppSecret())},
		[]string{"Standbys:", standbys(cluster, live)},
		[]string{"Backups:", backupState(cluster, backups)})
	if shelved := cluster.Status.Shelved; len(shelved) > 0 {
		rows = append(rows, []string{"Set aside:", shelvedText(shelved) + "; see: holdfast rollback, holdfast discard"})
	}
	if err := table(a.Out, rows); err != nil || len(live.Instances(id)) == 0 {
		return err
	}
	fmt.Fprintln(a.Out)
	return table(a.Out, a.instanceRows(ctx, cluster, live))
}

// conditionRows has those that call for attention.
func conditionRows(cluster *v1alpha1.DatabaseCluster) (rows [][]string) {
	for _, kind := range []string{v1alpha1.ConditionAvailable, v1alpha1.ConditionReplicating, v1alpha1.ConditionPooling, v1alpha1.ConditionArchiving, v1alpha1.ConditionRestorable} {
		found := cluster.Condition(kind)
		echo := found.Reason == v1alpha1.ReasonNoPrimary && kind != v1alpha1.ConditionAvailable
		if found.Status == metav1.ConditionFalse && v1alpha1.Applies(found) && !echo {
			rows = append(rows, []string{"Not " + strings.ToLower(kind) + ":", oneLine(found.Message)})
		}
	}
	for _, kind := range []string{v1alpha1.ConditionUpdatePending, v1alpha1.ConditionPaused} {
		if found := cluster.Condition(kind); found.Status == metav1.ConditionTrue {
			rows = append(rows, []string{kind + ":", oneLine(found.Message)})
		}
	}
	return rows
}

// standbys goes by the pods, so it is right also while no worker keeps the conditions so.
func standbys(cluster *v1alpha1.DatabaseCluster, live *inventory.Inventory) string {
	ready := slices.DeleteFunc(live.Instances(names.Of(cluster)), func(name string) bool { return name == live.Primary() || !live.Ready(name) })
	switch {
	case cluster.Status.Hibernated:
		return "none runs, since " + cluster.Hibernation()
	case live.Primary() == "":
		return "NO PRIMARY: the cluster accepts no writes"
	case len(ready) > 0:
		return fmt.Sprintf("%d of %d ready", len(ready), cluster.Spec.Instances-1)
	case cluster.Spec.Instances == 1:
		return "NO STANDBY: there is one copy of the data, and nothing to fail over to; raise spec.instances"
	}
	return "NO STANDBY is ready: there is nothing to fail over to"
}

func backupState(cluster *v1alpha1.DatabaseCluster, backups []v1alpha1.Backup) string {
	if len(cluster.Spec.Backups.Repositories) == 0 {
		return "NO BACKUPS: no repository is set; add one to spec.backups.repositories"
	}
	var good, newer string
	for _, backup := range backups { // Oldest first.
		switch status := backup.Status; {
		case status.Phase == v1alpha1.BackupSucceeded && status.Epoch == cluster.Status.Epoch:
			good, newer = fmt.Sprintf("the last good one is %s, taken %s ago", backup.Name, age(*status.FinishedAt)), ""
		case status.Phase == v1alpha1.BackupFailed:
			newer = fmt.Sprintf("; %s failed: %s", backup.Name, oneLine(status.Message))
		case !status.Phase.Ended():
			newer = fmt.Sprintf("; %s is running", backup.Name)
		}
	}
	return cmp.Or(good, "NO BACKUPS: none has succeeded yet") + newer
}
