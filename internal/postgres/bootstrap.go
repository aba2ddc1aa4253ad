package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
	"github.com/holdfast-db/holdfast/k8s"
)

// bootstrapLull is far longer than any moment in which a bootstrap that goes on looks like one that has died.
const bootstrapLull = 15 * time.Second

// CutShort is needed since Patroni does not resume a bootstrap. It keeps the others from starting one, or runs what initdb has left.
func (d *database) CutShort(ctx context.Context) (bool, error) {
	if time.Since(d.bootstrapSeen) < time.Second { // It is asked many times a second.
		return false, nil
	}
	dead, err := d.bootstrapLooksDead(ctx)
	if err != nil || !dead || d.bootstrapSeen.IsZero() {
		d.bootstrapSeen = time.Now()
	}
	return time.Since(d.bootstrapSeen) > bootstrapLull, err
}

func (d *database) bootstrapLooksDead(ctx context.Context) (bool, error) {
	election, err := d.election(ctx)
	switch {
	case err != nil || election.SystemID == nil:
		return false, err
	case election.Leader != "": // Making the role is a bootstrap's last step.
		refusal, refused := errors.AsType[*k8s.Pending](d.withPrimary(ctx, func(*pgx.Conn) error { return nil }))
		return refused && strings.Contains(refusal.Reason, `role "`+admin+`" does not exist`), nil
	case *election.SystemID != "":
		return election.LastLeader == "", nil
	}
	var pods corev1.PodList
	err = d.Kube.List(ctx, &pods, k8s.Labelled(d.Cluster.Namespace, d.Cluster.Component(names.ComponentInstance)))
	return !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return cmp.Or(patroni.State(&pod), patroni.StateStopped) != patroni.StateStopped
	}), err
}
