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
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/access"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/manifest"
	"github.com/holdfast-db/holdfast/k8s"
	"github.com/holdfast-db/holdfast/starter"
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
			read, err := a.readFile(path)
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

// forEach does the same for many resources, a few at a time.
func forEach[T any](resources []v1alpha1.Access, do func(v1alpha1.Access) (T, error)) ([]T, error) {
	var group errgroup.Group
	group.SetLimit(4)
	results, errs := make([]T, len(resources)), make([]error, len(resources))
	for i, resource := range resources {
		group.Go(func() (err error) {
			results[i], err = do(resource)
			errs[i] = about(resource, err)
			return nil
		})
	}
	return results, errors.Join(group.Wait(), errors.Join(errs...))
}

func (a *app) planAccess(ctx context.Context, b bundle) ([]starter.Change, error) {
	return forEach(b.access, func(resource v1alpha1.Access) (starter.Change, error) { return a.client.PlanAccess(ctx, resource) })
}

func (a *app) applyCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "apply -f FILE", Short: "Create or change clusters, databases and users",
		Long: "Create or change clusters, databases and users. If any of them is refused, none is changed. Applying a spec that has stalled tries it again.",
	}
	yes, now := command.Flags().BoolP("yes", "y", false, "Approve a major upgrade, if its rehearsal passes"), nowFlag(command)
	return a.waiting(a.withFiles(command, func(ctx context.Context, b bundle) error {
		for _, cluster := range b.clusters {
			if *yes {
				metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.AnnotationApprove, string(cluster.Spec.Version))
			}
		}
		return a.apply(ctx, b, *now)
	}))
}

func (a *app) apply(ctx context.Context, b bundle, now bool) error {
	_, refusals := a.planAccess(ctx, b)
	for i, cluster := range slices.Backward(b.clusters) {
		if i > 0 || refusals != nil { // Apply checks the first before it changes anything.
			refusals = errors.Join(about(cluster, a.client.Check(ctx, cluster)), refusals)
		}
	}
	if refusals != nil {
		return refusals
	}
	var tasks []task
	for _, cluster := range b.clusters {
		before, _ := a.client.Get(ctx, cluster.Namespace, cluster.Name) // Apply reports any trouble.
		request, err := a.client.Apply(ctx, cluster)
		if err == nil && now {
			err = a.client.Hurry(ctx, request)
		}
		if err != nil {
			return about(cluster, err)
		}
		t := clusterTask(request)
		t.unchanged = before.Request() == request && !before.Awaits(request)
		tasks = append(tasks, t)
	}
	saved, err := forEach(b.access, func(resource v1alpha1.Access) (v1alpha1.Access, error) { return a.client.ApplyAccess(ctx, resource) })
	if err != nil {
		return err
	}
	if len(saved) > 0 {
		tasks = append(tasks, task{access: saved})
	}
	return a.follow(ctx, v1alpha1.Succeeded, tasks...)
}
