package worker

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	clientmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/holdfast-db/holdfast/internal/version"
)

// serve answers the probes and Prometheus until ctx ends.
func serve(ctx context.Context, address string, ready func() error) error {
	promauto.NewGauge(prometheus.GaugeOpts{
		Name: "holdfast_build_info", Help: "The worker's version.", ConstLabels: prometheus.Labels{"version": version.Version},
	}).Set(1)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{prometheus.DefaultGatherer, clientmetrics.Registry}, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /livez", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
