package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/metrics"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

var onlyTours = flag.String("tours", "", "tours: those to take, such as 'interfaces data' (default: all)")

// way is an interface.
type way string

const (
	viaCLI     way = "holdfast"
	viaKubectl way = "kubectl"
	viaGo      way = "Go client"
)

// action is something that a user does. It returns once that is complete.
type action func(context.Context) error

// tour takes one cluster through operations, one at a time, and splits the time of each. After an error it does nothing more.
type tour struct {
	holdfast
	ctx    context.Context
	splits []split
	err    error
}

// route is what a tour does.
type route struct {
	name string
	take func(*tour)
}

func benchTours(ctx context.Context, kube *k8s.Client, _ int) error {
	chosen, err := choose(routes, func(r route) string { return r.name }, *onlyTours)
	var all []split
	for _, r := range chosen {
		err = errors.Join(err, onSite(ctx, kube, func(s site) error {
			t := &tour{holdfast: newHoldfast(s).(holdfast), ctx: ctx}
			t.cluster.Spec.Deletion.Policy = v1alpha1.Purge
			r.take(t)
			all = append(all, t.splits...)
			return t.err
		}))
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nOPERATION\tTHROUGH\tTOTAL\tHOLDFAST'S\tWORKER'S CPU\tTARGET\t")
	for _, s := range all {
		fmt.Fprintf(table, "%s\t%s\t%.2f s\t%.2f–%.2f s\t%.2f s\t%.1f s\t%s\n", s.name, s.via, s.total, s.own(), s.own()+s.either, s.computed, s.allowed(), s.verdict())
	}
	if err = errors.Join(err, table.Flush()); err != nil || *onlyTours != "" {
		return err
	}
	return draw(*chart, all)
}

// do is for what is not timed.
func (t *tour) do(actions ...action) {
	for _, act := range actions {
		if t.err == nil {
			ctx, cancel := context.WithTimeout(t.ctx, 90*time.Second)
			t.err = act(ctx)
			cancel()
		}
	}
}

// time starts once nothing else runs.
func (t *tour) time(name string, via way, actions ...action) {
	t.do(t.idle)
	t.timeNow(name, via, actions...)
}

func (t *tour) timeNow(name string, via way, actions ...action) {
	var before, after reading
	t.do(func(ctx context.Context) (err error) { before, err = readWorker(ctx, t.kube); return err })
	began := time.Now()
	t.do(actions...)
	took := time.Since(began).Seconds()
	if t.do(func(ctx context.Context) (err error) { after, err = readWorker(ctx, t.kube); return err }); t.err != nil {
		return
	}
	spent := after.since(before.ledger)
	s := split{name: name, via: via, total: took, platform: spent.sum(metrics.Waiting), either: spent.sum(metrics.Unclear), computed: after.computed - before.computed}
	log.Printf("%-9s %-36s %5.2f s, of which Holdfast's %.2f–%.2f s", via, name, took, s.own(), s.own()+s.either)
	if t.splits = append(t.splits, s); *showSteps && len(spent) > 0 {
		log.Print(spent)
	}
}

// idle waits until the cluster, if there is one, and its backups have no request to serve.
func (t *tour) idle(ctx context.Context) error {
	return until(ctx, func(ctx context.Context) (bool, error) {
		cluster := &v1alpha1.DatabaseCluster{}
		exists, err := t.kube.Find(ctx, client.ObjectKeyFromObject(t.cluster), cluster)
		if err != nil || !exists {
			return true, err
		}
		backups, err := t.client.Backups(ctx, t.namespace, t.cluster.Name)
		_, busy := cluster.Next()
		return !busy && !slices.ContainsFunc(backups, func(b v1alpha1.Backup) bool { _, open := b.Next(); return open }), err
	})
}

// program runs holdfast or kubectl, with the resources as they then are on its standard input.
func (t *tour) program(via way, resources []client.Object, args ...string) action {
	return func(ctx context.Context) error {
		var input []byte
		for _, resource := range resources {
			kind, kindErr := t.kube.GroupVersionKindFor(resource)
			resource.GetObjectKind().SetGroupVersionKind(kind)
			encoded, err := json.Marshal(resource)
			if err := cmp.Or(kindErr, err); err != nil {
				return err
			}
			input = fmt.Appendf(input, "---\n%s\n", encoded)
		}
		_, err := t.execute(ctx, input, string(via), args...)
		return err
	}
}

func (t *tour) cli(args ...string) action     { return t.program(viaCLI, nil, args...) }
func (t *tour) kubectl(args ...string) action { return t.program(viaKubectl, nil, args...) }

// timeCLI times a command line.
func (t *tour) timeCLI(name string, args ...string) { t.time(name, viaCLI, t.cli(args...)) }

// withSpec is a command of the CLI that reads the cluster's manifest.
func (t *tour) withSpec(args ...string) action {
	return t.program(viaCLI, []client.Object{t.cluster}, append(args, "-f", "-")...)
}

// applying is kubectl's way to have resources Ready.
func (t *tour) applying(resources ...client.Object) action {
	return func(ctx context.Context) error {
		if err := t.program(viaKubectl, resources, "apply", "-f", "-")(ctx); err != nil {
			return err
		}
		return t.program(viaKubectl, resources, "wait", "--for=condition=Ready", "--timeout=5m", "-f", "-")(ctx)
	}
}

// awaiting has kubectl wait until a field of the cluster's status has a value.
func (t *tour) awaiting(field string, value any) action {
	return t.kubectl("wait", "databasecluster", t.cluster.Name, fmt.Sprintf("--for=jsonpath={.status.%s}=%v", field, value), "--timeout=5m")
}

// roles names the primary and one standby.
func (t *tour) roles() (primary, standby string) {
	t.do(t.idle, func(ctx context.Context) error {
		live, err := inventory.Read(ctx, t.kube, names.Of(t.cluster))
		for _, name := range live.Instances(names.Of(t.cluster)) {
			if primary = live.Primary(); name != primary {
				standby = name
			}
		}
		return err
	})
	return primary, standby
}
