package plan_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/postgres"
)

// world carries steps out on an inventory as the activities would, and fails at one that risks data.
type world struct {
	t    require.TestingT
	live *inventory.Inventory
	// newest is, for each epoch, the instance that has every acknowledged write.
	newest map[string]string
	// served has the epochs that clients have reached, and open is the one that they reach now.
	served map[string]bool
	open   string
}

func serving(t require.TestingT, s *v1alpha1.ClusterSpec, primary string) *world {
	return &world{t: t, live: running(t, s, primary), newest: map[string]string{"e1": primary}, served: map[string]bool{"e1": true}, open: "e1"}
}

// plan is for a spec on an epoch's volumes. It restores them if there are none.
func (w *world) plan(s *v1alpha1.ClusterSpec, epoch string) []plan.Step {
	g := plan.Goal{Live: w.live.As(epoch)}
	blueprint := engine.Blueprint{Cluster: db, Spec: s, Epoch: epoch, DefaultImage: "postgres:17", InstanceNames: plan.Instances(db, s.Instances, g.Live)}
	if epoch != "e1" {
		blueprint.Volume = "data-" + epoch
	}
	if len(g.Live.Data()) == 0 {
		g.Source = &v1alpha1.Source{Cluster: "db"}
	}
	var err error
	g.Target, err = engine.Render(postgres.Engine{}, blueprint)
	require.NoError(w.t, err)
	steps := plan.Upgrade(g)
	w.live.Target = g.Target
	return steps
}

func (w *world) undo() []plan.Step {
	steps := plan.Upgrade(plan.Goal{Target: w.live.Applied, Live: w.live.As(w.live.Applied.Epoch)})
	w.live.Target = w.live.Applied
	return steps
}

func (w *world) run(steps []plan.Step) {
	for _, step := range steps {
		epoch := cmp.Or(step.Epoch, w.live.Target.Epoch)
		w.live = w.live.As(epoch)
		w.do(step, epoch)
		require.Contains(w.t, []string{"", w.live.Applied.Epoch}, w.open, "%s: clients reach an epoch that an undo would leave", step.Summary)
		for served := range w.served {
			require.NotNil(w.t, w.live.As(served).Volume(w.newest[served]), "%s: the data of %s is gone", step.Summary, served)
		}
	}
}

func (w *world) do(step plan.Step, epoch string) {
	live := w.live
	switch step.Kind {
	case plan.RestoreData:
		w.newest[epoch] = step.Names[0]
		w.claim(step.Names[0], labels.Set{names.AnnotationUnproven: "true", names.AnnotationLastPrimary: "true"})
	case plan.ShutClientsOut:
		w.open = ""
	case plan.Configure, plan.LetClientsIn:
		if !step.Closed {
			w.open, w.served[epoch] = epoch, true
		}
	case plan.StopStandbys:
		w.stop(func(name string) bool { return name != live.Primary() })
	case plan.StopEpoch:
		require.True(w.t, live.Primary() == "" || live.LastPrimary() != nil, "nothing says which volume has the newest data")
		w.stop(func(string) bool { return true })
	case plan.MarkPrimary:
		for _, claim := range live.Data() {
			claim.Annotations[names.AnnotationShelved] = "2026-01-01T00:00:00Z"
		}
		live.Volume(w.newest[epoch]).Annotations[names.AnnotationLastPrimary] = "true"
	case plan.UnmarkPrimary:
		require.Equal(w.t, w.newest[epoch], live.Primary(), "the mark goes before its volume has been elected")
		for _, claim := range live.Data() {
			clear(claim.Annotations)
		}
	case plan.UpdateMembers:
		w.start(slices.DeleteFunc(slices.Clone(step.Names), func(name string) bool { return name == db.RepositoryHost() }), epoch)
	case plan.Commit:
		live.Applied = live.Target
	case plan.RemoveInstance:
		w.stop(func(name string) bool { return name == step.Names[0] })
		live.Claims = slices.DeleteFunc(live.Claims, func(claim corev1.PersistentVolumeClaim) bool { return names.Member(&claim) == step.Names[0] })
	case plan.Prune:
		live.Aside = slices.DeleteFunc(slices.Clone(live.Aside), func(claim corev1.PersistentVolumeClaim) bool { return live.Unproven(claim.Labels[names.LabelEpoch]) })
	}
}

func (w *world) claim(instance string, marks labels.Set) {
	member, _ := w.live.Target.Member(instance)
	claim := member.Set.Spec.VolumeClaimTemplates[0].DeepCopy()
	claim.Name, claim.Labels, claim.Annotations = w.live.Target.DataClaim(instance), labels.Merge(claim.Labels, member.Set.Labels), marks
	w.live.Claims = append(w.live.Claims, *claim)
}

func (w *world) start(instances []string, epoch string) {
	for _, name := range instances {
		member, exists := w.live.Target.Member(name)
		require.True(w.t, exists, "%s is started, and is not among %s", name, w.live.Target.InstanceNames)
		require.Equal(w.t, epoch, w.live.Running(epoch), "two epochs run at once")
		if w.live.Set(name) != nil {
			continue
		}
		pod := podOf(member.Set)
		if w.live.Primary() == "" {
			require.Equal(w.t, []string{w.newest[epoch]}, instances, "another instance may be elected")
			pod.Labels[names.LabelRole] = names.RolePrimary
		}
		if w.live.Sets, w.live.Pods = append(w.live.Sets, *member.Set), append(w.live.Pods, pod); w.live.Volume(name) == nil {
			w.claim(name, labels.Set{})
		}
	}
}

func (w *world) stop(picked func(instance string) bool) {
	sets := slices.DeleteFunc(slices.Clone(w.live.Sets), func(set appsv1.StatefulSet) bool { return names.ComponentInstance.Is(&set) && picked(set.Name) })
	pods := slices.DeleteFunc(slices.Clone(w.live.Pods), func(pod corev1.Pod) bool { return names.ComponentInstance.Is(&pod) && picked(names.Member(&pod)) })
	w.live.Sets, w.live.Pods = sets, pods
}

func (w *world) requireServes(epoch string) {
	live := w.live.As(epoch)
	require.Equal(w.t, []string{epoch, epoch, w.newest[epoch]}, []string{w.open, live.Applied.Epoch, live.Primary()})
	require.Len(w.t, live.InstancePods(), len(live.Applied.InstanceNames))
	require.False(w.t, plan.Astray(live))
	for _, claim := range live.Aside {
		require.NotEmpty(w.t, claim.Annotations[names.AnnotationShelved], "%s is neither discarded nor set aside", claim.Name)
	}
}

const (
	letIn = "\nLet clients in" + verify + prune
	leave = `
		Shut clients out (pauses writes)
		Archive the last WAL of epoch e1
		Stop the standbys
		Set the volumes of epoch e1 aside
		Stop epoch e1`
)

func TestRestoreFillsItsVolumeWhileTheOldDataServes(t *testing.T) {
	steps := serving(t, spec(t, near), "db-3").plan(spec(t, near), "e2")
	requirePlan(t, "Restore all that db has committed onto a new volume"+leave+`
		Write the configuration of epoch e2
		Start db-1
		Recreate StatefulSet db-repo around its pod, for its volumeClaimTemplates
		Restart db-repo
		Wait for a primary
		Start db-2, db-3`+users+`
		Record epoch e2 as the one that serves
		Adopt the data of epoch e2
		Let clients in
		Prepare and check repositories: near
		Request a first backup to near`+verify+prune+access, steps)
	require.Equal(t, []bool{false, true}, []bool{steps[0].Disrupts, steps[1].Disrupts})
}

func TestCloneStartsFromTheRestoredVolumeAlone(t *testing.T) {
	g := goal(t, spec(t), nothing())
	g.Source = &v1alpha1.Source{Cluster: "old", RestorePoint: v1alpha1.RestorePoint{Backup: "nightly"}}
	requirePlan(t, configure+`
		Restore backup nightly onto a new volume
		Start db-1
		Wait for a primary
		Adopt the data of epoch e1
		Start db-2, db-3`+commit+prune+access, plan.Provision(g))
}

func TestCutOverThatIsCutShortAnywhereEndsWithOneEpochServing(t *testing.T) {
	for name, epochs := range map[string][]string{"restore": {"e2"}, "rollback": {"e2", "e1"}, "second restore": {"e2", "e3"}} {
		t.Run(name, func(t *testing.T) {
			s, last := spec(t, "instances: 2"), len(epochs)-1
			for cut, length := 0, 0; cut <= length; cut++ {
				for undoCut, undoLength := 0, 0; undoCut <= undoLength; undoCut++ {
					w := serving(t, s, "db-2")
					for _, epoch := range epochs[:last] {
						w.run(w.plan(s, epoch))
					}
					want, steps := w.live.Applied.Epoch, w.plan(s, epochs[last])
					if w.run(steps[:cut]); cut > position(steps, plan.Commit) {
						want = epochs[last]
					}
					undo := w.undo()
					w.run(undo[:undoCut])
					w.run(w.undo())
					w.requireServes(want)
					length, undoLength = len(steps), len(undo)
				}
			}
		})
	}
}

func TestRollbackAfterScalingStartsFromTheOldPrimary(t *testing.T) {
	for _, change := range []string{"instances: 4", "instances: 2", "instances: 1"} {
		before, after := spec(t), spec(t, change)
		w := serving(t, before, "db-3")
		w.run(w.plan(before, "e2"))
		w.run(w.plan(after, "e2"))
		w.run(w.plan(after, "e1"))
		w.requireServes("e1")
	}
}

func TestSpecThatInterruptsARestoreStartsFromTheOldPrimary(t *testing.T) {
	w := serving(t, spec(t), "db-3")
	steps := w.plan(spec(t), "e2")
	w.run(steps[:position(steps, plan.Commit)])
	w.run(w.plan(spec(t, "instances: 2"), "e1"))
	w.requireServes("e1")
}
