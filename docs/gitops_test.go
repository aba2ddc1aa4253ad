// Package docs_test tries what the manual says.
package docs_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	luajson "layeh.com/gopher-json"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

type step func(*v1alpha1.DatabaseCluster)

// cluster is a resource as the API server first stores it, and then after the steps.
func cluster(steps ...step) client.Object {
	c := &v1alpha1.DatabaseCluster{TypeMeta: typeMeta("DatabaseCluster"), ObjectMeta: metav1.ObjectMeta{Name: "db", Generation: 1}}
	c.Status.ObservedGeneration = -1
	for _, step := range steps {
		step(c)
	}
	return c
}

func backup(phases ...v1alpha1.BackupPhase) client.Object {
	b := &v1alpha1.Backup{TypeMeta: typeMeta("Backup"), ObjectMeta: metav1.ObjectMeta{Name: "nightly", Generation: 1}}
	b.Status.ObservedGeneration = -1
	for _, phase := range phases {
		b.SetPhase(phase, "the cause")
	}
	return b
}

// access is a Database and a DatabaseUser for each reason. An empty one leaves them as the API server first stores them.
func access(reasons ...string) (all []client.Object) {
	for _, reason := range reasons {
		for _, resource := range []v1alpha1.Access{&v1alpha1.Database{TypeMeta: typeMeta("Database")}, &v1alpha1.DatabaseUser{TypeMeta: typeMeta("DatabaseUser")}} {
			resource.SetGeneration(1)
			resource.State().ObservedGeneration = -1
			if reason != "" {
				resource.State().SetVerdict(resource, reason, "the cause")
			}
			all = append(all, resource)
		}
	}
	return all
}

func rollouts(phases ...v1alpha1.RolloutPhase) (all []client.Object) {
	for _, phase := range phases {
		r := &v1alpha1.Rollout{TypeMeta: typeMeta("Rollout"), ObjectMeta: metav1.ObjectMeta{Generation: 1}}
		r.SetPhase(phase, "the cause")
		all = append(all, r)
	}
	return all
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: "holdfast.dev/v1alpha1", Kind: kind}
}

func begin(c *v1alpha1.DatabaseCluster) {
	c.Begin(v1alpha1.Run{Type: c.Request().Type, Serial: c.Request().Serial})
}

func provision(c *v1alpha1.DatabaseCluster) {
	begin(c)
	c.Status.Epoch = "e1"
	c.End(v1alpha1.Succeeded, "", true)
}

func edit(c *v1alpha1.DatabaseCluster)   { c.Generation++ }
func undo(c *v1alpha1.DatabaseCluster)   { c.End(v1alpha1.Undone, "the cause", true) }
func remove(c *v1alpha1.DatabaseCluster) { c.DeletionTimestamp = new(metav1.Now()) }

func wait(c *v1alpha1.DatabaseCluster) {
	c.Status.Operation = nil
	c.Defer(v1alpha1.Deferral{WorkflowID: c.Request().WorkflowID(), For: v1alpha1.AwaitingWindow, Message: "the cause"})
}

func hibernate(c *v1alpha1.DatabaseCluster) {
	c.Status.Hibernated = true
	c.End(v1alpha1.Succeeded, "", false)
}

func pause(c *v1alpha1.DatabaseCluster) {
	metav1.SetMetaDataAnnotation(&c.ObjectMeta, v1alpha1.AnnotationPaused, "true")
}

func see(available, replicating bool) step {
	verdict := func(holds bool) v1alpha1.Verdict {
		return v1alpha1.Verdict{True: holds, Reason: "Seen", Message: "the cause"}
	}
	return func(c *v1alpha1.DatabaseCluster) {
		c.SetHealth(v1alpha1.Health{Available: verdict(available), Replicating: verdict(replicating)})
	}
}

func losePooler(c *v1alpha1.DatabaseCluster) {
	good := v1alpha1.Verdict{True: true, Reason: "Seen"}
	c.SetHealth(v1alpha1.Health{Available: good, Replicating: good, Pooling: v1alpha1.Verdict{Reason: "PoolerDown", Message: "the cause"}})
}

func TestFluxAndArgoCDShowWhatThePageSays(t *testing.T) {
	states := map[string][]client.Object{
		"Cluster not taken up yet":                   {cluster()},
		"Operation running":                          {cluster(begin), cluster(provision, edit, begin), cluster(provision, edit, begin, undo, edit, begin)},
		"Ready":                                      {cluster(provision), cluster(provision, see(false, false), see(true, true))},
		"Spec changed, not taken up yet":             {cluster(provision, edit), cluster(provision, edit, begin, undo, edit)},
		"Spec refused or undone":                     {cluster(provision, edit, begin, undo), cluster(provision, edit, begin, undo, see(true, true))},
		"No primary, or a standby down":              {cluster(provision, see(false, false)), cluster(provision, see(true, false))},
		"Spec waiting for its window or an approval": {cluster(provision, edit, begin, wait)},
		"Hibernated":                                 {cluster(provision, edit, begin, hibernate), cluster(provision, edit, begin, hibernate, see(false, false))},
		"A pooler down":                              {cluster(provision, losePooler)},
		"Paused":                                     {cluster(provision, pause, see(true, true))},
		"Paused, with a change waiting":              {cluster(provision, pause, edit, see(true, true))},
		"Paused, with no primary":                    {cluster(provision, pause, see(false, false))},
		"Being deleted":                              {cluster(provision, remove, edit), cluster(provision, remove, edit, begin)},
		"Backup not taken up yet":                    {backup()},
		"Backup running":                             {backup(v1alpha1.BackupRunning)},
		"Backup succeeded":                           {backup(v1alpha1.BackupRunning, v1alpha1.BackupSucceeded)},
		"Backup failed":                              {backup(v1alpha1.BackupRunning, v1alpha1.BackupFailed), backup(v1alpha1.BackupCancelled)},

		"Database or user not taken up yet":        access(""),
		"Database or user waiting, or tried again": access(v1alpha1.ReasonWaiting, v1alpha1.ReasonUnreachable, v1alpha1.ReasonRetrying),
		"Database or user ready":                   access(v1alpha1.ReasonReady),
		"Database or user refused":                 access(v1alpha1.ReasonRefused),

		"Rollout running, waiting or paused":   rollouts(v1alpha1.RolloutRunning, v1alpha1.RolloutWaiting, v1alpha1.RolloutPaused),
		"Rollout succeeded":                    rollouts(v1alpha1.RolloutSucceeded),
		"Rollout halted, refused or cancelled": rollouts(v1alpha1.RolloutHalted, v1alpha1.RolloutRefused, v1alpha1.RolloutCancelled),
	}
	page, err := os.ReadFile("gitops.md")
	require.NoError(t, err)
	rows := regexp.MustCompile(`(?m)^\| (.+) \| (\w+) \| (\w+) \|$`).FindAllStringSubmatch(string(page), -1)
	require.Len(t, rows, len(states))
	for _, row := range rows {
		t.Run(row[1], func(t *testing.T) {
			require.Contains(t, states, row[1])
			for _, object := range states[row[1]] {
				encoded, err := json.Marshal(object)
				require.NoError(t, err)
				var stored unstructured.Unstructured
				require.NoError(t, stored.UnmarshalJSON(encoded))
				flux, err := kstatus.Compute(&stored)
				require.NoError(t, err)
				assert.Equal(t, row[2], flux.Status.String())

				status, message := argoHealth(t, string(page), stored.GetKind(), encoded)
				if assert.Equal(t, row[3], status); status == "Degraded" {
					assert.Equal(t, "the cause", message)
				}
			}
		})
	}
}

// argoHealth runs the page's script as Argo CD does, which is without Lua's string and math libraries.
func argoHealth(t *testing.T, page, kind string, object []byte) (status, message string) {
	const prefix = "resource.customizations.health.holdfast.dev_"
	require.Contains(t, page, prefix)
	block, _, _ := strings.Cut(page[strings.Index(page, prefix):], "```")
	var scripts map[string]string
	require.NoError(t, yaml.UnmarshalStrict([]byte(block), &scripts))

	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	lua.OpenBase(vm)
	value, err := luajson.Decode(vm, object)
	require.NoError(t, err)
	vm.SetGlobal("obj", value)
	require.NoError(t, vm.DoString(scripts[prefix+kind]))
	return vm.GetField(vm.Get(-1), "status").String(), vm.GetField(vm.Get(-1), "message").String()
}
