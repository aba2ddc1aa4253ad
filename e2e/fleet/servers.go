package main

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
	"github.com/holdfast-db/holdfast/internal/postgres"
)

// servers answers for PostgreSQL and Patroni at the address of every pod and Service. It has their certificates and
// passwords, so the worker runs its own drivers, and pays for each connection, handshake and login.
type servers struct {
	*nodes
	// verifiers are by password.
	verifiers sync.Map
}

func runServers(ctx context.Context, n *nodes) error {
	s := &servers{nodes: n}
	database, databaseErr := net.Listen("tcp4", ":"+strconv.Itoa(postgres.Port))
	rest, restErr := tls.Listen("tcp4", ":"+strconv.Itoa(patroni.Port), s.showing(names.Cluster.TLSSecret))
	if err := errors.Join(databaseErr, restErr); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _, _ = database.Close(), rest.Close() })
	agreeable := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = agreeable.Serve(rest) }() // It ends with its listener.
	go func() {
		for conn, err := database.Accept(); err == nil; conn, err = database.Accept() {
			go func() {
				defer conn.Close()
				_ = s.serve(conn) // The worker says what it could not do.
			}()
		}
	}()
	return nil
}

// podAt is the pod at the near end of a connection. A Service's host leads to its cluster's primary.
func (s *servers) podAt(conn net.Conn, host string) *corev1.Pod {
	if found, _ := s.pods.ByIndex(byAddress, conn.LocalAddr().(*net.TCPAddr).IP.String()); len(found) > 0 { // The index exists.
		return found[0].(*corev1.Pod)
	}
	name, rest, _ := strings.Cut(host, "-rw.")
	cluster := names.Cluster{Namespace: strings.TrimSuffix(rest, ".svc"), Name: name}
	return cached[corev1.Pod](s.pods, cluster.Key(names.Pod(cluster.Instance(1))))
}

func (s *servers) secret(pod *corev1.Pod, name func(names.Cluster) string) map[string][]byte {
	return cached[corev1.Secret](s.secrets, clusterOf(pod).Key(name(clusterOf(pod)))).Data
}

func (s *servers) showing(secret func(names.Cluster) string) *tls.Config {
	return &tls.Config{
		ClientAuth: tls.RequestClientCert, SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			data := s.secret(s.podAt(hello.Conn, hello.ServerName), secret)
			pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
			return &pair, err
		},
	}
}

func (s *servers) serve(conn net.Conn) error {
	_, requestErr := pgproto3.NewBackend(conn, conn).ReceiveStartupMessage() // It asks for TLS.
	_, answerErr := conn.Write([]byte("S"))
	secure := tls.Server(conn, s.showing(names.Cluster.ServerSecret))
	wire := pgproto3.NewBackend(secure, secure)
	first, startErr := wire.ReceiveStartupMessage()
	startup, starts := first.(*pgproto3.StartupMessage)
	if err := errors.Join(requestErr, answerErr, startErr); err != nil || !starts {
		return err
	}
	state := secure.ConnectionState()
	pod := s.podAt(conn, state.ServerName)
	if len(state.PeerCertificates) == 0 {
		if err := s.logIn(wire, pod, startup.Parameters["user"]); err != nil {
			return err
		}
	}
	return converse(wire, func(query string) []any { return s.answer(pod, query) })
}

func (s *servers) logIn(wire *pgproto3.Backend, pod *corev1.Pod, user string) error {
	login := s.secret(pod, names.Cluster.AppSecret)
	if string(login[engine.KeyUser]) != user {
		login = s.secret(pod, names.Cluster.SuperuserSecret)
	}
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return s.verifier(string(login[engine.KeyPassword])) })
	if err != nil {
		return err
	}
	exchange := server.NewConversation()
	wire.Send(&pgproto3.AuthenticationSASL{AuthMechanisms: []string{"SCRAM-SHA-256"}})
	for _, stage := range []uint32{pgproto3.AuthTypeSASL, pgproto3.AuthTypeSASLContinue} {
		if err := errors.Join(wire.Flush(), wire.SetAuthType(stage)); err != nil {
			return err
		}
		var reply string
		message, err := wire.Receive()
		switch message := message.(type) {
		case *pgproto3.SASLInitialResponse:
			reply, err = exchange.Step(string(message.Data))
			wire.Send(&pgproto3.AuthenticationSASLContinue{Data: []byte(reply)})
		case *pgproto3.SASLResponse:
			reply, err = exchange.Step(string(message.Data))
			wire.Send(&pgproto3.AuthenticationSASLFinal{Data: []byte(reply)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// verifier is computed once, as a server would have it stored.
func (s *servers) verifier(password string) (scram.StoredCredentials, error) {
	if known, ok := s.verifiers.Load(password); ok {
		return known.(scram.StoredCredentials), nil
	}
	user, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		return scram.StoredCredentials{}, err
	}
	verifier, err := user.GetStoredCredentialsWithError(scram.KeyFactors{Salt: "simulated", Iters: 4096})
	s.verifiers.Store(password, verifier)
	return verifier, err
}
