package plan_test

import (
	"slices"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fixture"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
)

var db = names.Cluster{Namespace: "shop", Name: "db"}

// spec is three instances, with each piece of YAML laid over that.
func spec(t require.TestingT, changes ...string) *v1alpha1.ClusterSpec {
	return fixture.Spec(t, `{engine: postgres, version: "17", instances: 3, storage: {size: 1Gi}}`, changes...)
}

func nothing() *inventory.Inventory { return &inventory.Inventory{Record: &inventory.Record{}} }

func goal(t require.TestingT, s *v1alpha1.ClusterSpec, live *inventory.Inventory) plan.Goal {
	e, err := engines.For(s)
	require.NoError(t, err)
	target, err := engine.Render(e, engine.Blueprint{
		Cluster: db, Spec: s, Epoch: "e1", DefaultImage: string(s.Engine) + ":" + string(s.Version), InstanceNames: plan.Instances(db, s.Instances, live),
		Expandable: []string{""}, Hibernated: s.Hibernated,
	})
	require.NoError(t, err)
	return plan.Goal{Target: target, Live: live}
}

func podOf(set *appsv1.StatefulSet) corev1.Pod {
	pod := corev1.Pod{ObjectMeta: *set.Spec.Template.ObjectMeta.DeepCopy()}
	pod.Name, pod.UID = names.Pod(set.Name), types.UID("uid-"+set.Name)
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	return pod
}

// running is what Kubernetes makes of a spec, with every pod ready.
func running(t require.TestingT, s *v1alpha1.ClusterSpec, primary string) *inventory.Inventory {
	live := nothing()
	live.Applied = goal(t, s, live).Target
	for _, member := range live.Applied.Members() {
		set := member.Set.DeepCopy()
		pod := podOf(set)
		if set.Name == primary {
			pod.Labels[names.LabelRole] = names.RolePrimary
		}
		live.Sets, live.Pods = append(live.Sets, *set), append(live.Pods, pod)
		for _, claim := range set.DeepCopy().Spec.VolumeClaimTemplates {
			claim.Name, claim.Labels = names.Claim(claim.Name, set.Name), labels.Merge(claim.Labels, set.Spec.Selector.MatchLabels)
			live.Claims = append(live.Claims, claim)
		}
	}
	return live
}

// retained is what a teardown leaves.
func retained(t require.TestingT, s *v1alpha1.ClusterSpec, lastPrimary string) *inventory.Inventory {
	live := nothing()
	live.Claims = running(t, s, "").Claims
	live.Claim(names.DataVolume, lastPrimary).Annotations[names.AnnotationLastPrimary] = "true"
	return live
}

func unready(live *inventory.Inventory, members ...string) {
	for _, member := range members {
		live.Pod(member).Status.Conditions = nil
	}
}

func only(steps []plan.Step, kinds ...plan.Kind) []plan.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(step plan.Step) bool { return !slices.Contains(kinds, step.Kind) })
}

// position is that of the first step of a kind that acts on all the members, or -1.
func position(steps []plan.Step, kind plan.Kind, members ...string) int {
	return slices.IndexFunc(steps, func(step plan.Step) bool {
		return step.Kind == kind && !slices.ContainsFunc(members, func(member string) bool { return !slices.Contains(step.Names, member) })
	})
}
