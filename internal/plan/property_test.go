package plan_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
)

func anySpec(t *rapid.T) *v1alpha1.ClusterSpec {
	changes := rapid.SliceOfN(rapid.SampledFrom([]string{
		"image: other", "storage: {size: 5Gi}", "resources: {limits: {memory: 1Gi}}",
		"parameters: {work_mem: 8MB}", "parameters: {max_connections: 50}", "parameters: {shared_buffers: 64MB}",
		"postgres: {preload: [pg_stat_statements]}", "postgres: {superuserLogin: true}", "podTemplate: {spec: {nodeSelector: {disk: ssd}}}",
		near, "backups: {repositories: [{name: far, volume: null, s3: {endpoint: s3.example, bucket: backups, secretName: keys}}]}",
		pooled, "pooler: {instances: 1}", "pooler: {image: other}", "pooler: {parameters: {default_pool_size: 5}}",
	}), 0, 5).Draw(t, "changes")
	s := spec(t, changes...)
	s.Instances = rapid.Int32Range(1, v1alpha1.MaxInstances).Draw(t, "instances")
	return s
}

func anyInstance(t *rapid.T, s *v1alpha1.ClusterSpec) string {
	return db.Instance(rapid.IntRange(1, int(s.Instances)).Draw(t, "instance"))
}

// anyState has a ready primary, and standbys in any condition.
func anyState(t *rapid.T, s *v1alpha1.ClusterSpec) *inventory.Inventory {
	live := running(t, s, anyInstance(t, s))
	for _, name := range live.Applied.InstanceNames {
		if name == live.Primary() {
			continue
		}
		switch rapid.SampledFrom([]string{"ready", "ready", "unready", "outdated", "terminating", "gone"}).Draw(t, name) {
		case "unready":
			unready(live, name)
		case "outdated":
			live.Pod(name).Annotations[names.AnnotationTemplate] = "older"
		case "terminating":
			live.Pod(name).DeletionTimestamp = &metav1.Time{}
		case "gone":
			live.Pods = slices.DeleteFunc(live.Pods, func(pod corev1.Pod) bool { return pod.Name == names.Pod(name) })
		}
	}
	return live
}

func anyUpgrade(t *rapid.T) plan.Goal {
	from, to := anySpec(t), anySpec(t)
	if to.Storage.Size.Cmp(from.Storage.Size) < 0 { // Moves have a test of their own.
		to.Storage = from.Storage
	}
	g := goal(t, to, anyState(t, from))
	g.Restart, g.BackingUp = rapid.Bool().Draw(t, "restart"), rapid.Bool().Draw(t, "backing up")
	return g
}

func TestNoChangeTouchesNoMember(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anySpec(t)
		steps := plan.Upgrade(goal(t, s, running(t, s, anyInstance(t, s))))
		require.Equal(t, only(steps, plan.Configure, plan.PutUsers, plan.Verify, plan.Commit, plan.Prune), steps)
	})
}

func TestReloadableChangeReachesEveryInstanceAndRestartsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from := anySpec(t)
		to := from.DeepCopy()
		if n := rapid.IntRange(100, 200).Draw(t, "value"); rapid.Bool().Draw(t, "hba") {
			to.Postgres.HBA = []string{fmt.Sprintf("hostssl all all 10.%d.0.0/16 scram-sha-256", n)}
		} else {
			if to.Parameters == nil {
				to.Parameters = map[string]v1alpha1.Scalar{}
			}
			name := rapid.SampledFrom([]string{"work_mem", "Statement_Timeout", "max_wal_size", "random_page_cost", "checkpoint_timeout"}).Draw(t, "name")
			to.Parameters[name] = v1alpha1.Scalar(fmt.Sprint(n))
		}
		steps := plan.Upgrade(goal(t, to, running(t, from, anyInstance(t, from))))
		require.Len(t, only(steps, plan.UpdateMembers), int(to.Instances))
		for _, step := range steps {
			require.False(t, step.Kind == plan.RestartMember || step.Disrupts || step.PausesWrites, step.Summary)
		}
	})
}

func TestPrimaryRestartsLastAndAfterExactlyOneSwitchover(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyUpgrade(t)
		steps, primary := only(plan.Upgrade(g), plan.RestartMember, plan.SwitchPrimary), g.Live.Primary()
		steps = slices.DeleteFunc(steps, func(step plan.Step) bool { return slices.Contains(engine.Names(g.Target.Poolers), step.Names[0]) })
		switchovers, at := only(steps, plan.SwitchPrimary), position(steps, plan.RestartMember, primary)
		require.Equal(t, g.Restart || plan.Outdated(g.Live.Pod(primary), g.Target.Instances[slices.Index(g.Target.InstanceNames, primary)].Set), at >= 0)
		if at >= 0 {
			require.Len(t, steps, at+1)
		}
		if at < 0 || len(g.Target.InstanceNames) == 1 {
			require.Empty(t, switchovers)
			return
		}
		require.Equal(t, steps[at-1:at], switchovers)
		require.NotContains(t, switchovers[0].Names, primary)
		require.Subset(t, g.Target.InstanceNames, switchovers[0].Names)
	})
}

func TestEachRestartedMemberIsAwaitedBeforeAnythingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steps := plan.Upgrade(anyUpgrade(t))
		for i, step := range steps {
			if step.Kind == plan.RestartMember {
				require.Len(t, step.Names, 1)
				require.Equal(t, i+1, position(steps, plan.AwaitMembers, step.Names...))
				require.Less(t, position(steps, plan.UpdateMembers, step.Names...), i)
			}
		}
	})
}

func TestRunningBackupsEndBeforeTheirPodsAreTaken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyUpgrade(t)
		g.BackingUp = true
		steps := plan.Upgrade(g)
		for _, at := range []int{
			position(steps, plan.SwitchPrimary), position(steps, plan.LowerLimits),
			position(steps, plan.RestartMember, g.Live.Primary()), position(steps, plan.RestartMember, db.RepositoryHost()),
		} {
			if at >= 0 {
				require.Len(t, only(steps[:at], plan.AwaitBackups), 1)
			}
		}
	})
}

func TestNothingIrreversibleComesBeforeVerifyAndCommit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		earlier := anySpec(t)
		adoption := goal(t, anySpec(t), retained(t, earlier, anyInstance(t, earlier)))
		for _, steps := range [][]plan.Step{plan.Upgrade(anyUpgrade(t)), plan.Provision(adoption)} {
			proof, point := position(steps, plan.Verify), position(steps, plan.Commit)
			require.Positive(t, proof)
			require.Greater(t, point, proof)
			for i, step := range steps {
				require.Equal(t, step.Kind == plan.RemoveInstance || step.Kind == plan.GrowVolumes, step.Irreversible, step.Summary)
				if step.Kind == plan.GrowVolumes { // An instance that is down may need it first.
					continue
				}
				require.Equal(t, step.Irreversible || step.Kind == plan.Prune || step.Kind == plan.AwaitAccess, i > point, step.Summary)
			}
		}
	})
}

func TestAMoveDiscardsOneStandbyAtATimeAndSwitchesOverOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from := anySpec(t)
		from.Instances = max(from.Instances, 2)
		to := from.DeepCopy()
		to.Storage.Class = "other"
		g := goal(t, to, anyState(t, from))
		steps := plan.Upgrade(g)
		require.Len(t, only(steps, plan.DiscardData), int(to.Instances))
		require.Len(t, only(steps, plan.SwitchPrimary), 1)
		require.Equal(t, position(steps, plan.SwitchPrimary)+1, position(steps, plan.DiscardData, g.Live.Primary()))
		for i, step := range steps {
			if step.Kind == plan.DiscardData {
				require.Equal(t, i+2, position(steps, plan.AwaitMembers, step.Names...))
			}
		}
	})
}

func TestScalingKeepsThePrimaryAndThenTheReadyStandbys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		live, count := anyState(t, anySpec(t)), rapid.Int32Range(1, v1alpha1.MaxInstances).Draw(t, "count")
		kept := plan.Instances(db, count, live)
		require.Len(t, slices.Compact(slices.Clone(kept)), int(count))
		require.Contains(t, kept, live.Primary())
		for _, name := range live.Instances(db) {
			if !slices.Contains(kept, name) {
				require.Subset(t, live.Instances(db), kept, "an instance is replaced by a new one")
				require.False(t, live.Ready(name) && slices.ContainsFunc(kept, func(k string) bool { return !live.Ready(k) }), name)
			}
		}
	})
}

func TestRetainedLastPrimaryStartsFirstAndAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		earlier := anySpec(t)
		last := anyInstance(t, earlier)
		g := goal(t, anySpec(t), retained(t, earlier, last))
		steps := plan.Provision(g)
		started := func(steps []plan.Step) (instances []string) {
			for _, step := range only(steps, plan.UpdateMembers) {
				instances = append(instances, step.Names...)
			}
			return slices.DeleteFunc(instances, func(name string) bool {
				return name == db.RepositoryHost() || slices.Contains(engine.Names(g.Target.Poolers), name)
			})
		}
		elected := position(steps, plan.AwaitPrimary, last)
		require.Equal(t, []string{last}, started(steps[:elected]))
		require.Equal(t, elected+1, position(steps, plan.UnmarkPrimary))
		require.ElementsMatch(t, g.Target.InstanceNames, started(steps))
	})
}
