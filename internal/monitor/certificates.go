package monitor

import (
	"context"
	"time"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/secrets"
)

// lookAgain is how soon drift that raises no event is found.
const lookAgain = 10 * time.Minute

// readDates follows each look for drift. It also reports a user's certificate that is no longer followed.
func (m *monitor) readDates(ctx context.Context, c *v1alpha1.DatabaseCluster, applied *engine.Manifests) error {
	store := secrets.Store{Kube: m.kube, Cluster: applied.Cluster, Hosts: applied.PublishedHosts()}
	dates, err := store.Dates(ctx, applied.Blueprint)
	if err != nil || dates.Expiry.IsZero() {
		return err
	}
	m.dates.Store(&dates)
	if m.lookAt = dates.Renewal; time.Now().After(m.lookAt) || applied.Spec.ExportServices && time.Until(m.lookAt) > lookAgain {
		m.lookAt = time.Now().Add(lookAgain)
	}
	if applied.Spec.TLS.SecretName == "" {
		return nil
	}
	if _, _, err = store.Theirs(ctx, applied.Blueprint); fault.IsFinal(err) {
		m.kube.Announce(ctx, c, false, "CertificateUnusable", err.Error())
		return nil
	}
	return err
}

// rotateAuthority asks for that well before it expires.
func (m *monitor) rotateAuthority(ctx context.Context, c *v1alpha1.DatabaseCluster) error {
	const cause = "its authority is due to be replaced"
	if dates := m.dates.Load(); dates == nil || time.Now().Before(dates.Rotation) || !idle(c) || !restedFrom(c, cause) {
		return nil
	}
	return m.act(ctx, c, v1alpha1.OperationRotateCA, cause)
}
