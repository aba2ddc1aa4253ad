// Package worker runs the workflows and activities, the watcher that starts them, and a monitor for each cluster.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/kelseyhightower/envconfig"
	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/monitor"
	"github.com/holdfast-db/holdfast/internal/schedule"
	"github.com/holdfast-db/holdfast/internal/version"
	"github.com/holdfast-db/holdfast/k8s"
	"github.com/holdfast-db/holdfast/starter"
	"github.com/holdfast-db/holdfast/workflows"
)

// Config is read from HOLDFAST_* variables. Temporal's address and credentials come from the standard TEMPORAL_* ones.
type Config struct {
	engines.Installation
	// Namespaces is empty for all.
	Namespaces    []string   `envconfig:"NAMESPACES"`
	DirectStarts  bool       `envconfig:"ALLOW_DIRECT_STARTS"`
	LogLevel      slog.Level `envconfig:"LOG_LEVEL"`
	HealthAddress string     `envconfig:"HEALTH_ADDRESS" default:":8081"`
}

// Run works until ctx ends. It keeps the status true also while Temporal is down.
func Run(ctx context.Context, kube *k8s.Client) error {
	var config Config
	if err := envconfig.Process("holdfast", &config); err != nil {
		return err
	}
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: config.LogLevel})))
	klog.SetSlogLogger(slog.Default())
	if os.Getenv("GOGC") == "" {
		go wait.UntilWithContext(ctx, fitCollector, time.Second)
	}
	temporal, err := newLink()
	if err != nil {
		return err
	}
	defer temporal.Close()

	group, ctx := errgroup.WithContext(ctx)
	watcher, rollouts := newWatcher(temporal), watchRollouts(ctx, kube)
	monitors := monitor.NewFleet(ctx, kube, config.Installation, schedule.Store{Client: temporal.ScheduleClient(), TaskQueue: starter.TaskQueue})
	prometheus.MustRegister(monitors)
	// A namespace that cannot be listed, such as one that was deleted, does not hold up the others.
	synced := inform(ctx, kube, config.Namespaces, watcher, rollouts, monitors)
	ready := func() error {
		if !slices.ContainsFunc(synced, func(has func() bool) bool { return has() }) {
			return errors.New("the resources have not been listed yet")
		}
		return temporal.trouble()
	}
	group.Go(func() error { return serve(ctx, config.HealthAddress, ready) })
	group.Go(func() error {
		if !temporal.await(ctx) {
			return nil
		}
		stop := make(chan any)
		context.AfterFunc(ctx, func() { close(stop) })
		worker.SetStickyWorkflowCacheSize(cachedWorkflows)
		pace := newPace()
		for queue, options := range map[string]worker.Options{
			starter.TaskQueue: {Tuner: pace.tuner(), Interceptors: []interceptor.WorkerInterceptor{&activities.Interceptor{}, pace}},
			accessQueue:       {MaxConcurrentActivityExecutionSize: accessPasses, Interceptors: []interceptor.WorkerInterceptor{&activities.Interceptor{}}},
		} {
			// A dead worker's workflows move on after this, and a cancel is heard at the next heartbeat.
			options.StickyScheduleToStartTimeout, options.MaxHeartbeatThrottleInterval = time.Second, activities.HeartbeatInterval
			options.WorkerStopTimeout = time.Second
			w := worker.New(temporal.Client, queue, options)
			workflows.Register(w)
			activities.Register(w, &activities.Activities{Kube: kube, Temporal: temporal, Installation: config.Installation, DirectStarts: config.DirectStarts})
			w.RegisterActivity(&activities.Rollouts{Kube: kube, Home: config.Home, Namespaces: config.Namespaces, Now: time.Now})
			group.Go(func() error { return w.Run(stop) })
		}
		group.Go(func() error { watcher.run(ctx); return nil })
		group.Go(func() error { rollouts.run(ctx, temporal); return nil })
		slog.Info("Holdfast is running", "version", version.Version)
		return nil
	})
	return group.Wait()
}
