package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/access"
	"github.com/holdfast-db/holdfast/k8s"
	"github.com/holdfast-db/holdfast/starter"
)

// listing is a command that lists one kind of resource, also as "list" below it.
func (a *app) listing(use, kind string, columns []string, row func(v1alpha1.Access) []string) *cobra.Command {
	build := func(command *cobra.Command) *cobra.Command {
		cluster := command.Flags().String("cluster", "", "List only those of this cluster")
		return a.lister(command, access.Ref{Kind: kind}.List(), slices.Concat([]string{"SERVER"}, columns, []string{"STATE", "AGE", "MESSAGE"}), func(item client.Object) []string {
			resource := item.(v1alpha1.Access)
			server, verdict := resource.Server(), resource.State().Verdict()
			if !v1alpha1.Current(resource) {
				verdict = v1alpha1.Verdict{Reason: "Queued"}
			} else if verdict.True {
				verdict.Message = ""
			}
			if *cluster != "" && server.Cluster != *cluster {
				return nil
			}
			return slices.Concat([]string{cmp.Or(server.Cluster, "secret/"+server.AdminSecret)}, row(resource), []string{verdict.Reason, age(item.GetCreationTimestamp()), verdict.Message})
		})
	}
	command := build(&cobra.Command{Use: use, Aliases: []string{use + "s"}, Short: "List " + kind + "s"})
	command.AddCommand(build(&cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List " + kind + "s"}))
	return command
}

func (a *app) databaseCommand() *cobra.Command {
	return a.listing("database", "Database", []string{"DATABASE", "OWNER"}, func(resource v1alpha1.Access) []string {
		return []string{resource.NameOnServer(), cmp.Or(resource.(*v1alpha1.Database).Status.Roles.Owner, "-")}
	})
}

func (a *app) userCommand() *cobra.Command {
	return a.listing("user", "DatabaseUser", []string{"LOGIN", "ACCESS", "SECRET"}, func(resource v1alpha1.Access) []string {
		user := resource.(*v1alpha1.DatabaseUser)
		var grants []string
		for _, grant := range user.Spec.Grants {
			grants = append(grants, grant.Database+":"+string(grant.Access.Usual()))
		}
		return []string{cmp.Or(user.Status.Login, "-"), strings.Join(grants, ","), user.SecretName()}
	})
}

// followAccess shows Databases and DatabaseUsers until each is Ready or refused.
func (a *app) followAccess(ctx context.Context, out io.Writer, resources []v1alpha1.Access) (reports []report, err error) {
	if a.wait {
		resources, err = a.client.AwaitAccess(ctx, func(now v1alpha1.Access) {
			fmt.Fprintf(out, "%s: %s\n", k8s.Describe(now), oneLine(accessText(now)))
		}, resources...)
	}
	for _, resource := range resources {
		verdict := resource.State().Verdict()
		one := report{WorkflowID: v1alpha1.AccessWorkflowID(resource), Request: v1alpha1.Request{
			Type: v1alpha1.OperationType(resource.ResourceKind()), Namespace: resource.GetNamespace(), Name: resource.GetName(), UID: resource.GetUID(),
		}}
		results := map[string]v1alpha1.Result{v1alpha1.ReasonReady: v1alpha1.Succeeded, v1alpha1.ReasonRefused: v1alpha1.Failed, v1alpha1.ReasonRemoved: v1alpha1.Superseded}
		if result := results[verdict.Reason]; a.wait && v1alpha1.Current(resource) && result != "" {
			one.Outcome, err = starter.Outcome{Result: result, Message: verdict.Message}, cmp.Or(err, exitFor(result, v1alpha1.Succeeded))
		} else {
			fmt.Fprintf(out, "%s: saved. To see how it is: holdfast %s -n %s\n", k8s.Describe(resource), cmp.Or(strings.ToLower(strings.TrimPrefix(resource.ResourceKind(), "Database")), "database"), resource.GetNamespace())
		}
		reports = append(reports, one)
	}
	return reports, detached(ctx, err)
}

func accessText(resource v1alpha1.Access) string {
	verdict := resource.State().Verdict()
	if user, ok := resource.(*v1alpha1.DatabaseUser); ok && verdict.True && user.Status.Rotation.GraceEndsAt != nil {
		return verdict.Message + " So does the one before, until " + user.Status.Rotation.GraceEndsAt.UTC().Format(time.RFC3339) + "."
	}
	if user, ok := resource.(*v1alpha1.DatabaseUser); ok && verdict.True && user.Spec.PasswordSecret != nil {
		return verdict.Message + " Its password is still that in Secret " + user.Spec.PasswordSecret.Name + "."
	}
	if verdict.Reason == v1alpha1.ReasonRefused {
		return "failed: " + verdict.Message
	}
	return verdict.Message
}
