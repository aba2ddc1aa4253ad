//go:build cluster

package k8s_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/k8s"
)

type fixture struct {
	*k8s.Client
	t         *testing.T
	namespace string
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	kube, err := rig.Connect(rig.LocalContext)
	require.NoError(t, err)
	namespace, err := rig.NewNamespace(t.Context(), kube, "k8s", "baseline")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, kube.Remove(context.Background(), namespace)) })
	return fixture{kube, t, namespace.Name}
}

func (f fixture) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: f.namespace, Name: name}
}

func (f fixture) configMap(name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: name, Labels: labels.Set{"test": "yes"}}, Data: data}
}

func (f fixture) create(object client.Object) { require.NoError(f.t, f.Create(f.t.Context(), object)) }

func (f fixture) set(selector labels.Set) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: "set"}, Spec: appsv1.StatefulSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: selector}, PodManagementPolicy: appsv1.ParallelPodManagement,
		UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "main", Image: "localhost/pause:1"}},
		}},
	}}
}

func (f fixture) until(check func() error) error {
	return f.Wait(f.t.Context(), k8s.Wait{Patience: time.Minute}, check)
}

func (f fixture) put(set *appsv1.StatefulSet) error {
	return f.until(func() error { return f.PutStatefulSet(f.t.Context(), set) })
}

func (f fixture) running() (pod *corev1.Pod) {
	require.NoError(f.t, f.until(func() (err error) {
		pod, err = f.Running(f.t.Context(), f.key("set"))
		return err
	}))
	return pod
}

func TestPutOwnsOnlyItsOwnFieldsAndWritesNothingTwice(t *testing.T) {
	f := newFixture(t)
	f.create(f.configMap("c", map[string]string{"theirs": "1"}))
	var first, second, third corev1.ConfigMap
	require.NoError(t, f.Put(t.Context(), f.configMap("c", map[string]string{"old": "1"}), &first))
	require.NoError(t, f.Put(t.Context(), f.configMap("c", map[string]string{"new": "1"}), &second))
	require.NoError(t, f.Put(t.Context(), f.configMap("c", map[string]string{"new": "1"}), &third))
	assert.Equal(t, map[string]string{"theirs": "1", "new": "1"}, third.Data)
	assert.Equal(t, second.ResourceVersion, third.ResourceVersion)
}

func TestChangesThatRaceAreAllKept(t *testing.T) {
	f := newFixture(t)
	f.create(f.configMap("c", map[string]string{"count": "0"}))
	var racing sync.WaitGroup
	for range 5 {
		racing.Go(func() {
			var c corev1.ConfigMap
			assert.NoError(t, f.Change(t.Context(), f.key("c"), &c, func() error {
				count, err := strconv.Atoi(c.Data["count"])
				c.Data["count"] = strconv.Itoa(count + 1)
				return err
			}))
		})
	}
	racing.Wait()
	var c corev1.ConfigMap
	require.NoError(t, f.Get(t.Context(), f.key("c"), &c))
	assert.Equal(t, "5", c.Data["count"])
}

func TestRemoveAcceptsWhatIsGoneAndSparesASuccessor(t *testing.T) {
	f := newFixture(t)
	first := f.configMap("c", nil)
	f.create(first)
	require.NoError(t, f.Remove(t.Context(), first))
	require.NoError(t, f.Remove(t.Context(), first))
	f.create(f.configMap("c", nil))
	assert.True(t, apierrors.IsConflict(f.Remove(t.Context(), first)))
	assert.NoError(t, f.Get(t.Context(), f.key("c"), &corev1.ConfigMap{}))
}

func TestSweepNamesWhatHoldsAnObject(t *testing.T) {
	f := newFixture(t)
	held := f.configMap("held", nil)
	held.Finalizers = []string{"example.com/hold"}
	f.create(held)
	f.create(f.configMap("spared", nil))
	sweep := k8s.Sweep{
		Kinds: []client.ObjectList{&corev1.ConfigMapList{}}, Selector: k8s.Labelled(f.namespace, held.Labels),
		Spare: func(object client.Object) bool { return object.GetName() == "spared" },
	}
	require.EqualError(t, f.Sweep(t.Context(), sweep), "ConfigMap held is still there, held by [example.com/hold]")
	require.NoError(t, f.Change(t.Context(), f.key("held"), held, func() error {
		held.Finalizers = nil
		return nil
	}))
	require.NoError(t, f.Sweep(t.Context(), sweep))
	assert.NoError(t, f.Get(t.Context(), f.key("spared"), &corev1.ConfigMap{}))
}

func TestAWaitGivesUpWithItsReasonUnlessThereIsProgress(t *testing.T) {
	f := newFixture(t)
	impatient := k8s.Wait{Patience: 200 * time.Millisecond}
	err := f.Wait(t.Context(), impatient, func() error { return k8s.Waiting("pod p is stuck") })
	assert.True(t, fault.IsFinal(err))
	require.ErrorContains(t, err, "pod p is stuck")

	left := int64(6)
	assert.NoError(t, f.Wait(t.Context(), impatient, func() error {
		if left--; left > 0 {
			return &k8s.Pending{Reason: "copying", Progress: -left}
		}
		return nil
	}))

	var copied int64
	assert.Error(t, f.Wait(t.Context(), k8s.Wait{Patience: 500 * time.Millisecond}, func() error {
		copied++
		return &k8s.Pending{Reason: "copying, and starting again", Progress: 1 + copied%2}
	}))
}

func TestARecreateKeepsThePodAndAnInvalidReplacementDeletesNothing(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.put(f.set(labels.Set{"release": "old"})))
	pod := f.running()

	want := f.set(labels.Set{"release": "new", "more": "yes"})
	want.Spec.ServiceName = "other"
	invalid := want.DeepCopy()
	invalid.Spec.Template.Spec.Containers[0].Name = "Not A Name"
	assert.True(t, apierrors.IsInvalid(f.put(invalid)))
	var live appsv1.StatefulSet
	require.NoError(t, f.Get(t.Context(), f.key("set"), &live))
	require.True(t, metav1.IsControlledBy(f.running(), &live) && live.DeletionTimestamp == nil)
	assert.Equal(t, []string{"selector", "serviceName"}, k8s.ImmutableChanges(&live, want))

	require.NoError(t, f.put(want))
	live = appsv1.StatefulSet{}
	require.NoError(t, f.Get(t.Context(), f.key("set"), &live))
	assert.Empty(t, k8s.ImmutableChanges(&live, want))
	assert.Equal(t, pod.UID, f.running().UID)
	assert.True(t, metav1.IsControlledBy(f.running(), &live))
}

func TestAPodThatCannotBeCreatedIsExplained(t *testing.T) {
	f := newFixture(t)
	set := f.set(labels.Set{"a": "b"})
	set.Spec.Template.Spec.HostPID = true
	require.NoError(t, f.put(set))
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := f.Running(t.Context(), f.key("set"))
		assert.ErrorContains(c, err, "violates PodSecurity")
	}, time.Minute, 200*time.Millisecond)
}
