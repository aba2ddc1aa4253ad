package workflows_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	temporalinterceptor "go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/features"
	featuretesting "k8s.io/client-go/features/testing"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/rollout"
	"github.com/holdfast-db/holdfast/k8s"
	"github.com/holdfast-db/holdfast/starter"
	"github.com/holdfast-db/holdfast/workflows"
)

// friday is when each rollout starts.
var friday = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// fleet runs a rollout with its real activities, on a Kubernetes whose clusters end each Update as soon as it is asked for.
type fleet struct {
	*testing.T
	activities.Rollouts
	ref    rollout.Ref
	client *starter.Client
	env    *testsuite.TestWorkflowEnvironment
	// results has those that are no success, by the cluster's name.
	results map[string]v1alpha1.Result
	// asked, if set, hears of each Update. Its error is the request's, which has been saved all the same.
	asked func(name string) error

	lock sync.Mutex
	// waves has the names of the clusters that were asked, and at when each last was.
	waves [][]string
	at    map[string]time.Time
	// runs has the number of activities of each run.
	runs          []int
	timers        int
	largestStatus int
	statusWrites  int
}

// member is a Ready cluster with a pending update, named NAME or NAMESPACE/NAME.
func member(name string, edits ...func(*v1alpha1.DatabaseCluster)) client.Object {
	c := &v1alpha1.DatabaseCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name), Labels: map[string]string{"tier": "gold"}},
		Spec:       v1alpha1.ClusterSpec{Engine: "postgres", Version: "17"},
		Status: v1alpha1.ClusterStatus{Epoch: "e1", Version: "17", Image: "old", Conditions: []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}, {Type: v1alpha1.ConditionUpdatePending, Status: metav1.ConditionTrue},
		}},
	}
	if namespace, name, elsewhere := strings.Cut(name, "/"); elsewhere {
		c.Namespace, c.Name = namespace, name
	}
	for _, edit := range edits {
		edit(c)
	}
	return c
}

func members(names ...string) (all []client.Object) {
	for _, name := range names {
		all = append(all, member(name))
	}
	return all
}

func newFleet(t *testing.T, spec v1alpha1.RolloutSpec, clusters ...client.Object) *fleet {
	featuretesting.SetFeatureDuringTest(t, features.WatchListClient, false) // The fake has no such watch.
	r := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "r", UID: "r"}, Spec: spec}
	f := &fleet{T: t, ref: rollout.RefOf(r), results: map[string]v1alpha1.Result{}, at: map[string]time.Time{}}
	kube := fake.NewClientBuilder().WithScheme(k8s.Scheme).WithObjects(append(clusters, r)...).WithStatusSubresource(r).
		WithObjectTracker(clienttesting.NewObjectTracker(k8s.Scheme, serializer.NewCodecFactory(k8s.Scheme).UniversalDecoder())).
		WithInterceptorFuncs(interceptor.Funcs{Patch: f.patch, SubResourcePatch: f.patchStatus, List: listByName, Watch: watchNothing}).Build()
	f.Rollouts = activities.Rollouts{Kube: &k8s.Client{WithWatch: kube}, Home: "home", Now: func() time.Time { return f.env.Now() }}
	f.client = starter.For(f.Kube, "test", "")
	f.newRun(friday)
	return f
}

func watchNothing(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) (watch.Interface, error) {
	return watch.NewFake(), nil
}

func listByName(ctx context.Context, kube client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
	given := new(client.ListOptions).ApplyOptions(options)
	if given.FieldSelector == nil {
		return kube.List(ctx, list, options...)
	}
	name, _ := given.FieldSelector.RequiresExactMatch("metadata.name")
	clusters := list.(*v1alpha1.DatabaseClusterList)
	clusters.Items = make([]v1alpha1.DatabaseCluster, 1)
	return kube.Get(ctx, client.ObjectKey{Namespace: given.Namespace, Name: name}, &clusters.Items[0])
}

func (f *fleet) patchStatus(ctx context.Context, kube client.Client, _ string, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	encoded, err := json.Marshal(object.(*v1alpha1.Rollout).Status)
	f.lock.Lock()
	f.largestStatus, f.statusWrites = max(f.largestStatus, len(encoded)), f.statusWrites+1
	f.lock.Unlock()
	return errors.Join(err, kube.Status().Patch(ctx, object, patch))
}

func (f *fleet) patch(ctx context.Context, kube client.WithWatch, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	c, ok := object.(*v1alpha1.DatabaseCluster)
	if err := kube.Patch(ctx, object, patch); err != nil || !ok {
		return err
	}
	action, pending := c.Action()
	if !pending || action.Type != v1alpha1.OperationUpdate {
		return nil
	}
	f.lock.Lock()
	defer f.lock.Unlock()
	wave, _ := strconv.Atoi(strings.TrimPrefix(action.Token, "r."))
	for len(f.waves) < wave {
		f.waves = append(f.waves, nil)
	}
	f.waves[wave-1], f.at[c.Name] = slices.Sorted(slices.Values(append(f.waves[wave-1], c.Name))), f.Now().UTC()
	result := cmp.Or(f.results[c.Name], v1alpha1.Succeeded)
	if result == v1alpha1.Succeeded {
		c.Status.Image = cmp.Or(strings.Replace(action.Image, v1alpha1.DefaultImage, "stock", 1), c.Status.Image)
	} else {
		delete(f.results, c.Name)
	}
	c.Begin(v1alpha1.Run{Type: action.Type, WorkflowID: c.ActionRequest(action).WorkflowID(), Serial: v1alpha1.Serial{Action: action.Number}})
	c.End(result, strings.Repeat("why ", 1000), true)
	if err := kube.Update(ctx, c); err != nil || f.asked == nil {
		return err
	}
	return f.asked(c.Name)
}

func (f *fleet) newRun(at time.Time) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	f.env, f.runs = suite.NewTestWorkflowEnvironment(), append(f.runs, 0)
	f.env.SetStartTime(at)
	f.env.SetTestTimeout(time.Minute)
	f.env.SetStartWorkflowOptions(temporal.StartWorkflowOptions{ID: f.ref.WorkflowID()})
	f.env.SetWorkerOptions(worker.Options{Interceptors: []temporalinterceptor.WorkerInterceptor{&activities.Interceptor{}}})
	f.env.SetOnActivityCompletedListener(func(*activity.Info, converter.EncodedValue, error) { f.runs[len(f.runs)-1]++ })
	f.env.SetOnTimerFiredListener(func(string) { f.timers++ })
	f.env.RegisterActivity(&f.Rollouts)
	workflows.Register(f.env)
}

// after does something while the rollout waits, and signals it as the watcher would.
func (f *fleet) after(delay time.Duration, do func()) {
	f.env.RegisterDelayedCallback(func() { do(); f.env.SignalWorkflow(workflows.Changed, nil) }, delay)
}

// run follows the workflow through all its runs, and expects it to leave no hold behind.
func (f *fleet) run(want v1alpha1.RolloutPhase, message string) {
	f.Helper()
	for f.env.ExecuteWorkflow(workflows.Rollout, f.ref); workflow.IsContinueAsNewError(f.env.GetWorkflowError()); f.env.ExecuteWorkflow(workflows.Rollout, f.ref) {
		f.newRun(f.Now())
	}
	f.is(want, message)
	require.Equal(f, want == v1alpha1.RolloutSucceeded, f.env.GetWorkflowError() == nil, f.env.GetWorkflowError())
	require.True(f, f.rollout().Over())
	require.Empty(f, f.held())
}

func (f *fleet) is(phase v1alpha1.RolloutPhase, message string) {
	f.Helper()
	status := f.rollout().Status
	assert.Equal(f, phase, status.Phase, status.Message)
	assert.Contains(f, status.Message, message)
}

func (f *fleet) rollout() *v1alpha1.Rollout {
	r, err := f.client.GetRollout(f.Context(), f.ref.Namespace, f.ref.Name)
	require.NoError(f, err)
	return r
}

func (f *fleet) ask(request func(context.Context, string, string) (*v1alpha1.Rollout, error)) {
	_, err := request(f.Context(), f.ref.Namespace, f.ref.Name)
	assert.NoError(f, err)
}

func (f *fleet) edit(name string, edit func(*v1alpha1.DatabaseCluster)) {
	c := &v1alpha1.DatabaseCluster{}
	assert.NoError(f, f.Kube.Change(f.Context(), client.ObjectKey{Namespace: "shop", Name: name}, c, func() error { edit(c); return nil }))
}

func (f *fleet) held() (names []string) {
	var list v1alpha1.DatabaseClusterList
	require.NoError(f, f.Kube.List(f.Context(), &list))
	for _, c := range list.Items {
		if c.Annotations[v1alpha1.AnnotationRollout] == "shop/r" {
			names = append(names, c.Name)
		}
	}
	return names
}
