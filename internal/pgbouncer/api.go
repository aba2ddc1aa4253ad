package pgbouncer

import (
	"context"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/k8s"
)

const apiPort = 8009

// API is one pooler's supervisor, as the worker reaches it.
type API struct {
	Pod *corev1.Pod
	TLS *tls.Config
}

// Hold returns once the running transactions have ended, or have had their time.
func (a API) Hold(ctx context.Context) error {
	_, err := a.call(ctx, "hold")
	return err
}

// Release returns once the clients go on.
func (a API) Release(ctx context.Context) error {
	_, err := a.call(ctx, "release")
	return err
}

// Evict ends a user's connections.
func (a API) Evict(ctx context.Context, user string) error {
	_, err := a.call(ctx, evictPrefix+hex.EncodeToString([]byte(user)))
	return err
}

const evictPrefix = "evict-"

// Loaded is the hash of the configuration that PgBouncer runs with.
func (a API) Loaded(ctx context.Context) (string, error) { return a.call(ctx, "loaded") }

func (a API) call(ctx context.Context, verb string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, drainTime+time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+net.JoinHostPort(a.Pod.Status.PodIP, strconv.Itoa(apiPort))+"/"+verb, nil)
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

// serve answers the kubelet, and whoever has the cluster's certificate.
func (s *supervisor) serve() error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) {
		if s.loaded.Load() == nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("POST /{verb}", func(w http.ResponseWriter, r *http.Request) {
		switch verb, loaded := r.PathValue("verb"), s.loaded.Load(); {
		case len(r.TLS.VerifiedChains) == 0:
			http.Error(w, "this needs the cluster's certificate", http.StatusForbidden)
		case verb == "hold":
			s.hold()
		case verb == "release":
			s.release(r.Context())
		case strings.HasPrefix(verb, evictPrefix):
			s.evict(r.Context(), strings.TrimPrefix(verb, evictPrefix))
		case verb == "loaded" && loaded != nil:
			fmt.Fprint(w, *loaded)
		default:
			http.Error(w, "PgBouncer is not running", http.StatusServiceUnavailable)
		}
	})
	// The files are read each time, since they are renewed in place.
	trust := &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		own, ownErr := tls.LoadX509KeyPair(engine.ServerCertFile, engine.ServerKeyFile)
		roots, rootsErr := cert.NewPool(engine.AuthorityFile)
		return &tls.Config{Certificates: []tls.Certificate{own}, ClientCAs: roots, ClientAuth: tls.VerifyClientCertIfGiven}, errors.Join(ownErr, rootsErr)
	}}
	server := &http.Server{Addr: ":" + strconv.Itoa(apiPort), Handler: mux, TLSConfig: trust, ReadHeaderTimeout: 5 * time.Second}
	return server.ListenAndServeTLS("", "")
}
