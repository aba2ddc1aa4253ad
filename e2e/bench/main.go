// Command bench times Holdfast's operations beside the floor: the same Patroni and PostgreSQL with nothing managing them.
// docs/performance.md has the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/k8s"
)

// figure is something that is timed.
type figure string

const (
	provisioning  figure = "Provision"
	switchoverGap figure = "Switchover: write gap"
	rolling       figure = "Rolling change"
	rollingGap    figure = "Rolling change: write gap"
	podLossGap    figure = "Primary's pod deleted: write gap"
	nodeLossGap   figure = "Primary's node cut off: write gap"
	tearingDown   figure = "Teardown, volumes included"
)

// targets are the most that Holdfast may take, as a multiple of the floor.
var targets = []struct {
	figure
	ratio float64
}{{provisioning, 1.5}, {switchoverGap, 1.1}, {rolling, 1.25}, {rollingGap, 1.1}, {podLossGap, 1.35}, {nodeLossGap, 1.1}, {tearingDown, 0.95}}

// results are one subject's, over all runs.
type results struct {
	times         map[figure][]time.Duration
	written, lost int
}

func newResults() *results { return &results{times: map[figure][]time.Duration{}} }

func (r *results) record(subject string, f figure, took time.Duration) {
	log.Printf("%-9s %-36s %5.1f s", subject, f, took.Seconds())
	r.times[f] = append(r.times[f], took)
}

func verdict(value, target float64) string {
	if value > target {
		return "MISSED"
	}
	return "met"
}

func (r *results) median(f figure) float64 { return rig.Median(r.times[f]) }
func (r *results) spread(f figure) string  { return rig.Spread(r.times[f], 1) }

var (
	only     = flag.String("only", "", "the parts to run, such as 'floor users' (default: all)")
	runs     = flag.Int("runs", 3, "how often each subject is timed")
	failures = flag.Bool("failures", true, "floor: also time the loss of the primary's pod and node")
	users    = flag.String("users", "200 2000", "users: the numbers to apply at once")
	changes  = flag.String("changes", "100MB 5GB", "changes: the sizes at which to time a storage move and a major upgrade")
	data     = flag.String("data", "100MB 10GB", "backups: the sizes at which to time backups and restores")
	chart    = flag.String("chart", "docs/performance.svg", "tours: the file to draw in, once all tours have ended")
)

// part is one that -only can name.
type part struct {
	name string
	run  func(ctx context.Context, kube *k8s.Client, runs int) error
}

var parts = []part{
	{"floor", benchOperations}, {"tours", benchTours}, {"pooler", benchPooler}, {"mongodb", benchMongoDB},
	{"users", benchUsers}, {"changes", benchChanges}, {"backups", benchBackups},
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := bench(max(*runs, 1)); err != nil {
		log.Fatal(err)
	}
}

// choose returns those that a flag names, or all if it is empty.
func choose[T any](all []T, nameOf func(T) string, names string) (chosen []T, err error) {
	var known []string
	for _, one := range all {
		known = append(known, nameOf(one))
	}
	for name := range strings.FieldsSeq(cmp.Or(names, strings.Join(known, " "))) {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no %q (available: %s)", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func bench(runs int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	chosen, err := choose(parts, func(p part) string { return p.name }, *only)
	if err != nil {
		return err
	}
	kube, err := rig.Connect(rig.LocalContext)
	for _, p := range chosen {
		if err == nil {
			err = p.run(ctx, kube, runs)
		}
	}
	return err
}

func benchOperations(ctx context.Context, kube *k8s.Client, runs int) error {
	base, ours := newResults(), newResults()
	for range runs {
		if err := errors.Join(measure(ctx, kube, newFloor, base, *failures), measure(ctx, kube, newHoldfast, ours, *failures)); err != nil {
			return err
		}
	}
	return report(ctx, kube, base, ours)
}

func report(ctx context.Context, kube *k8s.Client, base, ours *results) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nMEDIAN (RANGE)\tFLOOR\tHOLDFAST\tRATIO\tTARGET\t")
	for _, target := range targets {
		if len(ours.times[target.figure]) == 0 {
			continue
		}
		ratio := ours.median(target.figure) / base.median(target.figure)
		fmt.Fprintf(table, "%s\t%s\t%s\t%.2f×\t%g×\t%s\n", target.figure, base.spread(target.figure), ours.spread(target.figure), ratio, target.ratio, verdict(ratio, target.ratio))
	}
	fmt.Fprintf(table, "Acknowledged rows lost\t%d of %d\t%d of %d\t\t\t\n", base.lost, base.written, ours.lost, ours.written)
	memory, err := workerMemory(ctx, kube)
	if err != nil {
		return err
	}
	fmt.Fprintf(table, "Idle worker's working set\t\t%d MiB\t\t60 MiB\t\n", memory>>20)
	if ours.lost > 0 {
		err = errors.New("acknowledged rows were lost")
	}
	return errors.Join(table.Flush(), err)
}
