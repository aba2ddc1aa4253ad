package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/manifest"
	"github.com/holdfast-db/holdfast/internal/names"
)

// withFiles makes a command that reads manifests.
func (a *app) withFiles(command *cobra.Command, run func(context.Context, []*v1alpha1.DatabaseCluster) error) *cobra.Command {
	var paths []string
	command.Flags().StringArrayVarP(&paths, "filename", "f", nil, "A YAML or JSON file of DatabaseClusters, or - for standard input; may be repeated")
	cobra.CheckErr(command.MarkFlagRequired("filename"))
	return a.connected(command, func(ctx context.Context, _ []string) error {
		var clusters []*v1alpha1.DatabaseCluster
		for _, path := range paths {
			read, err := a.readFile(path)
			if err != nil {
				return fault.Final("%s: %w", path, err)
			}
			clusters = append(clusters, read...)
		}
		if err := a.place(clusters); err != nil {
			return err
		}
		return run(ctx, clusters)
	})
}

func (a *app) readFile(path string) ([]*v1alpha1.DatabaseCluster, error) {
	in := io.NopCloser(a.In)
	if path != "-" {
		var err error
		if in, err = os.Open(path); err != nil {
			return nil, errors.Unwrap(err)
		}
	}
	defer in.Close()
	return manifest.Read(in)
}

// place gives each cluster its namespace, by kubectl's rules.
func (a *app) place(clusters []*v1alpha1.DatabaseCluster) error {
	seen := map[names.Cluster]bool{}
	for _, cluster := range clusters {
		if cluster.Namespace = cmp.Or(cluster.Namespace, a.namespace); a.namespaceGiven && cluster.Namespace != a.namespace {
			return fault.Final("%s: metadata.namespace is %s, but --namespace is %s", cluster.Name, cluster.Namespace, a.namespace)
		}
		if seen[names.Of(cluster)] {
			return fault.Final("%s: the cluster is given twice", cluster.Name)
		}
		seen[names.Of(cluster)] = true
	}
	return nil
}

func about(cluster *v1alpha1.DatabaseCluster, err error) error {
	if err == nil || cluster.Name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", oneLine(cluster.Name), err)
}

func (a *app) applyCommand() *cobra.Command {
	return a.waiting(a.withFiles(&cobra.Command{
		Use: "apply -f FILE", Short: "Create or change clusters",
		Long: "Create or change clusters. If any of them is refused, none is changed. Applying a spec that has stalled tries it again.",
	}, func(ctx context.Context, clusters []*v1alpha1.DatabaseCluster) error {
		var refusals error
		for _, cluster := range clusters[1:] { // Apply checks the first before it changes anything.
			refusals = errors.Join(refusals, about(cluster, a.client.Check(ctx, cluster)))
		}
		if refusals != nil {
			return errors.Join(about(clusters[0], a.client.Check(ctx, clusters[0])), refusals)
		}
		var tasks []task
		for _, cluster := range clusters {
			before, _ := a.client.Get(ctx, cluster.Namespace, cluster.Name) // Apply reports any trouble.
			request, err := a.client.Apply(ctx, cluster)
			if err != nil {
				return about(cluster, err)
			}
			t := clusterTask(request)
			t.unchanged = before.Request() == request && !before.Awaits(request)
			tasks = append(tasks, t)
		}
		return a.follow(ctx, v1alpha1.Succeeded, tasks...)
	}))
}
