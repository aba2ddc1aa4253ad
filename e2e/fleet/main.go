// Command fleet measures what many clusters cost. docs/scale.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/e2e/rig"
)

var (
	sizes        = flag.String("sizes", "100 1000", "the numbers of clusters to grow to, and to measure at")
	burst        = flag.Int("burst", 50, "the most to provision at once for each size; the rest are seeded first")
	instances    = flag.Int("instances", 1, "of each cluster")
	perNamespace = flag.Int("per-namespace", 10, "how many clusters share a namespace")
	workers      = flag.Int("workers", 1, "how many run, if the nodes are simulated")
	waiting      = flag.Int("waiting", 0, "how many provisions to leave waiting for a simulated node at the end")
	idle         = flag.Duration("idle", 30*time.Second, "how long to measure a fleet that is left alone, or 0")
	limit        = flag.Duration("timeout", 30*time.Minute, "when to give up")
	simulate     = flag.String("simulate", "", "the folder of a local cluster without nodes; make fleet sets it")
)

func main() {
	flag.Parse()
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func checkFlags() (counts []int, err error) {
	last := 0
	for word := range strings.FieldsSeq(*sizes) {
		count, err := strconv.Atoi(word)
		if err != nil || count <= last {
			return nil, fmt.Errorf("-sizes needs rising numbers, as in \"100 1000\", and has %q", word)
		}
		counts, last = append(counts, count), count
	}
	switch {
	case min(*burst, *instances, *perNamespace, *workers, len(counts)) < 1:
		err = errors.New("-sizes, -burst, -instances, -per-namespace and -workers need at least 1")
	case *simulate == "" && (last > min(20, *burst) || *waiting > 0 || *workers > 1):
		err = errors.New("real nodes take -sizes up to 20 and up to -burst, one worker and no -waiting")
	}
	return counts, err
}

func run() error {
	counts, err := checkFlags()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, *limit)
	defer cancel()
	kube, err := rig.Connect(rig.LocalContext)
	if err != nil {
		return err
	}
	t := &trial{fleet: newFleet(ctx, kube)}
	if *simulate == "" {
		return t.onRealNodes(ctx, counts)
	}
	return t.onSimulatedNodes(ctx, counts)
}

func (t *trial) onRealNodes(ctx context.Context, counts []int) error {
	var pod corev1.Pod
	if err := t.kube.Get(ctx, rig.Worker, &pod); err != nil {
		return err
	}
	t.addresses = []string{pod.Status.PodIP + ":8081"}
	err := t.grow(ctx, counts)
	if all := t.clusters; err == nil {
		t.clusters = nil
		err = t.operate(ctx, teardown, all...)
	}
	for _, namespace := range t.namespaces {
		err = errors.Join(err, t.kube.Remove(context.WithoutCancel(ctx), namespace))
	}
	return err
}

func (t *trial) onSimulatedNodes(ctx context.Context, counts []int) error {
	t.pod, t.nodes = &processes{folder: *simulate}, runNodes(ctx, t.kube)
	defer t.pod.temporal.stop()
	defer t.pod.workers.stop()
	for number := range *workers {
		t.addresses = append(t.addresses, workerAddress(number))
	}
	if err := errors.Join(runServers(ctx, t.nodes), t.pod.startTemporal(ctx, t.kube), t.pod.startWorkers(ctx)); err != nil {
		return err
	}
	if err := t.grow(ctx, counts); err != nil || *waiting == 0 {
		return err
	}
	return t.crowd(ctx)
}
