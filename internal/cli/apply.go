package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/starter"
)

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
