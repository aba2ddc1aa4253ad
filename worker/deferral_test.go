package worker

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

func TestASpecThatWaitsLetsActionsByAndIsWokenOnlyByWhatItWaitsFor(t *testing.T) {
	const waiting = "shop.db.uid.g1.a0"
	type cluster = v1alpha1.DatabaseCluster
	annotate := func(key, value string) func(*cluster) {
		return func(c *cluster) { metav1.SetMetaDataAnnotation(&c.ObjectMeta, key, value) }
	}
	for name, c := range map[string]struct {
		change func(*cluster)
		// want has each workflow that is to run, and the one to wake.
		want [][2]string
	}{
		"nothing":                  {func(*cluster) {}, [][2]string{{waiting, ""}}},
		"a repair":                 {func(c *cluster) { c.Ask(v1alpha1.Action{Type: v1alpha1.OperationRepair}) }, [][2]string{{"shop.db.uid.action1", ""}, {waiting, ""}}},
		"the approval":             {annotate(v1alpha1.AnnotationApprove, "18"), [][2]string{{waiting, waiting}}},
		"that of an older upgrade": {annotate(v1alpha1.AnnotationApprove, "17"), [][2]string{{waiting, ""}}},
		"a hurry":                  {annotate(v1alpha1.AnnotationNow, "1"), [][2]string{{waiting, ""}}},
		"a newer spec":             {func(c *cluster) { c.Generation++ }, [][2]string{{"shop.db.uid.g2.a0", waiting}}},
	} {
		resource := &cluster{ObjectMeta: identity(), Spec: v1alpha1.ClusterSpec{Version: "18"}, Status: v1alpha1.ClusterStatus{Epoch: "e1"}}
		resource.Defer(v1alpha1.Deferral{WorkflowID: waiting, For: v1alpha1.AwaitingApproval})
		c.change(resource)
		var got [][2]string
		for _, o := range ordersOf(resource) {
			got = append(got, [2]string{o.request.WorkflowID(), o.wake})
		}
		require.Equal(t, c.want, got, name)
	}
}
