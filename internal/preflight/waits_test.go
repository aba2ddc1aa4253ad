package preflight_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/preflight"
)

func rendered(t *testing.T, check preflight.Check) *engine.Manifests {
	t.Helper()
	target, err := check.Render(t.Context())
	require.NoError(t, err)
	return target
}

func TestVolumesThatHaveGrownShrinkOnlyIfTheSizeIsLowered(t *testing.T) {
	for to, want := range map[string]string{"instances: 3": "5Gi", "storage: {size: 3Gi}": "5Gi", "storage: {size: 6Gi}": "6Gi", "storage: {size: 1Gi}": "1Gi"} {
		check := changed(t, "", to)
		check.Live.Target = check.Live.Applied // So that it asks no primary.
		for i := range check.Live.Claims {
			check.Live.Claims[i].Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse("5Gi")
		}
		require.Equal(t, want, new(rendered(t, check).Storage().Size).String(), to)
	}
}

func TestAnActionDecidesOnHibernationUntilTheFieldChanges(t *testing.T) {
	for _, c := range []struct {
		from, to     string
		action, want bool
	}{
		{"", "instances: 3", true, true}, {"hibernated: true", "{hibernated: true, instances: 3}", false, false},
		{"hibernated: true", "", true, false}, {"", "hibernated: true", false, true},
	} {
		check := changed(t, c.from, c.to)
		check.Live.Applied.Hibernated = c.action
		require.Equal(t, c.want, rendered(t, check).Hibernated, "%+v", c)
	}
}

func TestOnlyARestartOfWhatServesWaitsForTheWindow(t *testing.T) {
	const window = "maintenance: {schedule: '0 2 * * *', duration: 2h, timeZone: Europe/Berlin}"
	closed, open := time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC), time.Date(2027, 1, 2, 2, 59, 0, 0, time.UTC)
	waits := func(change string, now time.Time, prepare func(*preflight.Check)) (until []string) {
		check := changed(t, "", "{"+window+", "+change+"}")
		for _, member := range check.Live.Applied.Instances {
			pod := corev1.Pod{ObjectMeta: member.Set.DeepCopy().Spec.Template.ObjectMeta}
			pod.Name, pod.Status.Conditions = names.Pod(member.Set.Name), []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			check.Live.Sets, check.Live.Pods = append(check.Live.Sets, *member.Set), append(check.Live.Pods, pod)
		}
		check.Live.Pods[0].Labels[names.LabelRole] = names.RolePrimary
		prepare(&check)
		target := rendered(t, check)
		for _, step := range check.Waits(target, check.Steps(target), "", now) {
			until = append(until, step.Deferral.Until.UTC().Format(time.RFC3339))
		}
		return until
	}
	serving := func(*preflight.Check) {}
	require.Equal(t, []string{"2027-01-03T01:00:00Z"}, waits("image: other", closed, serving))
	require.Empty(t, waits("image: other", open, serving))
	require.Empty(t, waits("parameters: {work_mem: 8MB}", closed, serving))
	require.Empty(t, waits("image: other", closed, func(c *preflight.Check) { c.Live.Pods[0].Status.Conditions = nil }), "it may be the fix")
	for generation, want := range map[string]int{"7": 0, "6": 1} {
		require.Len(t, waits("image: other", closed, func(c *preflight.Check) {
			c.Cluster.Generation, c.Cluster.Annotations = 7, map[string]string{v1alpha1.AnnotationNow: generation}
		}), want)
	}
}
