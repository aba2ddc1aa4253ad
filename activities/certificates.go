package activities

import (
	"cmp"
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/health"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// mountDelay is how long a Secret may take to reach the files of a pod that is not ours to hurry.
const mountDelay = 2 * time.Minute

func (s *step) putSecrets(ctx context.Context, renewal secrets.Renewal) error {
	return s.secrets.Put(ctx, s.target.Blueprint, s.engine.Logins(s.target.Blueprint), renewal)
}

func (s *step) makeAuthority(ctx context.Context) error { return s.secrets.MakeNext(ctx) }

// promoteAuthority gives the swap that follows its time, however short the grace period.
func (s *step) promoteAuthority(ctx context.Context) error {
	return s.secrets.Promote(ctx, max(s.spec.TLS.Grace(), 20*time.Second))
}

func (s *step) dropAuthority(ctx context.Context) error { return s.secrets.DropOld(ctx) }

func (s *step) spreadTrust(ctx context.Context) error {
	if err := cmp.Or(s.putSecrets(ctx, secrets.Renewal{}), s.awaitCertificates(ctx)); err != nil || s.live.Primary() == "" {
		return err
	}
	if err := s.accessSettled(ctx); err != nil {
		return err
	}
	abrupt, err := s.secrets.Abrupt(ctx, s.target.Blueprint)
	if abrupt && time.Since(activity.GetInfo(ctx).ScheduledTime) < min(mountDelay, s.spec.TLS.Grace()) {
		return k8s.Busy("the kubelets have %s to give clients the new authority", min(mountDelay, s.spec.TLS.Grace()))
	}
	return err
}

func (s *step) swapCertificates(ctx context.Context) error {
	renewal := secrets.Renewal{Swap: true}
	if op := s.resource.Status.Operation; op.Type == v1alpha1.OperationRenewTLS {
		renewal.Token = op.WorkflowID
	}
	if err := s.putSecrets(ctx, renewal); err != nil {
		return err
	}
	return s.awaitCertificates(ctx)
}

// awaitCertificates hurries every pod that lags, so that they reload side by side.
func (s *step) awaitCertificates(ctx context.Context) error {
	live, err := inventory.Read(ctx, s.Kube, s.Cluster)
	if err != nil {
		return err
	}
	lagging, err := health.Lagging(ctx, s.secrets, s.db, live)
	if len(lagging) > 0 && time.Since(s.nudged) > time.Second {
		s.nudged = time.Now()
		for _, pod := range lagging {
			_ = cmp.Or(s.Kube.Touch(ctx, &pod, names.AnnotationTouched), s.db.Reload(ctx, &pod)) // The next check shows what has come of it.
		}
	}
	return err
}
