//go:build cluster

package e2e

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/names"
)

// It disturbs nodes and the API server, so no other test runs beside it.
func TestNoAcknowledgedRowIsLostWhenNodesOrTheAPIServerFail(t *testing.T) {
	whole := newScene(t, 3)
	whole.succeeds(whole.apply())

	whole.underLoad("a cordon moves the primary", func(s *scene, primary *corev1.Pod, _ *rig.Writer) {
		defer s.kubectl("uncordon", primary.Spec.NodeName)
		s.kubectl("cordon", primary.Spec.NodeName)
		s.replaced(primary)
		assert.Equal(s, primary.UID, s.pods()[names.Member(primary)])
	})

	whole.underLoad("a drain moves the primary and ends", func(s *scene, primary *corev1.Pod, _ *rig.Writer) {
		defer s.kubectl("uncordon", primary.Spec.NodeName)
		s.kubectl("drain", primary.Spec.NodeName, "--delete-emptydir-data", "--timeout", patience.String())
		s.replaced(primary)
	})

	whole.underLoad("a primary that only clients reach acknowledges nothing that is lost", func(s *scene, primary *corev1.Pod, writer *rig.Writer) {
		// This writer has a schema of its own, so that the other's rows cannot stand in for lost ones.
		s.execute(`CREATE SCHEMA loyal`)
		uri := must(rig.URI(s.ctx, s.kube, s.Cluster))(s) + "&search_path=loyal"
		config := must(pgx.ParseConfig(uri))(s)
		config.Host = primary.Status.PodIP
		straight := func(ctx context.Context) (*pgx.Conn, error) { return pgx.ConnectConfig(ctx, config) }
		loyal := must(rig.Write(s.ctx, rig.Dial(straight).Table()))(s)
		defer loyal.Stop()

		mend := s.fault([]string{"isolate", primary.Spec.NodeName}, []string{"mend", primary.Spec.NodeName})
		require.NoError(s, must(straight(s.ctx))(s).Close(s.ctx), "clients still reach it")
		s.replaced(primary)
		require.NoError(s, writer.More(s.ctx, 5))
		mend()
		s.whole()
		assert.Zero(s, must(loyal.Stop().Lost(s.ctx, s.dialWith(uri).Table()))(s), "the cut-off primary acknowledged rows that were lost")
		assert.Equal(s, primary.UID, s.pods()[names.Member(primary)], "it rejoins in the same pod")
	})

	whole.underLoad("a dead node's primary is replaced", func(s *scene, primary *corev1.Pod, writer *rig.Writer) {
		began := time.Now()
		mend := s.fault([]string{"kill", primary.Spec.NodeName}, []string{"mend", primary.Spec.NodeName})
		var ready metav1.Condition
		s.eventually("Ready turns false", func(t assert.TestingT) {
			ready = s.resource().Condition(v1alpha1.ConditionReady)
			assert.Equal(t, metav1.ConditionFalse, ready.Status)
		})
		s.Logf("Ready was false after %s: %s", time.Since(began).Round(time.Millisecond), ready.Message)
		// A node that dies in the middle of a health check shows first as a login that fails.
		s.shows(v1alpha1.ConditionReady, "False "+v1alpha1.ReasonNoPrimary+": .*"+names.Member(primary))
		s.replaced(primary)
		require.NoError(s, writer.More(s.ctx, 5))
		mend()
	})

	whole.underLoad("the primary serves for two minutes without the API server", func(s *scene, _ *corev1.Pod, writer *rig.Writer) {
		dial, timeline, started := s.dial(), s.timeline(), s.started()
		mend := s.fault([]string{"stop-api"}, []string{"start-api"})
		time.Sleep(2 * time.Minute) // The length of the fault, and no wait for anything.
		assert.NoError(s, must(dial(s.ctx))(s).Close(s.ctx), "it takes new clients too")
		mend()
		s.whole()
		require.NoError(s, writer.More(s.ctx, 5))
		assert.Less(s, writer.Stop().Gap, 30*time.Second)
		assert.Equal(s, timeline+started, s.timeline()+s.started(), "the primary never stepped down")
	})

	// After so long, the kubelets' watches take up to two minutes to return. A reboot spares the next tests that wait.
	var nodes corev1.NodeList
	require.NoError(t, whole.kube.List(whole.ctx, &nodes))
	for _, node := range nodes.Items {
		whole.local("kill", node.Name)
		whole.local("mend", node.Name)
	}
}

// underLoad runs a fault as a subtest, with the primary away from the worker's node. Afterwards the cluster must be whole
// again, with every row that a writer got acknowledged meanwhile.
func (s *scene) underLoad(name string, fault func(s *scene, primary *corev1.Pod, writer *rig.Writer)) {
	passed := s.Run(name, func(t *testing.T) {
		s := s.in(t)
		primary, writer := s.primaryAwayFromWorker(), s.write()
		fault(s, primary, writer)
		s.whole()
		rows := writer.Stop()
		assert.Zero(t, must(rows.Lost(s.ctx, s.table()))(s), "acknowledged rows were lost")
		t.Logf("%d rows, and the longest write gap was %s", len(rows.Acknowledged), rows.Gap.Round(time.Millisecond))
	})
	if !passed {
		s.FailNow()
	}
}

func (s *scene) primaryAwayFromWorker() *corev1.Pod {
	live, spared := s.live(), s.worker().Spec.NodeName
	if primary := live.Pod(live.Primary()); primary.Spec.NodeName != spared {
		return primary
	}
	other := &live.Pods[slices.IndexFunc(live.Pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName != spared })]
	s.succeeds(must(s.client.Switchover(s.ctx, s.Namespace, s.Name, names.Member(other)))(s))
	return other
}

// fault runs a command of the local cluster, and returns what undoes it. That also runs if the test ends first.
func (s *scene) fault(do, undo []string) (mend func()) {
	mend = sync.OnceFunc(func() { assert.NoError(s, rig.Local(s.ctx, undo...)) })
	s.Cleanup(mend)
	s.local(do...)
	return mend
}

func (s *scene) execute(sql string) {
	s.Helper()
	require.NoError(s, s.dial().Do(s.ctx, func(conn *pgx.Conn) error {
		_, err := conn.Exec(s.ctx, sql)
		return err
	}))
}

// replaced waits for another primary. A pod on a lost node keeps its label.
func (s *scene) replaced(primary *corev1.Pod) {
	s.Helper()
	s.eventually("another instance is the primary", func(t assert.TestingT) {
		assert.True(t, slices.ContainsFunc(s.live().Pods, func(pod corev1.Pod) bool {
			return pod.Name != primary.Name && pod.Labels[names.LabelRole] == names.RolePrimary
		}))
	})
}

// whole waits until each of three instances is ready, both standbys confirm commits, and the status says so.
func (s *scene) whole() {
	s.Helper()
	s.eventually("the cluster is whole", func(t assert.TestingT) {
		live := s.live()
		for _, instance := range live.Instances(s.Cluster) {
			assert.True(t, live.Ready(instance), instance)
		}
		ctx, cancel := context.WithTimeout(s.ctx, time.Second) // The Service may still lead to a lost node.
		defer cancel()
		var voters int
		assert.NoError(t, s.dial().Do(ctx, func(conn *pgx.Conn) error {
			return conn.QueryRow(ctx, `SELECT count(*) FROM pg_stat_replication
				WHERE position(application_name IN current_setting('synchronous_standby_names')) > 0`).Scan(&voters)
		}))
		assert.Equal(t, 2, voters)
		assert.True(t, s.ready())
		assert.Nil(t, s.resource().Status.Operation)
	})
}
