package matrix_test

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/simulation"
	"github.com/holdfast-db/holdfast/k8s"
	"github.com/holdfast-db/holdfast/starter"
)

const (
	tick = 100 * time.Millisecond
	// patience is longer than any deadline of Holdfast's own.
	patience = time.Hour
)

// trial is Holdfast in a world of its own. It runs in a synctest bubble, where waiting takes no time.
type trial struct {
	*testing.T
	seed  uint64
	world *simulation.World
	kube  *k8s.Client
	user  *starter.Client
	// last is the resource as it was last seen.
	last *v1alpha1.DatabaseCluster
	// fewestReady is the lowest number of ready instances that has been seen.
	fewestReady int
	// script is for the first run of the request that is on trial.
	script *script

	lock sync.Mutex
	// runs has the last of each workflow ID.
	runs    map[string]*run
	journal []string
}

// moment is a world at a time, from which any number of trials can go on.
type moment struct {
	world *simulation.World
	at    time.Time
	last  *v1alpha1.DatabaseCluster
}

func (m moment) resume(t *testing.T, seed uint64) *trial {
	time.Sleep(time.Until(m.at))
	world := m.world.Fork(seed)
	world.BeforeWrite, world.AfterWrite = beforeWrite, afterWrite
	tr := &trial{
		T: t, seed: seed, world: world, kube: world.Client(), user: starter.For(world.Client(), "a user", ""),
		last: m.last, fewestReady: math.MaxInt, runs: map[string]*run{},
	}
	t.Cleanup(tr.stop)
	return tr
}

func (t *trial) moment() moment {
	t.lock.Lock()
	defer t.lock.Unlock()
	return moment{t.world.Fork(0), time.Now(), t.last}
}

// draw is a number that depends on nothing but a seed and what it is for.
func draw(seed uint64, purpose ...any) uint64 {
	hash := fnv.New64a()
	fmt.Fprintln(hash, seed, purpose)
	return hash.Sum64() >> 8
}

// note adds to what a trial prints if it fails.
func (t *trial) note(format string, args ...any) {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.journal = append(t.journal, time.Now().Format("04:05.000 ")+fmt.Sprintf(format, args...))
}

// stop lets the activities that still run end, as a bubble requires.
func (t *trial) stop() {
	if t.Failed() {
		for _, line := range t.journal {
			t.Log(line)
		}
	}
	time.Sleep(time.Minute)
}

// advance takes one tick, in which the user approves whatever waits for that, and reports whether anything is still going on.
func (t *trial) advance() bool {
	busy := t.watch()
	if t.last.Deferred() && t.last.Status.Deferred.For == v1alpha1.AwaitingApproval && !t.last.Approved() {
		_, _ = t.user.Approve(t.Context(), orders.Namespace, orders.Name) // It is refused if a delete has just arrived.
	}
	time.Sleep(tick)
	busy = t.world.Tick() || busy
	ready := 0
	for _, object := range t.world.Objects() {
		if pod, ok := object.(*corev1.Pod); ok && names.ComponentInstance.Is(pod) && k8s.PodReady(pod) {
			ready++
		}
	}
	t.fewestReady = min(t.fewestReady, ready)
	return busy
}

// settle goes on until nothing is asked for, and nothing moves.
func (t *trial) settle() {
	for began := time.Now(); t.advance(); {
		require.Less(t, time.Since(began), patience, "it does not end: %+v", t.last.Status.Operation)
	}
}

// carryOut sees a request through, and expects it to succeed.
func (t *trial) carryOut(ask request) {
	request, err := ask(t)
	require.NoError(t, err)
	t.settle()
	result, message := t.outcome(request)
	require.Equal(t, v1alpha1.Succeeded, result, "%s: %s", request.Type, message)
}

// outcome is as a user would find it. A resource that is gone has been torn down.
func (t *trial) outcome(request v1alpha1.Request) (v1alpha1.Result, string) {
	if request.Type.OfBackup() {
		backup, err := t.user.GetBackup(t.Context(), request.Namespace, request.Name)
		require.NoError(t, err)
		if errand, _ := backup.Errand(request.Type); request.Type != v1alpha1.OperationBackup {
			return errand.Result, errand.Message
		}
		return v1alpha1.Result(backup.Status.Phase), backup.Status.Message
	}
	if !t.exists() {
		return v1alpha1.Succeeded, ""
	}
	for _, outcome := range t.last.Status.History {
		if outcome.WorkflowID == request.WorkflowID() {
			return outcome.Result, outcome.Message
		}
	}
	return "", "it has no outcome"
}

func (t *trial) exists() bool {
	exists, err := t.kube.Find(t.Context(), orders.Key(orders.Name), &v1alpha1.DatabaseCluster{})
	require.NoError(t, err)
	return exists
}

type attemptKey struct{}

// attempt is one execution of an activity.
type attempt struct {
	seed   uint64
	lock   sync.Mutex
	writes int
	// strike, if set, is called once that many writes have begun, and before the next.
	strike func()
	after  int
	// thaw, if set, holds back the answer to that next write, and to all later ones.
	thaw chan struct{}
}

// beforeWrite gives each write of an activity a latency, which puts those of different goroutines in a seeded order.
func beforeWrite(ctx context.Context, about client.Object) {
	a, ok := ctx.Value(attemptKey{}).(*attempt)
	if !ok {
		return
	}
	what := cmp.Or(names.Member(about), fmt.Sprintf("%T", about))
	time.Sleep(time.Duration(draw(a.seed, what, time.Now().UnixNano()) % uint64(20*time.Millisecond)))
	a.lock.Lock()
	defer a.lock.Unlock()
	if a.writes++; a.writes > a.after {
		a.strikeOnce()
	}
}

func afterWrite(ctx context.Context) {
	a, ok := ctx.Value(attemptKey{}).(*attempt)
	if !ok || a.thaw == nil {
		return
	}
	a.lock.Lock()
	struck := a.writes > a.after
	if a.lock.Unlock(); struck {
		<-a.thaw
	}
}

func (a *attempt) strikeOnce() {
	if strike := a.strike; strike != nil {
		a.strike = nil
		strike()
	}
}
