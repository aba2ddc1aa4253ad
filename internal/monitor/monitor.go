package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/health"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

const (
	// pulseEvery is how often the primary is asked. A full exam follows any change, and then comes ever less often.
	pulseEvery = time.Second
	examEvery  = 15 * time.Second
)

// monitor is one cluster's. Only the fields before the gap are shared.
type monitor struct {
	*Fleet
	stop func()
	// resuming starts a second loop, which only a cluster that has stalled needs.
	resuming func()
	resource atomic.Pointer[v1alpha1.DatabaseCluster]
	news     atomic.Uint32
	report   atomic.Pointer[health.Report]
	dates    atomic.Pointer[secrets.Dates]

	// turn is the state of the operations when the record was read.
	turn   string
	exam   health.Exam
	db     engine.Database
	update v1alpha1.Verdict
	// signs is a summary of the last pulse.
	signs     string
	doom      pace
	exams     pace
	drift     []plan.Fault
	lookAt    time.Time
	said      v1alpha1.Health
	saidAt    time.Time
	stall     stall
	timetable timetable
}

// pace spaces out what is repeated while nothing changes.
type pace struct {
	next  time.Time
	pause time.Duration
}

func (p *pace) due(longest time.Duration) bool {
	if time.Now().Before(p.next) {
		return false
	}
	p.pause = min(max(p.pause*3/2, pulseEvery/2), longest)
	p.next = time.Now().Add(p.pause)
	return true
}

func start(fleet *Fleet, resource *v1alpha1.DatabaseCluster) *monitor {
	ctx, stop := context.WithCancel(fleet.ctx)
	m := &monitor{Fleet: fleet, stop: stop}
	m.resuming = sync.OnceFunc(func() { go m.repeat(ctx, m.resume) }) // Its checks may wait for a bucket, which the pulse must not.
	m.follow(resource)
	m.hear(bucketKeys)
	go func() {
		defer m.forget()
		m.repeat(ctx, m.round)
	}()
	return m
}

func (m *monitor) follow(resource *v1alpha1.DatabaseCluster) {
	if m.resource.Store(resource); resource.Stalled() {
		m.resuming()
	}
}

func (m *monitor) repeat(ctx context.Context, work func(context.Context, *v1alpha1.DatabaseCluster) error) {
	seldom := rate.Sometimes{Interval: time.Minute}
	time.Sleep(rand.N(pulseEvery)) // The monitors of a new worker would keep in step.
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		round, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		c := m.resource.Load()
		var aside errgroup.Group // The stack that a round grows would otherwise stay, for each cluster.
		aside.Go(func() error { return work(round, c) })
		if err := aside.Wait(); err != nil && ctx.Err() == nil {
			seldom.Do(func() {
				slog.Warn("Cannot look after a cluster", "namespace", c.Namespace, "cluster", c.Name, "error", err)
			})
		}
	}, pulseEvery)
}

func (m *monitor) hear(what news) { m.news.Or(uint32(what)) }

// heard reports each piece of news once.
func (m *monitor) heard(what news) bool { return news(m.news.And(^uint32(what)))&what != 0 }

func (m *monitor) forget() {
	if m.db != nil {
		m.db.Close()
	}
	m.db, m.turn = nil, ""
	m.report.Store(nil)
}

// turn changes whenever an operation begins, commits or ends, or is held.
func turn(c *v1alpha1.DatabaseCluster) string {
	text := fmt.Sprint(c.Fenced(), c.Paused(), c.DeletionTimestamp != nil, c.Status.Epoch)
	if op := c.Status.Operation; op != nil {
		text += fmt.Sprint(op.RunID, op.Irreversible)
	}
	if len(c.Status.History) > 0 {
		text += c.Status.History[0].RunID
	}
	return text
}

func (m *monitor) round(ctx context.Context, c *v1alpha1.DatabaseCluster) error {
	deleted := c.DeletionTimestamp != nil
	if c.Status.Epoch == "" || deleted && (c.Status.Operation != nil || !c.Paused() && !c.Stalled()) { // A delete that is held leaves it serving.
		m.forget()
		return errors.Join(m.publish(ctx, c, v1alpha1.Health{}), m.unpauseDoomed(ctx, c))
	}
	pods, known := m.podsOf(names.Of(c))
	if !known {
		return nil
	}
	if turn(c) != m.turn {
		if err := m.loads.Run(ctx, func(ctx context.Context) error { return m.load(ctx, c) }); err != nil && m.db == nil {
			return err
		}
	}
	if c.Status.Hibernated {
		return m.keepAsleep(ctx, c)
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.Labels[names.LabelEpoch] != m.exam.Epoch })
	examined, err := m.observe(ctx, c, pods)
	if report := m.report.Load(); examined {
		err = m.publish(ctx, c, report.Health)
	}
	if deleted {
		return errors.Join(err, m.unpauseDoomed(ctx, c))
	}
	m.keepSchedules(ctx, c)
	return errors.Join(err, m.fence(ctx, c, pods), m.copyKeys(ctx, c), m.repair(ctx, c, examined), m.rotateAuthority(ctx, c),
		m.grow(ctx, c, examined), m.updateInWindow(ctx, c))
}

// load keeps only the small part of the record that an exam needs.
func (m *monitor) load(ctx context.Context, c *v1alpha1.DatabaseCluster) error {
	id := names.Of(c)
	live, err := inventory.Read(ctx, m.kube, id)
	if err != nil && !errors.Is(err, inventory.ErrDamaged) {
		return err
	}
	exam := health.Exam{Kube: m.kube, Cordoned: m.cordoned}
	recorded := err == nil && live.Applied != nil
	if recorded {
		exam.Blueprint, exam.InstancesToCommit = live.Applied.Blueprint, live.Applied.InstancesToCommit
	} else { // The status stays true until the record is back.
		exam.Blueprint = engine.Blueprint{Cluster: id, Spec: c.Spec.WithDefaults(), Epoch: c.Status.Epoch, InstanceNames: live.Instances(id)}
	}
	if exam.Engine, err = engines.For(exam.Spec); err != nil {
		return err
	}
	if recorded {
		if m.update, err = health.UpdatePending(exam.Engine, m.installation, live); err != nil {
			m.update = v1alpha1.Verdict{Reason: v1alpha1.ReasonUnknown, Message: "This release cannot render the applied spec: " + err.Error()}
		}
	}
	if m.db != nil {
		m.db.Close()
	}
	m.db = exam.Engine.Open(keepingSecrets(m.kube, id, func() bool { return m.heard(ownSecrets) }), id, exam.Epoch)
	exam.DB = m.db
	m.turn, m.exam, m.exams, m.drift, m.saidAt = turn(c), exam, pace{}, nil, time.Time{}
	m.hear(ownObjects)
	return nil
}

// observe takes the pulse, and reports whether it went on to a full exam.
func (m *monitor) observe(ctx context.Context, c *v1alpha1.DatabaseCluster, pods []corev1.Pod) (bool, error) {
	pulse, pulseErr := m.db.Pulse(ctx, pods)
	if now := signs(c, pulse, pods); m.heard(nodes) || now != m.signs {
		if last := m.report.Load(); last != nil && last.Primary != pulse.Primary {
			m.hear(ownObjects) // What may be put back depends on there being a primary.
		}
		m.signs, m.exams = now, pace{}
	}
	leave, due := m.examDue()
	if last := m.report.Load(); !due {
		if last != nil {
			fresh := *last
			fresh.Pulse = pulse
			m.report.Store(&fresh)
		}
		return false, nil
	}
	defer leave()
	m.exam.Resource, m.exam.Pods = c, pods
	report, err := m.exam.Examine(ctx, pulse, pulseErr)
	if err != nil {
		return false, err
	}
	report.UpdatePending = m.update
	if first := m.report.Swap(&report) == nil; first && c.Status.Operation == nil && report.Available.True && len(report.Faults) == 0 {
		m.exams.pause = examEvery // Nothing has changed but the worker.
	}
	return true, nil
}

// examDue lets an exam wait for a place, unless it is the first after a change.
func (m *monitor) examDue() (leave func(), due bool) {
	switch {
	case time.Now().Before(m.exams.next):
		return nil, false
	case m.exams == pace{} && m.report.Load() != nil:
		return func() {}, m.exams.due(examEvery)
	}
	leave, due = m.checkups.TryEnter()
	return leave, due && m.exams.due(examEvery)
}

func signs(c *v1alpha1.DatabaseCluster, pulse engine.Pulse, pods []corev1.Pod) string {
	var text strings.Builder
	fmt.Fprint(&text, pulse.Primary, pulse.ArchiveFailing, c.Generation, len(c.Status.Backups))
	for _, name := range slices.Sorted(maps.Keys(pulse.Standbys)) {
		fmt.Fprint(&text, name, pulse.Standbys[name].Confirms)
	}
	for _, pod := range pods {
		fmt.Fprint(&text, pod.UID, pod.Labels[names.LabelRole], k8s.PodReady(&pod))
	}
	return text.String()
}
