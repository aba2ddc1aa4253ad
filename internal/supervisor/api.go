package supervisor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/cert"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

const (
	port = 8009
	// trusted is the verb that gives engine.Certificates.Trust, as it has been loaded.
	trusted = "trusted"
)

// Probe passes while the server works.
func Probe() corev1.ProbeHandler {
	return corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromInt32(port), Scheme: corev1.URISchemeHTTPS}}
}

// State is what a supervisor says of its server.
type State struct {
	works atomic.Bool
	trust atomic.Value
}

// Report says whether the server works, and logs the moment at which it stops doing so.
func (s *State) Report(trouble error) {
	if s.works.Swap(trouble == nil) && trouble != nil {
		slog.Warn("The server is not ready", "cause", trouble)
	}
}

// Loaded says that the server has read the files, which include both authorities.
func (s *State) Loaded(files Files) {
	s.trust.Store(names.Hash(slices.Concat(files[engine.AuthorityFile], files[engine.ServerAuthorityFile])))
}

// Serve answers the kubelet, and whoever has the cluster's certificate. Answer, if set, has more verbs.
// If the port cannot be served, the probe fails.
func (s *State) Serve(answer func(ctx context.Context, verb string) string) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) {
		if !s.works.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("POST /{verb}", func(w http.ResponseWriter, r *http.Request) {
		switch verb := r.PathValue("verb"); {
		case len(r.TLS.VerifiedChains) == 0:
			http.Error(w, "this needs the cluster's certificate", http.StatusForbidden)
		case verb == trusted || answer == nil:
			fmt.Fprint(w, s.trust.Load())
		default:
			fmt.Fprint(w, answer(r.Context(), verb))
		}
	})
	// The files are read each time, since they are renewed in place.
	trust := &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		own, ownErr := tls.LoadX509KeyPair(engine.ServerCertFile, engine.ServerKeyFile)
		roots, rootsErr := cert.NewPool(engine.AuthorityFile)
		return &tls.Config{Certificates: []tls.Certificate{own}, ClientCAs: roots, ClientAuth: tls.VerifyClientCertIfGiven}, errors.Join(ownErr, rootsErr)
	}}
	server := &http.Server{Addr: ":" + strconv.Itoa(port), Handler: mux, TLSConfig: trust, ReadHeaderTimeout: 5 * time.Second}
	go func() { slog.Error("Cannot answer the worker", "error", server.ListenAndServeTLS("", "")) }()
}

// API is one pod's supervisor, as the worker reaches it.
type API struct {
	Pod *corev1.Pod
	TLS *tls.Config
}

// Trusts waits until the process has loaded the authorities.
func (a API) Trusts(ctx context.Context, process string, want engine.Certificates) error {
	loaded, err := a.Call(ctx, trusted)
	if err == nil && loaded != want.Trust {
		return engine.Stale(process, a.Pod)
	}
	return err
}

// Call returns a verb's answer, or a *k8s.Pending.
func (a API) Call(ctx context.Context, verb string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 6*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+net.JoinHostPort(a.Pod.Status.PodIP, strconv.Itoa(port))+"/"+verb, nil)
	if err != nil {
		return "", err
	}
	transport := &http.Transport{TLSClientConfig: a.TLS, DisableKeepAlives: true, DialContext: (&net.Dialer{Timeout: time.Second}).DialContext}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", k8s.Waiting("pod %s does not answer: %v", a.Pod.Name, err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, 500))
	if err != nil || response.StatusCode != http.StatusOK {
		return "", k8s.Waiting("pod %s answers %s: %s", a.Pod.Name, response.Status, answer)
	}
	return string(answer), nil
}
