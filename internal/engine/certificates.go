package engine

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/k8s"
)

// Certificates are what a cluster's processes are to have loaded.
type Certificates struct {
	// Own is the one that they show each other, and Server the one that clients see.
	Own, Server *x509.Certificate
	// Trust is a hash of AuthorityFile and ServerAuthorityFile.
	Trust string
}

// ErrStale is in the error about a process that answers, and has not loaded them.
var ErrStale = errors.New("has not loaded its new certificates yet")

// Stale is that error, as something to wait for.
func Stale(process string, pod *corev1.Pod) error {
	return &k8s.Pending{Reason: fmt.Sprintf("%s in pod %s %s", process, pod.Name, ErrStale), Cause: ErrStale}
}

// Listener is a port at which a process shows a certificate.
type Listener struct {
	Process string
	Port    uint16
	// Greet, if set, is what the protocol has before its handshake.
	Greet func(net.Conn) error
}

// Shows checks, on the wire, that the process has the certificate. Own lets it in.
func (l Listener) Shows(ctx context.Context, kube *k8s.Client, pod *corev1.Pod, own *tls.Config, want *x509.Certificate) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	conn, err := kube.Dial(ctx, pod, l.Port)
	if err == nil {
		defer conn.Close()
		if err = conn.SetDeadline(time.Now().Add(2 * time.Second)); err == nil && l.Greet != nil {
			err = l.Greet(conn)
		}
	}
	if err == nil {
		secure := tls.Client(conn, &tls.Config{Certificates: own.Certificates, InsecureSkipVerify: true}) // It is compared whole, and sent nothing.
		if err = secure.Handshake(); err == nil && !secure.ConnectionState().PeerCertificates[0].Equal(want) {
			return Stale(l.Process, pod)
		}
	}
	if err != nil {
		return k8s.Waiting("%s in pod %s does not answer: %v", l.Process, pod.Name, err)
	}
	return nil
}
