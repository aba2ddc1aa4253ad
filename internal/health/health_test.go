package health_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/health"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/postgres"
	"github.com/holdfast-db/holdfast/k8s"
)

// patient is three instances on restored volumes, of which db-1 is the primary. It is its exam's engine.Observer.
type patient struct {
	health.Exam
	pulse           engine.Pulse
	pulseErr, login error
	stranded        bool
	// lost is the claim that has lost its volume.
	lost, cordoned string
}

func (p *patient) Pulse(context.Context, []corev1.Pod) (engine.Pulse, error) {
	return p.pulse, p.pulseErr
}
func (p *patient) DataSize(context.Context) (int64, error) { return 0, nil }

func (p *patient) Usage(context.Context, *corev1.Pod) (engine.Usage, error) {
	return engine.Usage{}, nil
}
func (p *patient) TryLogin(context.Context, string, string) error { return p.login }
func (p *patient) Trouble(context.Context, *corev1.Pod) (string, bool) {
	return "it does not stream", p.stranded
}
func (p *patient) Serves(context.Context, *corev1.Pod, engine.Certificates) error { return nil }
func (p *patient) Chores(context.Context, []corev1.Pod) ([]engine.Chore, error)   { return nil, nil }

func examine(t *testing.T, ail func(*patient)) (health.Report, error) {
	t.Helper()
	db := names.Cluster{Namespace: "shop", Name: "db"}
	p := &patient{pulse: engine.Pulse{Primary: "db-1", Standbys: map[string]engine.Standby{"db-2": {Confirms: true}, "db-3": {Confirms: true}}}}
	p.Exam = health.Exam{
		Blueprint: engine.Blueprint{Cluster: db, Spec: &v1alpha1.ClusterSpec{}, Volume: "data-e2", InstanceNames: []string{"db-1", "db-2", "db-3"}},
		Engine:    postgres.Engine{}, DB: p, Resource: &v1alpha1.DatabaseCluster{}, InstancesToCommit: 1,
		Cordoned: func(node string) bool { return node == p.cordoned },
	}
	ail(p)
	kube := fake.NewClientBuilder().WithScheme(k8s.Scheme)
	for _, name := range p.InstanceNames {
		pod := corev1.Pod{ObjectMeta: db.Meta(names.Pod(name), labels.Set{names.LabelMember: name}), Spec: corev1.PodSpec{NodeName: "of-" + name}}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		p.Pods = append(p.Pods, pod)
		for _, template := range []string{"data", "data-e2"} {
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: db.Meta(names.Claim(template, name))}
			if claim.UID = "uid-of-" + types.UID(claim.Name); claim.Name == p.lost {
				claim.Status.Phase = corev1.ClaimLost
			}
			kube.WithObjects(claim)
		}
	}
	p.Kube = &k8s.Client{WithWatch: kube.Build()}
	return p.Examine(t.Context(), p.pulse, p.pulseErr)
}

func TestExamSaysWhatIsWrongAndWhatMendsIt(t *testing.T) {
	const rebuild = " DiscardData[db-2]uid-of-data-e2-db-2-0"
	behind := func(p *patient) { delete(p.pulse.Standbys, "db-2") }
	for name, c := range map[string]struct {
		ail  func(*patient)
		want string
	}{
		"nothing":                    {func(*patient) {}, "PrimaryUp Streaming"},
		"a standby is behind":        {behind, "PrimaryUp StandbyDown"},
		"a standby cannot confirm":   {func(p *patient) { p.pulse.Standbys["db-2"] = engine.Standby{} }, "PrimaryUp StandbyDown"},
		"no standby":                 {func(p *patient) { p.pulse.Standbys = nil }, "PrimaryUp NoStandby"},
		"no standby, and strict":     {func(p *patient) { p.pulse.Standbys, p.InstancesToCommit = nil, 2 }, "WritesBlocked NoStandby"},
		"a standby is stranded":      {func(p *patient) { behind(p); p.stranded = true }, "PrimaryUp StandbyDown" + rebuild},
		"a standby's volume is lost": {func(p *patient) { behind(p); p.lost = "data-e2-db-2-0" }, "PrimaryUp StandbyDown" + rebuild},
		"a shelved volume is lost":   {func(p *patient) { behind(p); p.lost = "data-db-2-0" }, "PrimaryUp StandbyDown"},
		"the primary's is lost":      {func(p *patient) { p.lost, p.stranded = "data-e2-db-1-0", true }, "PrimaryUp Streaming"},
		"a fenced one is stranded":   {func(p *patient) { behind(p); p.stranded = true; p.Resource.SetFenced("db-2", true) }, "PrimaryUp StandbyDown"},
		"no primary, whatever else": {func(p *patient) {
			p.pulse, p.pulseErr, p.stranded, p.lost = engine.Pulse{}, k8s.Waiting("no leader"), true, "data-e2-db-2-0"
		}, "NoPrimary NoPrimary"},
		"the Service leads nowhere": {func(p *patient) { p.login = k8s.Waiting("refused") }, "LoginFails Streaming"},
		"a wrong password":          {func(p *patient) { p.login = fault.Final("%w", engine.ErrWrongPassword) }, "LoginFails Streaming PutUsers[]"},
		"a drain":                   {func(p *patient) { behind(p); p.cordoned = "of-db-1" }, "PrimaryUp StandbyDown SwitchPrimary[db-3]"},
		"a drain during a backup":   {func(p *patient) { p.cordoned = "of-db-1"; p.Resource.Status.Enqueue("nightly") }, "PrimaryUp Streaming"},
	} {
		t.Run(name, func(t *testing.T) {
			report, err := examine(t, c.ail)
			require.NoError(t, err)
			got := report.Available.Reason + " " + report.Replicating.Reason
			for _, found := range report.Faults {
				got += fmt.Sprintf(" %s%s%s", found.Remedy, found.Names, found.Claim)
			}
			require.Equal(t, c.want, got)
			require.Equal(t, c.want == "PrimaryUp Streaming", report.Ready().True)
		})
	}
}

func TestTroubleWithTheAPIServerIsNoVerdict(t *testing.T) {
	refused := errors.New("connection refused")
	for _, ail := range []func(*patient){func(p *patient) { p.pulseErr = refused }, func(p *patient) { p.login = refused }} {
		report, err := examine(t, ail)
		require.ErrorIs(t, err, refused)
		require.Empty(t, plan.Repair(report.Faults))
	}
}
