package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"

	"github.com/holdfast-db/holdfast/e2e/rig"
)

// reading is what has been used up to a moment.
type reading struct {
	at time.Time
	// requests are the workers' to the API server. Writes are all but GETs, so they include dry runs.
	requests, writes float64
	// up is how many databases the workers report as working.
	up float64
	// operations are those that each worker has ended.
	operations []float64
	// cpu is in seconds, by program.
	cpu map[string]float64
	// memory and peak are the resident bytes of the largest worker. Mapped are those of them that are its program's file.
	memory, peak, mapped uint64
}

const (
	workerProgram     = "worker"
	temporalProgram   = "Temporal"
	apiProgram        = "API server and etcd"
	simulationProgram = "simulation"
)

func read(ctx context.Context, addresses []string) (reading, error) {
	r := reading{cpu: map[string]float64{}}
	for _, address := range addresses {
		if err := r.scrape(ctx, address); err != nil {
			return r, err
		}
	}
	all, err := procfs.AllProcs()
	for _, process := range all {
		r.count(process)
	}
	r.at = time.Now()
	return r, err
}

func (r *reading) scrape(ctx context.Context, address string) error {
	samples, err := rig.Scrape(ctx, address)
	var operations float64
	for _, sample := range samples {
		switch name, value := sample.Metric[model.MetricNameLabel], float64(sample.Value); {
		case name == "holdfast_temporal_up" && value == 0:
			return fmt.Errorf("the worker at %s does not reach Temporal", address)
		case name == "rest_client_requests_total":
			if r.requests += value; sample.Metric["method"] != http.MethodGet {
				r.writes += value
			}
		case name == "holdfast_operations_total":
			operations += value
		case name == "holdfast_database_up":
			r.up += value
		}
	}
	r.operations = append(r.operations, operations)
	return err
}

// count leaves out a process that ends meanwhile.
func (r *reading) count(process procfs.Proc) {
	stat, err := process.Stat()
	switch {
	case err != nil:
	case process.PID == os.Getpid():
		r.cpu[simulationProgram] = stat.CPUTime()
	case stat.Comm == "temporal":
		r.cpu[temporalProgram] += stat.CPUTime()
	case stat.Comm == "kube-apiserver" || stat.Comm == "etcd":
		r.cpu[apiProgram] += stat.CPUTime()
	case stat.Comm == "holdfast":
		words, _ := process.CmdLine()
		if status, err := process.NewStatus(); err == nil && slices.Contains(words, "worker") {
			r.cpu[workerProgram] += stat.CPUTime()
			r.memory, r.peak, r.mapped = max(r.memory, status.VmRSS), max(r.peak, status.VmHWM), max(r.mapped, status.RssFile)
		}
	}
}

// since describes what was used after an earlier reading, divided by a number of operations or of seconds.
func (r reading) since(before reading, divisor float64) string {
	text := fmt.Sprintf("%.1f requests, %.1f writes; CPU ms:", (r.requests-before.requests)/divisor, (r.writes-before.writes)/divisor)
	for _, program := range []string{workerProgram, temporalProgram, apiProgram, simulationProgram} {
		text += fmt.Sprintf(" %s %.0f,", program, 1000*(r.cpu[program]-before.cpu[program])/divisor)
	}
	return fmt.Sprintf("%s; worker %d MiB (%d mapped), peak %d MiB", strings.TrimSuffix(text, ","), r.memory>>20, r.mapped>>20, r.peak>>20)
}
