package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Spent is what a step does with its time.
type Spent string

const (
	// Working is the first check of a step, which acts, and its last.
	Working Spent = "working"
	// Waiting is time after which Kubernetes or the database has still not finished.
	Waiting Spent = "waiting"
	// Unclear may be either: a check in between that has a new answer, or the last pause, at some moment of which they have finished.
	Unclear Spent = "unclear"
)

// StepSeconds is the name of the counter that Spend adds to.
const StepSeconds = "holdfast_step_seconds_total"

var steps = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: StepSeconds, Help: "Time that steps have spent working, waiting for Kubernetes or the database, or on what may be either.",
}, []string{"type", "step", "spent"})

// Spend counts time of one step of a workflow.
func Spend(workflow, step string, how Spent, took time.Duration) {
	steps.WithLabelValues(workflow, step, string(how)).Add(took.Seconds())
}
