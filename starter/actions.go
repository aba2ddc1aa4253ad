package starter

import (
	"context"
	"strconv"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Switchover asks for the named instance to become the primary, or any standby that has caught up if the name is empty.
func (c *Client) Switchover(ctx context.Context, namespace, name, to string) (v1alpha1.Request, error) {
	return c.Act(ctx, namespace, name, v1alpha1.OperationSwitchover, to)
}

// Restart asks for every instance to be restarted, one at a time.
func (c *Client) Restart(ctx context.Context, namespace, name string) (v1alpha1.Request, error) {
	return c.Act(ctx, namespace, name, v1alpha1.OperationRestart, "")
}

// Update asks for what this installation would do in another way to be taken up now. An image, if one is given, takes the place of
// the installation's until another does or the major version changes. v1alpha1.DefaultImage goes back to the installation's.
func (c *Client) Update(ctx context.Context, namespace, name, image string) (v1alpha1.Request, error) {
	if strings.ContainsFunc(image, unicode.IsSpace) {
		return v1alpha1.Request{}, fault.Final("image %q must not contain spaces", image)
	}
	return c.act(ctx, namespace, name, v1alpha1.Action{Type: v1alpha1.OperationUpdate, Image: image})
}

// Approve lets the upgrade to the spec's major version go on once it has been rehearsed.
func (c *Client) Approve(ctx context.Context, namespace, name string) (v1alpha1.Request, error) {
	cluster, err := c.change(ctx, namespace, name, func(cluster *v1alpha1.DatabaseCluster) error {
		if !cluster.Awaits(cluster.Request()) || cluster.Request().Type != v1alpha1.OperationUpgrade || string(cluster.Spec.WithDefaults().Version) == cluster.Status.Version {
			return fault.Final("cluster %s has no major upgrade to approve; see: holdfast status %s -n %s", name, name, namespace)
		}
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.AnnotationApprove, string(cluster.Spec.Version))
		return nil
	})
	return cluster.Request(), err
}

// Hurry lets a spec start outside the maintenance window.
func (c *Client) Hurry(ctx context.Context, request v1alpha1.Request) error {
	cluster := &v1alpha1.DatabaseCluster{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}
	return c.kube.Annotate(ctx, cluster, v1alpha1.AnnotationNow, strconv.FormatInt(request.Generation, 10))
}

// RotateCA asks for the cluster's own authority to be replaced. With revoke, the old one has no grace period.
func (c *Client) RotateCA(ctx context.Context, namespace, name string, revoke bool) (v1alpha1.Request, error) {
	return c.act(ctx, namespace, name, v1alpha1.Action{Type: v1alpha1.OperationRotateCA, Revoke: revoke})
}

// Act asks for any operation that is no change of spec. Fence, Unfence, Failover and Rebuild need an instance, and
// interrupt whatever runs. Failover can lose acknowledged writes, and Rebuild destroys what is on the instance's volume.
func (c *Client) Act(ctx context.Context, namespace, name string, kind v1alpha1.OperationType, instance string) (v1alpha1.Request, error) {
	return c.act(ctx, namespace, name, v1alpha1.Action{Type: kind, To: instance})
}

func (c *Client) act(ctx context.Context, namespace, name string, action v1alpha1.Action) (request v1alpha1.Request, err error) {
	kind := action.Type
	action.RequestedBy, action.Token = c.whoAmI(ctx), c.token
	_, err = c.change(ctx, namespace, name, func(cluster *v1alpha1.DatabaseCluster) (err error) {
		last, pending := cluster.Action()
		switch {
		case !kind.IsAction():
			return fault.Final("%q is no action", kind)
		case c.token != "" && last.Token == c.token:
			request = cluster.ActionRequest(last)
			return nil
		case cluster.DeletionTimestamp != nil:
			return beingDeleted(cluster)
		case cluster.Holds(kind) != "":
			return fault.Final("%s", cluster.Holds(kind))
		case kind.Urgent():
			if action.To, err = c.instance(ctx, cluster, kind, action.To); err != nil {
				return err
			}
		case changingVersion(cluster) && (kind == v1alpha1.OperationDiscard || kind == v1alpha1.OperationRollback):
			return fault.Final("a change of version may set other volumes aside; wait for it: holdfast status %s -n %s --wait", name, namespace)
		case last.Type == v1alpha1.OperationRepair: // It is asked for again.
		case undoing(cluster) && (kind == v1alpha1.OperationRestore || kind == v1alpha1.OperationRollback): // What that goes back to may not work.
		case pending:
			return fault.Final("a %s of %s has not ended; wait for it: holdfast status %s -n %s --wait", last.Type, name, name, namespace)
		}
		if kind == v1alpha1.OperationFence || kind == v1alpha1.OperationUnfence {
			cluster.SetFenced(action.To, kind == v1alpha1.OperationFence)
		}
		request = cluster.Ask(action)
		return nil
	})
	return request, err
}

// changingVersion is false while the change waits for an approval or a window, since an action then goes first.
func changingVersion(cluster *v1alpha1.DatabaseCluster) bool {
	next, due := cluster.Next()
	return due && next.Type == v1alpha1.OperationUpgrade && !undoing(cluster) && string(cluster.Spec.WithDefaults().Version) != cluster.Status.Version
}

func undoing(cluster *v1alpha1.DatabaseCluster) bool {
	return cluster.Status.Operation != nil && strings.HasPrefix(cluster.Status.Operation.Step, v1alpha1.UndoPrefix)
}

// instance checks a name before an emergency control interrupts anything.
func (c *Client) instance(ctx context.Context, cluster *v1alpha1.DatabaseCluster, kind v1alpha1.OperationType, given string) (string, error) {
	if kind == v1alpha1.OperationUnfence {
		return names.Of(cluster).FindInstance(given, "fenced instance", cluster.Fenced())
	}
	live, err := inventory.Read(ctx, c.kube, names.Of(cluster))
	if err != nil {
		return "", err
	}
	if live.Applied == nil {
		return "", fault.Final("cluster %s has not been provisioned", cluster.Name)
	}
	return names.Of(cluster).FindInstance(given, "instance", live.Current().InstanceNames)
}

// Pause makes Holdfast keep its hands off a cluster, or with false lets it go on. A running operation stops where it is.
func (c *Client) Pause(ctx context.Context, namespace, name string, paused bool) error {
	_, err := c.change(ctx, namespace, name, func(cluster *v1alpha1.DatabaseCluster) error {
		if metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.AnnotationPaused, "true"); !paused {
			delete(cluster.Annotations, v1alpha1.AnnotationPaused)
		}
		return nil
	})
	return err
}

// Cancel asks for a request to be stopped and undone. Follow tells how it ended.
func (c *Client) Cancel(ctx context.Context, request v1alpha1.Request) error {
	if request.Type.OfBackup() {
		backup := &v1alpha1.Backup{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}
		return client.IgnoreNotFound(c.kube.Annotate(ctx, backup, v1alpha1.AnnotationCancel, request.WorkflowID()))
	}
	_, err := c.change(ctx, request.Namespace, request.Name, func(cluster *v1alpha1.DatabaseCluster) error {
		if request.Type == v1alpha1.OperationTeardown {
			return fault.Final("a delete cannot be cancelled; unless it purges, applying the manifest again afterwards brings the data back")
		}
		if op := cluster.Status.Operation; op != nil && op.WorkflowID == request.WorkflowID() && op.Irreversible {
			return fault.Final("the %s of %s is past the point at which it can be undone", op.Type, cluster.Name)
		}
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.AnnotationCancel, request.WorkflowID())
		return nil
	})
	return err
}
