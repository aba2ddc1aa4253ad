// Package health looks at a running cluster, says how it is, and finds what a repair would mend. It changes nothing.
package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/k8s"
)

// Exam is one look at a cluster.
type Exam struct {
	engine.Blueprint
	InstancesToCommit int
	Kube              *k8s.Client
	Engine            engine.Engine
	DB                engine.Observer
	Resource          *v1alpha1.DatabaseCluster
	// Pods are the instances'.
	Pods []corev1.Pod
	// Cordoned reports whether a node is being drained.
	Cordoned func(node string) bool
}

// Report is what an Exam found.
type Report struct {
	v1alpha1.Health
	Instances []string
	Pulse     engine.Pulse
	// Usage has the instances that work.
	Usage  map[string]engine.Usage
	Faults []plan.Fault
}

func (e Exam) pod(member string) *corev1.Pod {
	if i := slices.IndexFunc(e.Pods, func(pod corev1.Pod) bool { return names.Member(&pod) == member }); i >= 0 {
		return &e.Pods[i]
	}
	return nil
}

func sentence(format string, args ...any) string {
	return strings.TrimSuffix(fmt.Sprintf(format, args...), ".") + "."
}

// Examine goes on from the result of a pulse. What it cannot find out for want of the API server is an error, not a verdict.
func (e Exam) Examine(ctx context.Context, pulse engine.Pulse, pulseErr error) (Report, error) {
	r := Report{Instances: e.InstanceNames, Pulse: pulse, Usage: map[string]engine.Usage{}}
	r.Primary = pulse.Primary
	if pulseErr != nil {
		err := e.withoutPrimary(ctx, &r, pulseErr)
		return r, err
	}
	for _, look := range []func(context.Context, *Report) error{e.logins, e.standbys, e.poolers, e.archive, e.chores, e.drain} {
		if err := look(ctx, &r); err != nil {
			return r, err
		}
	}
	return r, nil
}

// trouble is the reason in an error that is about the database, and otherwise the error.
func trouble(err error) (string, error) {
	if _, pending := errors.AsType[*k8s.Pending](err); pending || err != nil && fault.IsFinal(err) {
		return err.Error(), nil
	}
	return "", err
}

func (e Exam) withoutPrimary(ctx context.Context, r *Report, cause error) error {
	reason, err := trouble(cause)
	reasons := []string{reason}
	for _, name := range e.InstanceNames {
		if err == nil {
			reason, err = e.stopped(ctx, name)
		}
		if reason != "" && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	r.Available = v1alpha1.Verdict{Reason: v1alpha1.ReasonNoPrimary, Message: sentence("There is no primary: %s", strings.Join(reasons, "; "))}
	r.Replicating = v1alpha1.Verdict{Reason: v1alpha1.ReasonNoPrimary, Message: "There is no primary."}
	if r.Archiving = r.Replicating; len(e.Spec.Backups.Repositories) == 0 {
		r.Archiving = noRepository
	} else if !e.Engine.ReplaysLog() {
		r.Archiving = noLog
	}
	if len(e.InstanceNames) == 1 {
		r.Replicating = singleInstance
	}
	return err
}

// stopped says why an instance's containers do not run, if they do not.
func (e Exam) stopped(ctx context.Context, name string) (string, error) {
	if slices.Contains(e.Resource.Fenced(), name) {
		return "instance " + name + " is fenced", nil
	}
	if k8s.PodReady(e.pod(name)) {
		return "", nil
	}
	_, err := e.Kube.Running(ctx, e.Cluster.Key(name))
	return trouble(err)
}

func (e Exam) logins(ctx context.Context, r *Report) error {
	r.Available = v1alpha1.Verdict{True: true, Reason: "PrimaryUp", Message: "Instance " + r.Primary + " accepts writes."}
	for _, login := range e.Engine.Logins(e.Blueprint) {
		failure := e.DB.TryLogin(ctx, login.Secret, e.Cluster.ReadWrite())
		reason, err := trouble(failure)
		if err != nil {
			return err
		}
		if reason != "" {
			r.Available = v1alpha1.Verdict{Reason: "LoginFails", Message: sentence("Instance %s is the primary, but %s", r.Primary, reason)}
		}
		if errors.Is(failure, engine.ErrWrongPassword) {
			r.Faults = append(r.Faults, plan.Fault{Remedy: plan.PutUsers, Cause: "the password in Secret " + login.Secret + " is not the server's"})
		}
	}
	return nil
}

func (e Exam) poolers(ctx context.Context, r *Report) error {
	if e.Spec.Pooler == nil {
		return nil
	}
	var failure error
	for _, name := range e.Cluster.Poolers(e.Spec.Pooler.Instances) {
		pod, err := e.Kube.Running(ctx, e.Cluster.Key(name))
		if err == nil && !k8s.PodReady(pod) {
			err = k8s.Waiting("pod %s is not ready", pod.Name)
		}
		failure = cmp.Or(failure, err)
	}
	if failure == nil {
		quick, cancel := context.WithTimeout(ctx, 2*time.Second) // A pooler that holds its clients does not answer.
		defer cancel()
		failure = e.DB.TryLogin(quick, e.Cluster.AppSecret(), e.Cluster.Pooler())
	}
	reason, err := trouble(failure)
	if r.Pooling = (v1alpha1.Verdict{True: true, Reason: "Working", Message: "Every pooler runs, and leads to the primary."}); reason != "" {
		r.Pooling = v1alpha1.Verdict{Reason: "PoolerDown", Message: sentence("Not every pooler works: %s", reason)}
	}
	return err
}

func (e Exam) chores(ctx context.Context, r *Report) error {
	chores, err := e.DB.Chores(ctx, e.Pods)
	for _, chore := range chores {
		r.Faults = append(r.Faults, plan.Fault{Remedy: plan.Tend, Cause: chore.Cause})
	}
	_, err = trouble(err) // The next pulse shows it.
	return err
}

// drain moves the primary ahead of its eviction. A running backup goes on for as long as the pod does.
func (e Exam) drain(_ context.Context, r *Report) error {
	primary := e.pod(r.Primary)
	if primary == nil || len(e.Resource.Status.Backups) > 0 || !e.Cordoned(primary.Spec.NodeName) {
		return nil
	}
	var candidates []string
	for _, name := range e.InstanceNames {
		if pod := e.pod(name); r.Pulse.Standbys[name].Confirms && k8s.PodReady(pod) && !e.Cordoned(pod.Spec.NodeName) {
			candidates = append(candidates, name)
		}
	}
	if len(candidates) > 0 {
		r.Faults = append(r.Faults, plan.Fault{Remedy: plan.SwitchPrimary, Names: candidates, Cause: "node " + primary.Spec.NodeName + " is cordoned"})
	}
	return nil
}
