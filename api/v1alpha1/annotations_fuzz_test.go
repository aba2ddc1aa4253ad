package v1alpha1

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Anyone who may edit a resource can write anything there, and the next request must still be served.
func FuzzAnnotations(f *testing.F) {
	f.Add(`{"uid": "ours", "number": 4, "type": "Restart"}`, "2", "db-1, db-2")
	f.Add(`{"uid": "theirs", "generation": 3, "policy": "Purge"}`, "true", ",,")
	f.Add(`{"uid": "ours", "generation": 3, "policy": "Purge"}`, "-1", "db-1 db-1")
	f.Add(`[`, "1e3", "")
	f.Fuzz(func(t *testing.T, object, number, list string) {
		cluster := &DatabaseCluster{ObjectMeta: metav1.ObjectMeta{UID: "ours", Generation: 3, Annotations: map[string]string{
			AnnotationAction: object, AnnotationDeletion: object, AnnotationRequestedBy: object, AnnotationAttempt: number, AnnotationFenced: list,
		}}}
		cluster.Status.Settled = cluster.Request().Serial
		if last, _ := cluster.Action(); last.Number == math.MaxInt64 || cluster.Request().Attempt == math.MaxInt64 {
			t.Skip("no number comes after that one")
		}
		require.Zero(t, cluster.DeleteOverride(), "nothing is being deleted")
		before := cluster.Pending()
		request := cluster.Ask(Action{Type: OperationSwitchover})
		require.Equal(t, []Request{request}, cluster.Pending())
		require.False(t, slices.ContainsFunc(before, cluster.Awaits), "the new action has an ID of its own")

		cluster.Retry("someone")
		require.True(t, cluster.Awaits(cluster.Request()))
		require.Equal(t, "someone", cluster.Requester())

		cluster.SetFenced("db-1", false)
		others := cluster.Fenced()
		require.NotContains(t, others, "db-1")
		cluster.SetFenced("db-1", true)
		require.ElementsMatch(t, append(others, "db-1"), cluster.Fenced())

		backup := &Backup{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{AnnotationVerify: number}}}
		backup.EndErrand(backup.Ask(OperationDrill), Errand{Result: Succeeded})
		_, pending := backup.Asked(OperationDrill)
		require.False(t, pending, "a drill that has ended is asked for again")
	})
}
