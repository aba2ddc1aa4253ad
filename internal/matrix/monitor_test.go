package matrix_test

import (
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/health"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/plan"
)

// monitor does what that does with an idle cluster: it writes the conditions, and asks for repairs while it finds faults.
func (t *trial) monitor() {
	ctx := t.Context()
	for tries := 0; t.last.Status.Epoch != "" && t.last.DeletionTimestamp == nil; tries++ {
		live, err := inventory.Read(ctx, t.kube, orders)
		require.NoError(t, err)
		faults, err := health.Drift(ctx, t.kube, t.last, live)
		require.NoError(t, err)
		if faults = append(faults, t.examine(live)...); len(faults) == 0 {
			return
		}
		require.Less(t, tries, 4, "repairs do not mend: %+v", faults)
		t.carryOut(act(v1alpha1.OperationRepair))
	}
}

func (t *trial) examine(live *inventory.Inventory) []plan.Fault {
	if live.Applied.Hibernated {
		return nil
	}
	e, err := engines.For(live.Applied.Spec)
	require.NoError(t, err)
	exam := health.Exam{
		Blueprint: live.Applied.Blueprint, InstancesToCommit: live.Applied.InstancesToCommit, Kube: t.kube, Engine: e,
		DB: e.Open(t.kube, orders, live.Applied.Epoch), Resource: t.last, Pods: live.InstancePods(), Cordoned: func(string) bool { return false },
	}
	pulse, err := exam.DB.Pulse(t.Context(), exam.Pods)
	report, err := exam.Examine(t.Context(), pulse, err)
	require.NoError(t, err)
	cluster := &v1alpha1.DatabaseCluster{}
	require.NoError(t, t.kube.ChangeStatus(t.Context(), orders.Key(orders.Name), cluster, func() error {
		cluster.SetHealth(report.Health)
		return nil
	}))
	return report.Faults
}
