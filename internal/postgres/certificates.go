package postgres

import (
	"context"
	"crypto/x509"
	"net"

	"github.com/jackc/pgx/v5/pgproto3"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
	"github.com/holdfast-db/holdfast/internal/pgbackrest"
	"github.com/holdfast-db/holdfast/internal/pgbouncer"
	"github.com/holdfast-db/holdfast/internal/supervisor"
)

// askForTLS is the protocol's SSLRequest, and its answer of one byte.
func askForTLS(conn net.Conn) error {
	request, _ := (&pgproto3.SSLRequest{}).Encode(nil) // It has no content that could fail.
	_, err := conn.Write(request)
	if err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	return err
}

func (d *database) Serves(ctx context.Context, pod *corev1.Pod, want engine.Certificates) error {
	own, err := d.Own(ctx)
	shows := func(process string, port uint16, certificate *x509.Certificate, greet func(net.Conn) error) {
		if err == nil {
			err = engine.Listener{Process: process, Port: port, Greet: greet}.Shows(ctx, d.Kube, pod, own.TLS, certificate)
		}
	}
	if pgbackrest.Serves(pod) {
		shows("pgBackRest", pgbackrest.Port, want.Own, nil)
	}
	if names.ComponentInstance.Is(pod) {
		shows("Patroni", patroni.Port, want.Own, nil)
		shows("PostgreSQL", Port, want.Server, askForTLS)
	}
	if !names.ComponentPooler.Is(pod) {
		return err
	}
	if shows("PgBouncer", pgbouncer.Port, want.Server, askForTLS); err != nil {
		return err
	}
	return supervisor.API{Pod: pod, TLS: own.TLS}.Trusts(ctx, "PgBouncer", want)
}

// Reload has Patroni reload PostgreSQL too. The other processes have a supervisor that watches their files.
func (d *database) Reload(ctx context.Context, pod *corev1.Pod) error {
	api, err := d.api(ctx, pod)
	if err != nil || !names.ComponentInstance.Is(pod) {
		return err
	}
	return api.Reload(ctx)
}
