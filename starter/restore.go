package starter

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/preflight"
)

// CheckRestore refuses a point that the cluster's backups do not reach. It returns the label of the backup that a restore
// would start from, if that is known.
func (c *Client) CheckRestore(ctx context.Context, namespace, name string, point v1alpha1.RestorePoint) (string, error) {
	if err := fault.Invalid(point.Validate(nil)); err != nil {
		return "", err
	}
	cluster, err := c.Get(ctx, namespace, name)
	if err != nil {
		return "", err
	}
	record, err := inventory.ReadRecord(ctx, c.kube, names.Of(cluster))
	if apierrors.IsForbidden(err) { // The worker checks anyway.
		return "", nil
	}
	if err != nil || record.Applied == nil {
		return "", cmp.Or(err, fault.Final("cluster %s has not been provisioned; to start it from backups, set spec.source", name))
	}
	origin, _, err := preflight.FindOwn(ctx, c.kube, record, point)
	return origin.Base.Label, err
}

// Restore asks for a cluster to go back to a point. Later writes are left behind on its present volumes, which are kept
// until Act is asked for a Discard. A Rollback goes back to them.
func (c *Client) Restore(ctx context.Context, namespace, name string, point v1alpha1.RestorePoint) (v1alpha1.Request, error) {
	if _, err := c.CheckRestore(ctx, namespace, name, point); err != nil {
		return v1alpha1.Request{}, err
	}
	return c.act(ctx, namespace, name, v1alpha1.Action{Type: v1alpha1.OperationRestore, Point: point})
}
