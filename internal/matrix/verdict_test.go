package matrix_test

import (
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/simulation"
	"github.com/holdfast-db/holdfast/k8s"
	"github.com/holdfast-db/holdfast/starter"
)

// judge looks at a trial that has settled after its fault.
func (c clean) judge(t *trial) {
	fault := t.script.fault
	if fault.deletes {
		c.judgeDelete(t)
		return
	}
	assert.GreaterOrEqual(t, t.fewestReady, c.keeps, "the fewest instances that were ready")
	switch result, message := t.outcome(c.request); {
	case fault.unseen:
		require.Equal(t, v1alpha1.Succeeded, result, message)
		assert.Equal(t, c.effects, t.world.Effects(), "what was done, and how often")
	case result == v1alpha1.Succeeded:
	case c.forward || result == v1alpha1.Failed:
		c.finish(t)
	case c.request.Type == v1alpha1.OperationProvision:
		t.requireRetained()
		t.carryOut(retry)
	default:
		require.Contains(t, []v1alpha1.Result{v1alpha1.Undone, v1alpha1.Cancelled, v1alpha1.Refused}, result, message)
		t.requireState(c, c.undone, "it was "+string(result))
		return
	}
	t.requireState(c, c.done, "it is done")
}

// finish does what the monitor and a user would about an operation that has stopped past its point of no return.
func (c clean) finish(t *trial) {
	t.monitor()
	if t.last.Stalled() {
		t.carryOut(retry)
	} else if t.last.Status.Epoch == c.start.last.Status.Epoch && len(t.state(c).differences(c.done)) > 0 { // A new epoch is not asked for twice.
		t.carryOut(c.ask)
	}
}

func (c clean) judgeDelete(t *trial) {
	require.False(t, t.exists(), "the resource is still there: %+v", t.last.Status)
	switch options := t.last.DeleteOptions(); {
	case options.FinalBackup:
		t.requireState(c, c.done, "its final backup is kept")
	case options.Policy == v1alpha1.Purge:
		t.requirePurged()
	default:
		t.requireRetained()
		served := t.last.Status.Epoch
		t.carryOut(adopt)
		if served != "" && c.steps[t.script.struck].kind != string(plan.Commit) { // The status is the last to hear of that.
			assert.Equal(t, served, t.last.Status.Epoch, "the epoch that is adopted")
		}
		t.requireSound()
	}
}

// adopt applies the last spec, as far as it has to fit the volumes: they may be of the earlier version, or of two classes.
// A first backup would only add time.
func adopt(t *trial) (v1alpha1.Request, error) {
	t.last = t.last.DeepCopy()
	spec := &t.last.Spec
	spec.Storage.Class, spec.Backups.Repositories = "", nil
	request, err := apply()(t)
	if starter.IsRefusal(err) && t.last.Status.Version != "" {
		spec.Version = v1alpha1.Scalar(t.last.Status.Version)
		return apply()(t)
	}
	return request, err
}

func (t *trial) requireState(c clean, want state, since string) {
	require.Empty(t, t.state(c).differences(want), since)
	t.requireSound()
}

// requireSound holds whatever has happened: nothing did harm, and only a purge has lost an acknowledged write.
func (t *trial) requireSound() {
	require.Empty(t, t.world.Harms())
	if t.last.DeletionTimestamp != nil && t.last.DeleteOptions().Policy == v1alpha1.Purge {
		return
	}
	for scope, line := range t.world.Lines() {
		whole := line.Acknowledged == 0
		for _, claim := range t.claims() {
			if simulation.ScopeOf(claim) == scope {
				has := t.world.Disk(claim).Position >= line.Acknowledged
				require.True(t, has || claim.Annotations[names.AnnotationLastPrimary] == "", "%s is marked, and lacks acknowledged writes", claim.Name)
				whole = whole || has
			}
		}
		require.True(t, whole, "no volume has every acknowledged write of epoch %s", scope.Epoch)
	}
}

func (t *trial) requirePurged() {
	for _, object := range t.world.Objects() {
		assert.Empty(t, object.GetNamespace(), "%s is left over", k8s.Describe(object))
	}
	t.requireSound()
}

// requireRetained allows volumes, and only along with them the Secrets and the record of the backups.
func (t *trial) requireRetained() {
	hasData := slices.ContainsFunc(t.claims(), func(claim *corev1.PersistentVolumeClaim) bool { return t.world.Disk(claim).Position > 0 })
	for _, object := range t.world.Objects() {
		needed := object.GetNamespace() == ""
		switch o := object.(type) {
		case *v1alpha1.DatabaseCluster:
			needed = o.DeletionTimestamp == nil
		case *v1alpha1.Backup:
			needed = o.Status.Phase.Ended()
		case *corev1.PersistentVolumeClaim:
			needed = hasData && o.Annotations[names.AnnotationUnproven] == ""
		case *corev1.Secret:
			needed = hasData
		case *corev1.ConfigMap:
			needed = hasData && o.Name == orders.Catalog()
		}
		assert.True(t, needed, "%s is left over", k8s.Describe(object))
	}
	if spec := &t.last.Spec; engines.ReplaysLog(spec) && len(spec.Backups.Repositories) > 0 {
		line := t.world.Lines()[simulation.Scope{Cluster: orders, Epoch: t.last.Status.Epoch}]
		assert.GreaterOrEqual(t, line.Archived, line.Acknowledged, "the last acknowledged write is not archived")
	}
	t.requireSound()
}
