package worker

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/k8s"
)

// noticed lists the workflows that a change starts, or cancels, by the end of their IDs.
func noticed[R changing](before, after R) (all []string) {
	w := newWatcher(nil)
	notice(w, before, after)
	for prefix, queue := range map[string]k8s.Queue[order]{"": w.queue, "again ": w.repeats} {
		for queue.ShutDown(); queue.Len() > 0; {
			o, _ := queue.Get()
			text := prefix + string(o.request.Type) + " " + strings.TrimPrefix(o.request.WorkflowID(), "shop.db.uid.")
			if o.cancel {
				text = "cancel " + text
			}
			all = append(all, text)
		}
	}
	return all
}

func identity() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "shop", Name: "db", UID: "uid", Generation: 1, ResourceVersion: "1"}
}

func TestOnlyANewRequestOrAResyncStartsAWorkflow(t *testing.T) {
	type cluster = v1alpha1.DatabaseCluster
	annotate := func(key, value string) func(*cluster) {
		return func(c *cluster) { metav1.SetMetaDataAnnotation(&c.ObjectMeta, key, value) }
	}
	resync := func(c *cluster) { c.ResourceVersion = "1" }
	restart := annotate(v1alpha1.AnnotationAction, `{"uid": "uid", "number": 1, "type": "Restart"}`)
	for name, c := range map[string]struct {
		idle   bool
		change func(*cluster)
		want   []string
	}{
		"a resync of an idle cluster": {true, resync, nil},
		"a label":                     {true, func(c *cluster) { c.Labels = map[string]string{"team": "shop"} }, nil},
		"a new spec":                  {true, func(c *cluster) { c.Generation++ }, []string{"Upgrade g2.a0"}},
		"a retry":                     {true, annotate(v1alpha1.AnnotationAttempt, "1"), []string{"Upgrade g1.a1"}},
		"an action":                   {true, restart, []string{"Restart action1"}},
		"a cancel that is too late":   {true, annotate(v1alpha1.AnnotationCancel, "shop.db.uid.g1.a0"), nil},

		"a resync of a running one": {false, resync, []string{"again Provision g1.a0"}},
		"progress":                  {false, func(c *cluster) { c.Advance(v1alpha1.Progress{Step: "Next"}, false) }, nil},
		"the commit of a provision": {false, func(c *cluster) { c.Status.Epoch = "e1" }, nil},
		"a failure":                 {false, func(c *cluster) { c.End(v1alpha1.Undone, "", false) }, nil},
		"an action behind it":       {false, restart, nil},
		"a pause":                   {false, annotate(v1alpha1.AnnotationPaused, "true"), nil},
		"an emergency":              {false, annotate(v1alpha1.AnnotationAction, `{"uid": "uid", "number": 1, "type": "Fence"}`), []string{"Fence action1"}},
		"a cancel":                  {false, annotate(v1alpha1.AnnotationCancel, "shop.db.uid.g1.a0"), []string{"cancel Provision g1.a0"}},
		"a cancel of another":       {false, annotate(v1alpha1.AnnotationCancel, "shop.db.uid.g0.a0"), nil},
		"a delete":                  {false, func(c *cluster) { c.Generation, c.DeletionTimestamp = 2, &metav1.Time{} }, []string{"Teardown g2.a0"}},
	} {
		t.Run(name, func(t *testing.T) {
			before := &cluster{ObjectMeta: identity()}
			before.Begin(v1alpha1.Run{Type: v1alpha1.OperationProvision, Serial: before.Request().Serial})
			if c.idle {
				before.Status.Epoch = "e1"
				before.End(v1alpha1.Succeeded, "", true)
			}
			after := before.DeepCopy()
			after.ResourceVersion = "2"
			c.change(after)
			require.Equal(t, c.want, noticed(before, after))
		})
	}
}

func TestBackupIsStartedUntilItHasEnded(t *testing.T) {
	added := &v1alpha1.Backup{ObjectMeta: identity()}
	require.Equal(t, []string{"Backup backup"}, noticed(nil, added))
	require.Equal(t, []string{"again Backup backup"}, noticed(added, added))
	require.Empty(t, noticed(added, nil))

	later := added.DeepCopy()
	later.ResourceVersion, later.Status.Phase = "2", v1alpha1.BackupRunning
	require.Empty(t, noticed(added, later))

	later.Annotations = map[string]string{v1alpha1.AnnotationCancel: "shop.db.uid.backup"}
	require.Equal(t, []string{"cancel Backup backup"}, noticed(added, later))

	later.Status.Phase = v1alpha1.BackupCancelled
	require.Empty(t, noticed(later, later))
}
