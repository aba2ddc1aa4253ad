package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// subject is three instances of PostgreSQL. Each operation returns when it is complete.
type subject interface {
	fmt.Stringer
	provision(context.Context) error
	switchover(context.Context) error
	// roll gives every pod a new memory request.
	roll(context.Context) error
	teardown(context.Context) error
	dial(context.Context) (rig.Dial, error)
}

const newMemory = "200Mi"

// site is the namespace of one run.
type site struct {
	kube      *k8s.Client
	namespace string
}

// command runs kubectl or holdfast there.
func (s site) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, program, append([]string{"--context", rig.LocalContext, "-n", s.namespace}, args...)...)
}

func (s site) execute(ctx context.Context, input []byte, program string, args ...string) (string, error) {
	command := s.command(ctx, program, args...)
	command.Stdin = bytes.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, output)
	}
	return string(output), nil
}

func until(ctx context.Context, done func(context.Context) (bool, error)) error {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Minute, true, done)
}

func (s site) pods(ctx context.Context) (primary *corev1.Pod, standbys []corev1.Pod, err error) {
	var pods corev1.PodList
	err = s.kube.List(ctx, &pods, client.InNamespace(s.namespace))
	for _, pod := range pods.Items {
		switch {
		case !k8s.PodReady(&pod):
		case pod.Labels["role"]+pod.Labels[names.LabelRole] == names.RolePrimary:
			primary = &pod
		default:
			standbys = append(standbys, pod)
		}
	}
	return primary, standbys, err
}

// healthy waits until all pods are ready and the primary, reached through its Service, shows two standbys.
func (s site) healthy(ctx context.Context, dial rig.Dial) error {
	return until(ctx, func(ctx context.Context) (bool, error) {
		primary, standbys, err := s.pods(ctx)
		if err != nil || primary == nil || len(standbys) != 2 {
			return false, err
		}
		ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		var senders int
		_ = dial.Do(ctx, func(conn *pgx.Conn) error { // Any error means not yet.
			return conn.QueryRow(ctx, `SELECT count(*) FROM pg_stat_replication WHERE application_name <> 'pg_basebackup'`).Scan(&senders)
		})
		return senders == 2, nil
	})
}

// run is one subject's turn.
type run struct {
	site
	subject
	into   *results
	client rig.Dial
	writer *rig.Writer
}

// onSite runs work in a namespace of its own, and waits until that is gone, so that the next run has the machine to itself.
func onSite(ctx context.Context, kube *k8s.Client, work func(site) error) error {
	namespace, err := rig.NewNamespace(ctx, kube, "bench", "baseline")
	if err != nil {
		return err
	}
	if err := errors.Join(work(site{kube, namespace.Name}), kube.Remove(context.WithoutCancel(ctx), namespace)); err != nil {
		return err
	}
	return until(ctx, func(ctx context.Context) (bool, error) {
		exists, err := kube.Find(ctx, client.ObjectKeyFromObject(namespace), namespace)
		return !exists, err
	})
}

func measure(ctx context.Context, kube *k8s.Client, newSubject func(site) subject, into *results, failures bool) error {
	return onSite(ctx, kube, func(s site) error {
		r := &run{site: s, into: into, subject: newSubject(s)}
		if err := r.all(ctx, failures); err != nil {
			return fmt.Errorf("%s: %w", r.subject, err)
		}
		return nil
	})
}

func (r *run) all(ctx context.Context, failures bool) (err error) {
	if err := r.time(ctx, provisioning, r.provision); err != nil {
		return err
	}
	if r.client, err = r.dial(ctx); err != nil {
		return err
	}
	if err := r.writing(ctx, switchoverGap, r.switchover); err != nil {
		return err
	}
	if err := r.writing(ctx, rollingGap, func(ctx context.Context) error { return r.time(ctx, rolling, r.roll) }); err != nil {
		return err
	}
	if failures {
		if err := errors.Join(r.writing(ctx, podLossGap, r.losePod), r.writing(ctx, nodeLossGap, r.loseNode)); err != nil {
			return err
		}
	}
	return r.time(ctx, tearingDown, r.teardown)
}

func (r *run) time(ctx context.Context, f figure, operation func(context.Context) error) error {
	began := time.Now()
	err := operation(ctx)
	r.into.record(r.String(), f, time.Since(began))
	return err
}

// writing runs an operation under a writing client, from one settled state to the next.
func (r *run) writing(ctx context.Context, f figure, operation func(context.Context) error) error {
	writer, err := rig.Write(ctx, r.client.Table())
	if err != nil {
		return err
	}
	defer writer.Stop()
	r.writer = writer
	settled := func(ctx context.Context) error { return errors.Join(r.healthy(ctx, r.client), writer.More(ctx, 150)) }
	for _, stage := range []func(context.Context) error{settled, operation, settled} {
		if err := stage(ctx); err != nil {
			return fmt.Errorf("%s: %w", f, err)
		}
	}
	rows := writer.Stop()
	lost, err := rows.Lost(ctx, r.client.Table())
	r.into.written, r.into.lost = r.into.written+len(rows.Acknowledged), r.into.lost+lost
	r.into.record(r.String(), f, rows.Gap)
	return err
}

func (r *run) losePod(ctx context.Context) error {
	primary, _, err := r.pods(ctx)
	if err != nil {
		return err
	}
	return r.replace(ctx, primary, client.GracePeriodSeconds(1))
}

// replace deletes a pod, and waits until it is gone.
func (s site) replace(ctx context.Context, pod *corev1.Pod, options ...client.DeleteOption) error {
	if err := s.kube.Remove(ctx, pod, options...); err != nil {
		return err
	}
	return until(ctx, func(ctx context.Context) (bool, error) {
		var now corev1.Pod
		_, err := s.kube.Find(ctx, client.ObjectKeyFromObject(pod), &now)
		return now.UID != pod.UID, err
	})
}

func (r *run) loseNode(ctx context.Context) error {
	primary, _, err := r.pods(ctx)
	if err != nil {
		return err
	}
	node := strings.TrimPrefix(primary.Spec.NodeName, "node")
	if err := rig.Local(ctx, "cut", node); err != nil {
		return err
	}
	return errors.Join(r.writer.More(ctx, 50), rig.Local(context.WithoutCancel(ctx), "mend", node))
}
