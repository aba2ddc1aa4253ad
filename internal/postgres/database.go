package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// database implements engine.Database. It is for one goroutine.
type database struct {
	secrets.Keyring
	sessions map[types.UID]*pgx.Conn
	// nudged is when something that happens in its own time was last hurried, and how often it has been.
	nudged time.Time
	nudges int
	woken  time.Time
	wakes  int
	// handover has Patroni's answer to the switchover in progress.
	handover chan error
	// holding says that the poolers have been asked to hold their clients.
	holding bool
	// bootstrapSeen is when a bootstrap last showed no sign of having died.
	bootstrapSeen time.Time
	// logRead is when a wait last looked whether a standby is adrift.
	logRead time.Time
}

// Open implements engine.Engine.
func (Engine) Open(kube *k8s.Client, cluster names.Cluster, epoch string) engine.Database {
	return &database{Keyring: secrets.Keyring{Store: secrets.Store{Kube: kube, Cluster: cluster, Epoch: epoch}}, sessions: map[types.UID]*pgx.Conn{}, logRead: time.Now()}
}

func (d *database) Close() { d.closeAllBut("") }

func (d *database) closeAllBut(keep types.UID) {
	for pod, session := range d.sessions {
		if pod != keep {
			_ = session.Close(context.Background()) // The server may be gone.
			delete(d.sessions, pod)
		}
	}
}

// due reports whether it is time for another nudge. They come ever more slowly.
func (d *database) due() bool {
	if time.Since(d.nudged) < time.Duration(min(d.nudges, 10))*time.Second {
		return false
	}
	d.nudged = time.Now()
	d.nudges++
	return true
}

// hurry spares a wait the seconds between Patroni's checks. It does so only at first: a long wait has another cause.
func (d *database) hurry(ctx context.Context, leader *corev1.Pod) {
	if d.wakes >= 20 || time.Since(d.woken) < 200*time.Millisecond {
		return
	}
	d.woken = time.Now()
	d.wakes++
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if api, err := d.api(ctx, leader); err == nil {
		_ = api.Wake(ctx) // The next check comes anyway.
	}
}

func (d *database) election(ctx context.Context) (patroni.Election, error) {
	return patroni.ReadElection(ctx, d.Kube, d.Cluster, d.Epoch)
}

// primary is the pod that holds the leader's lock.
func (d *database) primary(ctx context.Context) (*corev1.Pod, patroni.Election, error) {
	election, err := d.election(ctx)
	if err != nil {
		return nil, election, err
	}
	if election.Leader == "" {
		return nil, election, k8s.Waiting("no primary has been elected")
	}
	pod, err := d.Kube.Running(ctx, d.Cluster.Key(names.MemberOfPod(election.Leader)))
	return pod, election, err
}

func (d *database) api(ctx context.Context, pod *corev1.Pod) (patroni.API, error) {
	own, err := d.Own(ctx)
	return patroni.API{Pod: pod, TLS: own.TLS}, err
}

func connection(host string, trust *tls.Config) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig("sslmode=require connect_timeout=3 statement_cache_capacity=16 description_cache_capacity=0") // The usual caches take 54 KB each time.
	if err == nil {
		config.Host, config.Port, config.TLSConfig = host, Port, trust
	}
	return config, err
}

// immune keeps a session from the settings that users have given to their databases.
func immune() map[string]string {
	return map[string]string{
		"application_name": "holdfast", "search_path": "pg_catalog", "client_encoding": "UTF8", "standard_conforming_strings": "on",
		"statement_timeout": "0", "lock_timeout": "0", "idle_session_timeout": "0", "default_transaction_read_only": "off",
	}
}

// unlogged keeps a session's statements out of logs. Only a superuser may ask for that.
var unlogged = map[string]string{
	"log_statement": "none", "log_min_error_statement": "panic", "log_min_duration_statement": "-1", "log_min_duration_sample": "-1",
	"log_transaction_sample_rate": "0", "pg_stat_statements.track_utility": "off",
}

// session is the admin's connection to a pod.
func (d *database) session(ctx context.Context, pod *corev1.Pod) (*pgx.Conn, error) {
	if session := d.sessions[pod.UID]; session != nil && !session.IsClosed() {
		return session, nil
	}
	api, err := d.api(ctx, pod)
	if err != nil {
		return nil, err
	}
	config, err := connection(pod.Status.PodIP, api.TLS)
	if err != nil {
		return nil, err
	}
	config.User, config.Database = admin, "postgres"
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) { return d.Kube.Dial(ctx, pod, Port) }
	config.RuntimeParams = immune()
	maps.Copy(config.RuntimeParams, unlogged)
	session, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, k8s.Waiting("PostgreSQL in pod %s accepts no connection: %s", pod.Name, cause(err))
	}
	d.sessions[pod.UID] = session
	return session, nil
}

// withSession runs work on a pod. A server that goes away meanwhile is something to wait for.
func (d *database) withSession(ctx context.Context, pod *corev1.Pod, work func(*pgx.Conn) error) error {
	session, err := d.session(ctx, pod)
	if err != nil {
		return err
	}
	if err = work(session); err != nil && session.IsClosed() {
		return k8s.Waiting("PostgreSQL in pod %s stopped answering: %s", pod.Name, cause(err))
	}
	return err
}

func (d *database) withPrimary(ctx context.Context, work func(*pgx.Conn) error) error {
	pod, _, err := d.primary(ctx)
	if err != nil {
		return err
	}
	return d.withSession(ctx, pod, work)
}

// cause is the part of an error that says what happened.
func cause(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Message
	}
	if failure, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return failure.Unwrap().Error()
	}
	return err.Error()
}
