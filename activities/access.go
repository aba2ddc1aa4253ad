package activities

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/holdfast-db/holdfast/internal/access"
)

// KeepAccess does whatever a Database or a DatabaseUser has due.
func (a *Activities) KeepAccess(ctx context.Context, ref access.Ref) (access.Outcome, error) {
	return access.Keeper{Kube: a.Kube}.Keep(ctx, ref)
}

func (s *step) awaitAccess(ctx context.Context) error {
	if !s.lockedOut {
		if err := s.lockOut(ctx); err != nil {
			return err
		}
		s.lockedOut = true
	}
	return s.accessSettled(ctx)
}

func (s *step) lockOut(ctx context.Context) error {
	login, loginErr := s.secrets.Read(ctx, s.Cluster.AppSecret())
	server, err := s.secrets.Server(ctx)
	if err := cmp.Or(loginErr, err); err != nil {
		return err
	}
	server.Login, server.Evict = login, s.db.Evict
	admin, err := s.engine.Administer(ctx, server)
	if err != nil {
		return err
	}
	defer admin.Close()
	return access.Keeper{Kube: s.Kube}.LockOut(ctx, s.Cluster, admin)
}

// accessSettled does not fail the cluster's operation for a resource that is at fault itself.
func (s *step) accessSettled(ctx context.Context) error {
	broken, err := access.Keeper{Kube: s.Kube}.Await(ctx, s.resource, time.Since(activity.GetInfo(ctx).StartedTime) < 30*time.Second)
	if len(broken) > 0 {
		s.Kube.Announce(ctx, s.resource, false, "AccessNotReady", fmt.Sprintf("%d of its Databases and DatabaseUsers are not Ready, such as %s.", len(broken), broken[0]))
	}
	return err
}
