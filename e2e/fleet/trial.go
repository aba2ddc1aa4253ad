package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/names"
)

// calm is how long it takes monitors and waits to slow down to their last pace.
const calm = 35 * time.Second

// trial has the measurements.
type trial struct {
	*fleet
	// These are nil on real nodes.
	pod   *processes
	nodes *nodes
	// addresses are those of the workers' metrics.
	addresses []string
	// clusters are those that stay.
	clusters []names.Cluster
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}

// quiet waits until the workers report every database as working, and their requests have died down.
func (t *trial) quiet(ctx context.Context) (now reading, err error) {
	var unread error
	err = wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(ctx context.Context) (bool, error) {
		last := now
		now, unread = read(ctx, t.addresses)
		expected := float64(len(t.clusters) * len(t.addresses))
		return unread == nil && !last.at.IsZero() && now.up >= expected && now.requests-last.requests < 5, nil
	})
	return now, errors.Join(err, unread)
}

// operate counts what the monitors do afterwards too.
func (t *trial) operate(ctx context.Context, op operation, clusters ...names.Cluster) error {
	before, err := read(ctx, t.addresses)
	if err != nil {
		return err
	}
	took, err := t.run(ctx, op, clusters...)
	if err != nil {
		return err
	}
	after, err := t.quiet(ctx)
	log.Printf("%s of %d: %.1f s. For each: %s", op.name, len(clusters), took.Seconds(), after.since(before, float64(len(clusters))))
	if len(t.addresses) > 1 {
		log.Printf("Operations that each worker has ended: %v", after.operations)
	}
	return err
}

func (t *trial) grow(ctx context.Context, counts []int) error {
	if _, err := t.quiet(ctx); err != nil {
		return fmt.Errorf("the workers do not answer: %w", err)
	}
	for _, count := range counts {
		log.Printf("== %d clusters", count)
		if err := t.meet(ctx, count-len(t.clusters)-*burst); err != nil {
			return err
		}
		err := t.add(ctx, count-len(t.clusters))
		calmAt := time.Now().Add(calm)
		if err := errors.Join(err, t.timeList(ctx), t.probe(ctx), t.leaveAlone(ctx, calmAt)); err != nil {
			return err
		}
	}
	return nil
}

// meet seeds more clusters, and has new workers find the whole fleet at once.
func (t *trial) meet(ctx context.Context, count int) error {
	if count <= 0 {
		return nil
	}
	t.pod.workers.stop()
	more, err := t.name(ctx, "db", count)
	if err := errors.Join(err, t.seed(ctx, more)); err != nil {
		return err
	}
	if err := t.nodes.await(ctx, more); err != nil {
		return err
	}
	t.clusters = append(t.clusters, more...)
	log.Printf("Seeded %d", count)
	before, err := read(ctx, nil)
	if err := errors.Join(err, t.pod.startWorkers(ctx)); err != nil {
		return err
	}
	after, err := t.quiet(ctx)
	log.Printf("New workers have looked at %d: %.0f s. For each: %s", len(t.clusters), after.at.Sub(before.at).Seconds(), after.since(before, float64(len(t.clusters))))
	return errors.Join(err, t.undisturbed())
}

// add provisions more clusters, and meanwhile changes one that is there.
func (t *trial) add(ctx context.Context, count int) error {
	more, err := t.name(ctx, "db", count)
	if err != nil {
		return err
	}
	meanwhile := make(chan error, 1)
	go func(earlier []names.Cluster) { meanwhile <- t.cutIn(ctx, earlier) }(t.clusters)
	t.clusters = append(t.clusters, more...)
	return errors.Join(t.operate(ctx, provision, more...), <-meanwhile)
}

func (t *trial) cutIn(ctx context.Context, earlier []names.Cluster) error {
	if len(earlier) == 0 {
		return nil
	}
	if err := sleep(ctx, 5*time.Second); err != nil {
		return err
	}
	took, err := t.run(ctx, upgrade, earlier[len(earlier)-1])
	log.Printf("An Upgrade, 5 s into the provisions: %.1f s", took.Seconds())
	return err
}

// probe takes one more cluster through its life.
func (t *trial) probe(ctx context.Context) error {
	one, err := t.name(ctx, "probe", 1)
	for _, op := range []operation{provision, upgrade, teardown} {
		if err == nil {
			err = t.operate(ctx, op, one...)
		}
	}
	return err
}

func (t *trial) timeList(ctx context.Context) error {
	var times []time.Duration
	for range 5 {
		began := time.Now()
		table, err := exec.CommandContext(ctx, "holdfast", "--context", rig.LocalContext, "list", "--all-namespaces").Output()
		if ready := bytes.Count(table, []byte(" Ready ")); err != nil || ready != len(t.clusters) {
			return errors.Join(fmt.Errorf("holdfast list shows %d of %d clusters as Ready", ready, len(t.clusters)), err)
		}
		times = append(times, time.Since(began))
	}
	log.Printf("holdfast list: %s", rig.Spread(times, 2))
	return nil
}

// leaveAlone measures from the given moment on.
func (t *trial) leaveAlone(ctx context.Context, from time.Time) error {
	if *idle == 0 {
		return nil
	}
	early := sleep(ctx, time.Until(from))
	before, beforeErr := read(ctx, t.addresses)
	late := sleep(ctx, *idle)
	after, afterErr := read(ctx, t.addresses)
	if err := errors.Join(early, beforeErr, late, afterErr); err != nil {
		return err
	}
	log.Printf("Left alone, each second: %s", after.since(before, after.at.Sub(before.at).Seconds()))
	return t.undisturbed()
}

func (t *trial) undisturbed() (err error) {
	for _, cluster := range t.known.List() {
		err = errors.Join(err, unexpected(cluster.(*v1alpha1.DatabaseCluster)))
	}
	return err
}

// crowd times new provisions, first alone and then beside many that wait.
func (t *trial) crowd(ctx context.Context) error {
	stuck, err := t.name(ctx, crowded, *waiting)
	if err := errors.Join(err, t.timeProvisions(ctx, 0)); err != nil {
		return err
	}
	if _, err := t.run(ctx, stuckProvision, stuck...); err != nil {
		return err
	}
	log.Printf("== %d provisions wait", len(stuck))
	if err := t.leaveAlone(ctx, time.Now().Add(calm)); err != nil {
		return err
	}
	return t.timeProvisions(ctx, len(stuck))
}

func (t *trial) timeProvisions(ctx context.Context, beside int) error {
	var times []time.Duration
	fresh, err := t.name(ctx, "probe", 7)
	for _, id := range fresh {
		took, err := t.run(ctx, provision, id)
		if err := errors.Join(err, sleep(ctx, time.Second)); err != nil {
			return err
		}
		times = append(times, took)
	}
	if err == nil {
		log.Printf("A Provision beside %d that wait: %s", beside, rig.Spread(times, 2))
	}
	return err
}
