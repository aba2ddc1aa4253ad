package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/access"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/manifest"
	"github.com/holdfast-db/holdfast/k8s"
)

// bundle is what files hold.
type bundle struct {
	clusters []*v1alpha1.DatabaseCluster
	// access has the Databases first, which spares their users a wait.
	access []v1alpha1.Access
}

// withFiles makes a command that reads manifests.
func (a *app) withFiles(command *cobra.Command, run func(context.Context, bundle) error) *cobra.Command {
	var paths []string
	command.Flags().StringArrayVarP(&paths, "filename", "f", nil, "A YAML or JSON file of DatabaseClusters, Databases and DatabaseUsers, or - for standard input; may be repeated")
	cobra.CheckErr(command.MarkFlagRequired("filename"))
	return a.connected(command, func(ctx context.Context, _ []string) error {
		var resources []client.Object
		for _, path := range paths {
			read, err := interruptible(ctx, func() ([]client.Object, error) { return a.readFile(path) })
			if err != nil {
				return fault.Final("%s: %w", path, err)
			}
			resources = append(resources, read...)
		}
		b, err := a.place(resources)
		if err == nil {
			err = b.validate()
		}
		if err != nil {
			return err
		}
		return run(ctx, b)
	})
}

func (a *app) readFile(path string) ([]client.Object, error) {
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

// place gives each resource its namespace, by kubectl's rules.
func (a *app) place(resources []client.Object) (b bundle, err error) {
	seen := map[string]bool{}
	for _, resource := range resources {
		namespace := cmp.Or(resource.GetNamespace(), a.namespace)
		if resource.SetNamespace(namespace); a.namespaceGiven && namespace != a.namespace {
			return b, about(resource, fault.Final("metadata.namespace is %s, but --namespace is %s", namespace, a.namespace))
		}
		key := namespace + "/" + k8s.Describe(resource)
		if seen[key] {
			return b, about(resource, fault.Final("it is given twice"))
		}
		seen[key] = true
		switch r := resource.(type) {
		case *v1alpha1.DatabaseCluster:
			b.clusters = append(b.clusters, r)
		case v1alpha1.Access:
			b.access = append(b.access, r)
		}
	}
	slices.SortStableFunc(b.access, func(x, y v1alpha1.Access) int { return cmp.Compare(x.ResourceKind(), y.ResourceKind()) })
	return b, nil
}

// validate makes the checks that need no request, so that a slip at the end of a long file is refused at once.
func (b bundle) validate() error {
	var errs []error
	for _, cluster := range b.clusters {
		errs = append(errs, about(cluster, fault.Invalid(cluster.Validate())))
	}
	for _, resource := range b.access {
		errs = append(errs, about(resource, access.Validate(resource)))
	}
	return errors.Join(errs...)
}

func about(resource client.Object, err error) error {
	if err == nil || resource.GetName() == "" {
		return err
	}
	return fmt.Errorf("%s: %w", oneLine(strings.TrimPrefix(k8s.Describe(resource), "DatabaseCluster ")), err)
}
