package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

func (a *app) clusters(ctx context.Context, namespace string) (*v1alpha1.DatabaseClusterList, error) {
	list := &v1alpha1.DatabaseClusterList{}
	return list, a.kube.List(ctx, list, client.InNamespace(namespace))
}

// lister makes a command that prints a row for each resource of a kind. Row is nil for one to leave out.
func (a *app) lister(command *cobra.Command, list client.ObjectList, columns []string, row func(client.Object) []string) *cobra.Command {
	everywhere := command.Flags().BoolP("all-namespaces", "A", false, "List those of every namespace")
	return a.formatted(a.connected(command, func(ctx context.Context, _ []string) error {
		namespace, where, firstColumn := a.namespace, " in namespace "+a.namespace, 1
		if *everywhere {
			namespace, where, firstColumn = "", "", 0
		}
		if err := a.kube.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return err
		}
		var shown []runtime.Object
		rows := [][]string{append([]string{"NAMESPACE", "NAME"}, columns...)[firstColumn:]}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			resource := typed(item.(client.Object))
			if cells := row(resource); cells != nil {
				for i := range cells {
					cells[i] = oneLine(cells[i])
				}
				shown, rows = append(shown, resource), append(rows, append([]string{resource.GetNamespace(), resource.GetName()}, cells...)[firstColumn:])
			}
			return nil
		})
		switch err = cmp.Or(err, meta.SetList(list, shown)); {
		case err != nil:
			return err
		case a.format != "":
			return printData(a, typed(list))
		case len(shown) == 0:
			fmt.Fprintf(a.ErrOut, "There are no %s%s.\n", strings.TrimPrefix(command.Short, "List "), where)
			return nil
		}
		return table(a.Out, rows)
	}))
}

func (a *app) listCommand() *cobra.Command {
	return a.lister(&cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List clusters"}, &v1alpha1.DatabaseClusterList{},
		[]string{"ENGINE", "INSTANCES", "STATE", "AGE"}, func(item client.Object) []string {
			cluster := item.(*v1alpha1.DatabaseCluster)
			return []string{engineOf(cluster), strconv.Itoa(int(cluster.Spec.Instances)), state(cluster), age(cluster.CreationTimestamp)}
		})
}

func engineOf(cluster *v1alpha1.DatabaseCluster) string {
	spec := cluster.Spec.WithDefaults()
	return oneLine(string(spec.Engine) + " " + cmp.Or(cluster.Status.Version, string(spec.Version)))
}

// state is a few words for a cluster.
func state(cluster *v1alpha1.DatabaseCluster) string {
	text := "Not ready"
	if meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionReady) {
		text = "Ready"
	} else if cluster.Status.Hibernated {
		text = "Hibernated"
	} else if reason := cluster.Condition(v1alpha1.ConditionReady).Reason; reason != "" && cluster.Status.Operation == nil {
		text += " (" + oneLine(reason) + ")"
	}
	switch pending := cluster.Pending(); {
	case cluster.Paused() && cluster.Status.Operation == nil:
		return text + ", paused"
	case cluster.Status.Operation != nil:
		return text + ", " + string(cluster.Status.Operation.Type) + " running"
	case cluster.Deferred():
		return text + ", Upgrade waits for the " + strings.ToLower(oneLine(string(cluster.Status.Deferred.For)))
	case len(pending) > 0:
		return text + ", " + string(pending[0].Type) + " queued"
	case cluster.Stalled():
		return text + ", stalled"
	}
	return text
}

func (a *app) historyCommand() *cobra.Command {
	return a.formatted(a.named(&cobra.Command{Use: "history NAME", Short: "Show a cluster's last operations, and who asked for them"},
		func(ctx context.Context, name string) error {
			cluster, err := a.client.Get(ctx, a.namespace, name)
			if err != nil {
				return err
			}
			if a.format != "" {
				return printData(a, append([]v1alpha1.Outcome{}, cluster.Status.History...))
			}
			rows := [][]string{{"OPERATION", "RESULT", "AGE", "TOOK", "BY", "WORKFLOW", "MESSAGE"}}
			row := func(run v1alpha1.Run, result, took, message string) {
				rows = append(rows, []string{string(run.Type), result, age(run.StartedAt), took, oneLine(run.RequestedBy), run.WorkflowID, oneLine(message)})
			}
			if op := cluster.Status.Operation; op != nil {
				row(op.Run, "Running", "", op.Text())
			}
			for _, past := range cluster.Status.History {
				row(past.Run, string(past.Result), past.FinishedAt.Sub(past.StartedAt.Time).String(), past.Message)
			}
			return table(a.Out, rows)
		}))
}
