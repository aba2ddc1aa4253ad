package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// Delete asks for a teardown. The options take precedence over spec.deletion. Deleting again with other options, or
// after a failure, starts the teardown afresh. A cluster that does not exist gives ErrNoCluster.
func (c *Client) Delete(ctx context.Context, namespace, name string, options v1alpha1.DeleteOptions) (v1alpha1.Request, error) {
	if err := fault.Invalid(options.Validate(field.NewPath("spec"))); err != nil {
		return v1alpha1.Request{}, err
	}
	user := c.whoAmI(ctx)
	var request v1alpha1.Request
	cluster, err := c.change(ctx, namespace, name, func(cluster *v1alpha1.DatabaseCluster) error {
		before := cluster.DeleteOverride()
		wanted := v1alpha1.DeleteOptions{
			Policy: cmp.Or(options.Policy, before.Policy), RunningBackups: cmp.Or(options.RunningBackups, before.RunningBackups),
			AbandonBackups: options.AbandonBackups || before.AbandonBackups,
			FinalBackup:    options.FinalBackup || before.FinalBackup && !options.NoFinalBackup,
			NoFinalBackup:  options.NoFinalBackup || before.NoFinalBackup && !options.FinalBackup,
		}
		request = cluster.Request()
		switch {
		case cluster.Paused():
			return fault.Final("%s", cluster.Holds(v1alpha1.OperationTeardown))
		case options.FinalBackup && len(cluster.Spec.Backups.Repositories) == 0:
			return fault.Final("cluster %s has no repository for a final backup; add one to spec.backups.repositories", name)
		case cluster.DeletionTimestamp == nil:
			// A delete that is refused must leave no options behind for a later one.
			if err := c.kube.Remove(ctx, cluster, client.DryRunAll); err != nil {
				return err
			}
			controllerutil.AddFinalizer(cluster, v1alpha1.Finalizer) // No workflow may have added it yet.
			request.Type = v1alpha1.OperationTeardown
			request.Generation++
		case wanted != before || cluster.Stalled():
			request.Serial = cluster.Retry(user)
		default:
			return nil
		}
		v1alpha1.Annotate(cluster, v1alpha1.AnnotationDeletion, v1alpha1.DeletionOverride{DeleteOptions: wanted, UID: cluster.UID, Generation: request.Generation})
		v1alpha1.Annotate(cluster, v1alpha1.AnnotationRequestedBy, v1alpha1.Requester{User: user, Serial: request.Serial})
		return nil
	})
	if err != nil {
		return request, err
	}
	// Once the options are saved, Ctrl-C must not leave them behind for a later delete.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	if err := c.kube.Remove(ctx, cluster); err != nil {
		return request, errors.Join(err, c.withdrawOptions(ctx, namespace, name))
	}
	return request, nil
}

// withdrawOptions leaves them to a delete that has taken effect, although its answer was lost.
func (c *Client) withdrawOptions(ctx context.Context, namespace, name string) error {
	_, err := c.change(ctx, namespace, name, func(cluster *v1alpha1.DatabaseCluster) error {
		if cluster.DeletionTimestamp == nil {
			delete(cluster.Annotations, v1alpha1.AnnotationDeletion)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("the options may be left in annotation %s, where the next delete would find them: %w", v1alpha1.AnnotationDeletion, err)
	}
	return nil
}
