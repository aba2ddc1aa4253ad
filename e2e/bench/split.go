package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/metrics"
	"github.com/holdfast-db/holdfast/k8s"
)

// series is one of the worker's counters of time.
type series struct {
	workflow, step string
	spent          metrics.Spent
}

// ledger has their seconds.
type ledger map[series]float64

// reading is what the worker has counted up to some moment.
type reading struct {
	ledger
	// computed is the seconds for which it has used a core.
	computed float64
}

func readWorker(ctx context.Context, kube *k8s.Client) (reading, error) {
	all := reading{ledger: ledger{}}
	var pod corev1.Pod
	if err := kube.Get(ctx, rig.Worker, &pod); err != nil {
		return all, err
	}
	samples, err := rig.Scrape(ctx, pod.Status.PodIP+":8081")
	for _, sample := range samples {
		switch label := sample.Metric; label[model.MetricNameLabel] {
		case "process_cpu_seconds_total":
			all.computed = float64(sample.Value)
		case metrics.StepSeconds:
			all.ledger[series{string(label["type"]), string(label["step"]), metrics.Spent(label["spent"])}] = float64(sample.Value)
		}
	}
	return all, err
}

// since is what one operation has added. A first backup that it has requested runs beside it, and is no part of it.
func (l ledger) since(before ledger) ledger {
	added := ledger{}
	for s, seconds := range l {
		if seconds > before[s] {
			added[s] = seconds - before[s]
		}
	}
	own := maps.Clone(added)
	if maps.DeleteFunc(own, func(s series, _ float64) bool { return s.workflow == string(v1alpha1.OperationBackup) }); len(own) > 0 {
		return own
	}
	return added
}

func (l ledger) sum(spent metrics.Spent) (total float64) {
	for s, seconds := range l {
		if s.spent == spent {
			total += seconds
		}
	}
	return total
}

// String has a line for each that is long enough to matter.
func (l ledger) String() string {
	var lines []string
	for s, seconds := range l {
		if seconds >= 0.05 {
			lines = append(lines, fmt.Sprintf("    %-20s %-8s %5.2f s", s.step, s.spent, seconds))
		}
	}
	return strings.Join(slices.Sorted(slices.Values(lines)), "\n")
}

// split is the time of one operation, in seconds.
type split struct {
	name  string
	via   way
	total float64
	// platform is known not to be Holdfast's. Either may be.
	platform, either float64
	// computed is the worker's time on a core, during its waits too.
	computed float64
}

// own is whatever is not accounted for, so that nothing is the platform's by default.
func (s split) own() float64 { return s.total - s.platform - s.either }

// allowed is the most that may be Holdfast's.
func (s split) allowed() float64 { return max(1, s.total/10) }

func (s split) verdict() string {
	if s.own() <= s.allowed() && s.own()+s.either > s.allowed() {
		return "undecided"
	}
	return verdict(s.own(), s.allowed())
}
