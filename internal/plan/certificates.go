package plan

import (
	"slices"

	"github.com/holdfast-db/holdfast/internal/engine"
)

var (
	spreadTrust = Step{Kind: SpreadTrust, Summary: "Have every process and every published Secret trust the authorities"}
	swap        = Step{Kind: SwapCertificates, Summary: "Swap the certificates, and see every process serve them"}
)

// RenewTLS replaces the certificates that the cluster's own authority has issued.
func RenewTLS() []Step { return []Step{swap} }

// RotateCA replaces that authority. Each step leaves a cluster that works, so none is undone.
// Unless the old one is revoked, a repair drops it after the grace period.
func RotateCA(revoke bool) []Step {
	steps := []Step{{Kind: MakeAuthority, Summary: "Make the new authority"}, spreadTrust, {Kind: PromoteAuthority, Summary: "Put it in the place of the old one"}, swap}
	if revoke {
		steps = append(steps, Step{Kind: DropAuthority, Summary: "Drop the old authority"}, swap)
	}
	return steps
}

// certificates follows a change of their issuer or their names, made or undone.
func (p *planner) certificates() {
	differs := func(m *engine.Manifests) bool {
		return m != nil && (m.Spec.TLS.SecretName != p.Target.Spec.TLS.SecretName || !slices.Equal(m.ServerHosts(), p.Target.ServerHosts()))
	}
	if differs(p.Live.Applied) || differs(p.Live.Target) {
		p.steps = append(p.steps, spreadTrust, swap)
	}
}
