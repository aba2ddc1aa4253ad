// Package worker runs the workflows and activities, and the watcher that starts them.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/kelseyhightower/envconfig"
	"go.temporal.io/sdk/client"
	temporalenv "go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-db/holdfast/activities"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/version"
	"github.com/holdfast-db/holdfast/k8s"
	"github.com/holdfast-db/holdfast/starter"
	"github.com/holdfast-db/holdfast/workflows"
)

// Config is read from HOLDFAST_* variables. Temporal's address and credentials come from the standard TEMPORAL_* ones.
type Config struct {
	engines.Images
	HealthAddress string `envconfig:"HEALTH_ADDRESS" default:":8081"`
}

// Run works until ctx ends.
func Run(ctx context.Context, kube *k8s.Client) error {
	var config Config
	if err := envconfig.Process("holdfast", &config); err != nil {
		return err
	}
	temporal, err := dial(ctx)
	if err != nil {
		return err
	}
	defer temporal.Close()

	w := worker.New(temporal, starter.TaskQueue, worker.Options{
		Interceptors: []interceptor.WorkerInterceptor{&activities.Interceptor{}},
		// A dead worker's workflows move on after this, and a cancel is heard at the next heartbeat.
		StickyScheduleToStartTimeout: time.Second,
		MaxHeartbeatThrottleInterval: activities.HeartbeatInterval,
		WorkerStopTimeout:            time.Second,
		// Most running activities are waiting, and must not keep a new operation from starting.
		MaxConcurrentActivityExecutionSize: 10000,
	})
	workflows.Register(w)
	activities.Register(w, &activities.Activities{Kube: kube, Temporal: temporal, Images: config.Images})
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()

	group, ctx := errgroup.WithContext(ctx)
	watcher := newWatcher(kube, temporal)
	group.Go(func() error { return watcher.run(ctx) })
	group.Go(func() error { return followKeys(ctx, kube, watcher.clusters) })
	group.Go(func() error { return serveHealth(ctx, config.HealthAddress, watcher.synced) })
	slog.Info("Holdfast is running", "version", version.Version)
	return group.Wait()
}

// dial waits quietly at first, since the embedded server starts at the same time as the worker.
func dial(ctx context.Context) (temporal client.Client, err error) {
	options, err := temporalenv.LoadDefaultClientOptions()
	if err != nil {
		return nil, err
	}
	options.Logger = log.NewStructuredLogger(slog.Default())
	timeout := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		temporal, err = client.DialContext(ctx, options)
		return err == nil, nil
	})
	if timeout != nil {
		return nil, fmt.Errorf("reach Temporal at %s: %w", options.HostPort, err)
	}
	return temporal, nil
}

func serveHealth(ctx context.Context, address string, ready func() bool) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			http.Error(w, "the resources have not been listed yet", http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
