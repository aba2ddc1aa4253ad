package worker

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/k8s"
)

// rolloutGets says what a waiting rollout's workflow gets when the watcher hears of something.
func rolloutGets(t *testing.T, hear func(*rolloutWatcher, *v1alpha1.Rollout)) string {
	w := &rolloutWatcher{queue: k8s.NewQueue[rolloutOrder](), known: cache.NewStore(cache.MetaNamespaceKeyFunc)}
	defer w.queue.ShutDown()
	r := &v1alpha1.Rollout{ObjectMeta: identity(), Status: v1alpha1.RolloutStatus{Phase: v1alpha1.RolloutWaiting}}
	require.NoError(t, w.known.Add(r))
	if hear(w, r); w.queue.Len() == 0 {
		return ""
	}
	if o, _ := w.queue.Get(); o.changed {
		return "signal"
	}
	return "start"
}

func TestARolloutIsKeptRunningAndHearsWhatIsAskedOfIt(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*v1alpha1.Rollout)
		want   string
	}{
		"a resync":           {func(r *v1alpha1.Rollout) { r.ResourceVersion = identity().ResourceVersion }, "start"},
		"its own progress":   {func(r *v1alpha1.Rollout) { r.Status.Updated++ }, ""},
		"a pause":            {func(r *v1alpha1.Rollout) { r.Annotations = map[string]string{v1alpha1.AnnotationPaused: "true"} }, "signal"},
		"a delete":           {func(r *v1alpha1.Rollout) { r.DeletionTimestamp = &metav1.Time{} }, "signal"},
		"a delete when over": {func(r *v1alpha1.Rollout) { r.DeletionTimestamp, r.Status.Phase = &metav1.Time{}, "Succeeded" }, ""},
		"a release still owed": {func(r *v1alpha1.Rollout) {
			r.ObjectMeta, r.Status.Phase = identity(), "Cancelled"
			r.Finalizers = []string{v1alpha1.Finalizer}
		}, "start"},
	} {
		assert.Equal(t, c.want, rolloutGets(t, func(w *rolloutWatcher, before *v1alpha1.Rollout) {
			after := before.DeepCopy()
			after.ResourceVersion = "2"
			c.change(after)
			w.notice(before, after)
		}), name)
	}
	assert.Equal(t, "signal", rolloutGets(t, func(w *rolloutWatcher, r *v1alpha1.Rollout) { w.notice(nil, r) }), "a new worker may have missed something")
	assert.Equal(t, "signal", rolloutGets(t, func(w *rolloutWatcher, r *v1alpha1.Rollout) { w.notice(r, nil) }))
}

func TestARolloutHearsOnlyOfWhatMayEndItsWait(t *testing.T) {
	type dbc = v1alpha1.DatabaseCluster
	for name, c := range map[string]struct {
		change func(before, after *dbc)
		want   string
	}{
		"a new primary":       {func(_, after *dbc) { after.Status.Primary = "db-2" }, ""},
		"an operation begins": {func(_, after *dbc) { after.Ask(v1alpha1.Action{Type: v1alpha1.OperationRestart}) }, ""},
		"an operation ends":   {func(before, _ *dbc) { before.Ask(v1alpha1.Action{Type: v1alpha1.OperationRestart}) }, "signal"},
		"a spec that waits": {func(_, after *dbc) {
			after.Generation++
			after.Defer(v1alpha1.Deferral{WorkflowID: after.Request().WorkflowID()})
		}, "signal"},
		"a hibernation":           {func(_, after *dbc) { after.Status.Hibernated = true }, "signal"},
		"a label":                 {func(_, after *dbc) { after.Labels = map[string]string{"tier": "tin"} }, "signal"},
		"it is taken out":         {func(_, after *dbc) { after.Annotations = nil }, "signal"},
		"a cluster of no rollout": {func(before, after *dbc) { before.Annotations, after.Status.Hibernated = nil, true }, ""},
	} {
		assert.Equal(t, c.want, rolloutGets(t, func(w *rolloutWatcher, r *v1alpha1.Rollout) {
			before := &dbc{ObjectMeta: identity()}
			before.Status.Epoch, before.Status.Settled = "e1", before.Request().Serial
			before.Annotations = map[string]string{v1alpha1.AnnotationRollout: r.Hold()}
			after := before.DeepCopy()
			c.change(before, after)
			w.noticeCluster(before, after)
		}), name)
	}
}
