package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Backup asks for a full backup of a cluster to the named repository, or to its first if the name is empty.
func (c *Client) Backup(ctx context.Context, namespace, name, repository string) (v1alpha1.Request, error) {
	return c.BackupOfType(ctx, namespace, name, repository, v1alpha1.Full)
}

// BackupOfType asks for a full or an incremental one.
func (c *Client) BackupOfType(ctx context.Context, namespace, name, repository string, kind v1alpha1.BackupType) (v1alpha1.Request, error) {
	cluster, err := c.Get(ctx, namespace, name)
	if err != nil {
		return v1alpha1.Request{}, err
	}
	i, err := cluster.Spec.Backups.Find(repository)
	if err != nil {
		return v1alpha1.Request{}, fault.Final("cluster %s %w", name, err)
	}
	if cluster.DeletionTimestamp != nil {
		return v1alpha1.Request{}, fault.Final("cluster %s is being deleted", name)
	}
	if cluster.Status.Hibernated {
		return v1alpha1.Request{}, fault.Final("%s", cluster.Hibernation())
	}
	if kind.Usual() == v1alpha1.Incremental && !engines.ReplaysLog(&cluster.Spec) {
		return v1alpha1.Request{}, fault.Final("%s has only full backups", cluster.Spec.Engine)
	}
	id, repository := names.Of(cluster), cluster.Spec.Backups.Repositories[i].Name
	backup := &v1alpha1.Backup{
		ObjectMeta: id.Meta(id.Backup(repository, cmp.Or(c.token, rand.Text()))),
		Spec:       v1alpha1.BackupSpec{Cluster: name, Repository: repository, Type: kind.Usual()},
	}
	if err = c.kube.Create(ctx, backup); apierrors.IsAlreadyExists(err) && c.token != "" {
		err = c.kube.Get(ctx, id.Key(backup.Name), backup)
	}
	return backup.Request(), err
}

// GetBackup reads a Backup.
func (c *Client) GetBackup(ctx context.Context, namespace, name string) (*v1alpha1.Backup, error) {
	backup := &v1alpha1.Backup{}
	err := c.kube.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, backup)
	if apierrors.IsNotFound(err) {
		err = fault.Final("there is no Backup %s in namespace %s", name, namespace)
	}
	return backup, err
}

// Backups lists, oldest first, the Backups of the named cluster and the Backup of that name.
func (c *Client) Backups(ctx context.Context, namespace, name string) ([]v1alpha1.Backup, error) {
	var list v1alpha1.BackupList
	err := c.kube.List(ctx, &list, client.InNamespace(namespace))
	found := slices.DeleteFunc(list.Items, func(b v1alpha1.Backup) bool { return b.Spec.Cluster != name && b.Name != name })
	slices.SortStableFunc(found, func(a, b v1alpha1.Backup) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Status.Label, b.Status.Label))
	})
	return found, err
}

// Drill asks for a backup to be restored into a scratch instance and checked. The name is a Backup's, or a cluster's for
// its newest, in the given repository if there is one.
func (c *Client) Drill(ctx context.Context, namespace, name, repository string) (v1alpha1.Request, error) {
	all, err := c.Backups(ctx, namespace, name)
	if err != nil {
		return v1alpha1.Request{}, err
	}
	for _, backup := range slices.Backward(all) {
		if backup.Status.Phase == v1alpha1.BackupSucceeded && cmp.Or(repository, backup.Status.Repository) == backup.Status.Repository {
			return c.ask(ctx, &backup, v1alpha1.OperationDrill)
		}
	}
	return v1alpha1.Request{}, fault.Final("namespace %s has no Backup of %s that has succeeded; see: holdfast backup list %s", namespace, name, name)
}

// Expire asks for a backup's data to be deleted, and then its Backup.
func (c *Client) Expire(ctx context.Context, namespace, name string) (v1alpha1.Request, error) {
	backup, err := c.GetBackup(ctx, namespace, name)
	if err != nil {
		return v1alpha1.Request{}, err
	}
	return c.ask(ctx, backup, v1alpha1.OperationExpire)
}

func (c *Client) ask(ctx context.Context, backup *v1alpha1.Backup, kind v1alpha1.OperationType) (request v1alpha1.Request, err error) {
	err = c.kube.Change(ctx, client.ObjectKeyFromObject(backup), backup, func() error {
		if running, busy := backup.Next(); busy && running.Type != kind {
			return fault.Final("the %s of %s has not ended; to stop it: holdfast backup cancel %s", running.Type, backup.Name, backup.Name)
		}
		request = backup.Ask(kind)
		return nil
	})
	return request, err
}
