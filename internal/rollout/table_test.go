package rollout

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

func TestTheTableShowsTheWavesBeforeARolloutAndTheProgressDuringIt(t *testing.T) {
	now := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	r := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "r"}, Spec: v1alpha1.RolloutSpec{WaveSize: 2, Canary: "d"}}
	var clusters []cluster
	for _, name := range strings.Fields("a b c d e f g") {
		c := cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)}}
		c.Status.Epoch, c.Status.Conditions = "e1", []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}}
		c.Status.Conditions = append(c.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionUpdatePending, Status: metav1.ConditionTrue})
		clusters = append(clusters, c)
	}
	clusters[0].Spec.Maintenance = &v1alpha1.Maintenance{Schedule: "0 2 * * SAT", TimeZone: "Europe/Berlin"}
	clusters[5].Status.Hibernated = true
	clusters[6].Status.Conditions[1].Status = metav1.ConditionFalse
	table := func() (rows []string) {
		for _, c := range Table(r, clusters, now) {
			rows = append(rows, strings.TrimSpace(fmt.Sprintln(c.Name, c.State, c.Wave, c.Message)))
		}
		return rows
	}
	assert.Equal(t, []string{
		"f Skipped 0 it is hibernated", "g UpToDate 0",
		"d Queued 1", "b Queued 2", "c Queued 2", "e Queued 3", "a Queued 4 in its window, from 2027-01-02T01:00:00Z",
	}, table())

	for i := range clusters {
		require.NoError(t, Hold(r, &clusters[i]))
	}
	r.Status.Waves, r.Status.Updated = 1, 1
	clusters[3].Annotations, clusters[3].Status.History = nil, []v1alpha1.Outcome{{Run: v1alpha1.Run{RequestedBy: Requester(r)}, Result: v1alpha1.Succeeded}}
	require.NoError(t, Advance(r, slices.Delete(slices.Clone(clusters), 3, 4), now))
	clusters[1].Status.Operation = &v1alpha1.Operation{Progress: v1alpha1.Progress{Step: "Restart b-1"}}
	done := r.Status.Clusters[1]
	done.State = v1alpha1.StateUpdated
	Record(r, done)
	Record(r, done)
	assert.EqualValues(t, 2, r.Status.Updated, "an outcome is counted once")
	assert.Equal(t, []string{
		"b Updating 2 Restart b-1", "c Updated 2", "d Updated 0", "f Skipped 0 it is hibernated", "g UpToDate 0",
		"e Queued 3", "a Queued 4 in its window, from 2027-01-02T01:00:00Z",
	}, table())
}

func TestAClusterThatAnotherRolloutHasTakenMeanwhileIsLeftToIt(t *testing.T) {
	first, second := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "first"}}, &v1alpha1.Rollout{}
	c := &cluster{}
	require.NoError(t, Hold(first, c))
	assert.ErrorContains(t, Hold(second, c), "is held by rollout shop/first")
	assert.True(t, first.Holds(c))
}

func TestAClusterThatHasOnlyJustBecomeReadyIsWaitedFor(t *testing.T) {
	r, c := &v1alpha1.Rollout{}, cluster{}
	c.Status.Epoch, c.Status.Conditions = "e1", []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}}
	require.NoError(t, Advance(r, []cluster{c}, time.Now()))
	assert.Equal(t, v1alpha1.RolloutWaiting, r.Status.Phase)
	assert.Contains(t, r.Status.Message, "not known yet whether it has a pending update")
}
