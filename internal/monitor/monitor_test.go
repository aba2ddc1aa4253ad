package monitor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

func TestRestDoublesWithEachRecentOutcome(t *testing.T) {
	for _, c := range []struct {
		hoursAgo []time.Duration
		want     bool
	}{
		{nil, true}, {[]time.Duration{1}, false}, {[]time.Duration{2}, true}, {[]time.Duration{3, 9}, false}, {[]time.Duration{4, 9}, true},
		{[]time.Duration{9, 20, 30, 40, 50}, false}, {[]time.Duration{10, 20, 30, 40, 50}, true}, {[]time.Duration{2, 101}, true},
	} {
		history := []v1alpha1.Outcome{{Message: "another cause", FinishedAt: metav1.Now()}}
		for _, ago := range c.hoursAgo {
			history = append(history, v1alpha1.Outcome{FinishedAt: metav1.NewTime(time.Now().Add(-ago * time.Hour))})
		}
		require.Equal(t, c.want, rested(history, 2*time.Hour, 10*time.Hour, func(o v1alpha1.Outcome) bool { return o.Message == "" }), "%d", c.hoursAgo)
		require.NotEmpty(t, history[0].Message, "the history is shared, and stays as it is")
	}
}

func TestShrunkVersionChangesOnlyIfTheObjectMayHaveDrifted(t *testing.T) {
	applied := func(manager, fields string) metav1.ManagedFieldsEntry {
		entry := metav1.ManagedFieldsEntry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply, FieldsV1: &metav1.FieldsV1{}}
		require.NoError(t, entry.FieldsV1.UnmarshalJSON([]byte(fields)))
		return entry
	}
	db := names.Cluster{Namespace: "shop", Name: "db"}
	shrunk := func(edit func(metadata)) string {
		object := &metav1.PartialObjectMetadata{ObjectMeta: db.Meta("db-rw")}
		object.UID, object.ResourceVersion, object.CreationTimestamp = "uid", "1", metav1.Now()
		object.ManagedFields = []metav1.ManagedFieldsEntry{applied(k8s.FieldManager, `{"f:data":{}}`)}
		edit(object)
		shrink(object)
		once := object.DeepCopy()
		shrink(object)
		require.Equal(t, once, object)
		require.Equal(t, db.Name, object.GenerateName)
		return string(object.UID)
	}
	before := shrunk(func(metadata) {})
	require.Equal(t, before, shrunk(func(o metadata) {
		o.ResourceVersion, o.ManagedFields = "2", append(o.ManagedFields, applied("patroni", `{"f:metadata":{}}`))
	}))
	require.NotEqual(t, before, shrunk(func(o metadata) { o.ManagedFields[0] = applied(k8s.FieldManager, `{}`) }))
	require.NotEqual(t, before, shrunk(func(o metadata) { o.UID = "other" }))
	require.NotEqual(t, before, shrunk(func(o metadata) { o.DeletionTimestamp = &metav1.Time{} }))
	require.NotEqual(t, shrunk(func(o metadata) { o.ManagedFields = nil }), shrunk(func(o metadata) { o.ManagedFields, o.ResourceVersion = nil, "2" }),
		"any change counts in one that was not applied")
}
