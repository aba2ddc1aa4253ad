package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/plan"
)

func kinds(steps []plan.Step) (all []plan.Kind) {
	for _, step := range steps {
		all = append(all, step.Kind)
	}
	return all
}

func TestRotationSpreadsTrustBeforeItSwaps(t *testing.T) {
	rotation := []plan.Kind{plan.MakeAuthority, plan.SpreadTrust, plan.PromoteAuthority, plan.SwapCertificates}
	require.Equal(t, rotation, kinds(plan.RotateCA(false)))
	require.Equal(t, append(rotation, plan.DropAuthority, plan.SwapCertificates), kinds(plan.RotateCA(true)))
	require.Equal(t, []plan.Kind{plan.SwapCertificates}, kinds(plan.RenewTLS()))
}

func TestAnotherIssuerOrOtherNamesSwapTheCertificatesAndRestartNothing(t *testing.T) {
	for change, swaps := range map[string]bool{
		"tls: {secretName: theirs}": true, "tls: {hosts: [db.example]}": true, "exportServices: true": true,
		"tls: {gracePeriodSeconds: 60}": false, "instances: 5": false,
	} {
		for _, engine := range []string{"engine: postgres", "{engine: mongodb, version: 8.0}"} {
			from, to := spec(t, engine), spec(t, engine, change)
			undo := running(t, from, "db-1")
			undo.Target = goal(t, to, undo).Target
			want := []plan.Kind{plan.Configure}
			if swaps {
				want = append(want, plan.SpreadTrust, plan.SwapCertificates)
			}
			for name, g := range map[string]plan.Goal{
				"made": goal(t, to, running(t, from, "db-1")), "taken back": goal(t, from, running(t, to, "db-1")), "undone": goal(t, from, undo),
			} {
				steps := only(plan.Upgrade(g), plan.Configure, plan.SpreadTrust, plan.SwapCertificates, plan.RestartMember)
				require.Equal(t, want, kinds(steps), "%s, %s, with %s", change, name, engine)
			}
		}
	}
}
