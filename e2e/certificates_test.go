//go:build cluster

package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/certs"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/secrets"
)

func (s *scene) served() (server, own *x509.Certificate) {
	want := must(secrets.Store{Kube: s.kube, Cluster: s.Cluster}.Certificates(s.ctx))(s)
	return want.Server, want.Own
}

// age gives a Secret's certificate a quarter of its life left, and returns its end.
func (s *scene) age(name string) time.Time {
	authority, leaf := s.secret(s.CASecret()), certs.First(s.secret(name)[corev1.TLSCertKey])
	signer := must(tls.X509KeyPair(authority[corev1.TLSCertKey], authority[corev1.TLSPrivateKeyKey]))(s)
	leaf.NotBefore, leaf.NotAfter = time.Now().Add(-3*time.Hour), time.Now().Add(time.Hour)
	der := must(x509.CreateCertificate(rand.Reader, leaf, signer.Leaf, leaf.PublicKey, signer.PrivateKey))(s)
	secret := &corev1.Secret{}
	require.NoError(s, s.kube.Change(s.ctx, s.Key(name), secret, func() (err error) {
		secret.Data[corev1.TLSCertKey], err = cert.EncodeCertificates(&x509.Certificate{Raw: der})
		return err
	}))
	return leaf.NotAfter
}

func (s *scene) foreignAuthority() certs.Pair {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(s)
	authority := must(cert.NewSelfSignedCACert(cert.Config{CommonName: rand.Text()}, key))(s)
	return certs.Pair{Cert: must(cert.EncodeCertificates(authority))(s), Key: must(keyutil.MarshalPrivateKeyToPEM(key))(s)}
}

// theirs writes a Secret as cert-manager does.
func (s *scene) theirs(authority certs.Pair, hosts ...string) certs.Pair {
	leaf := must(authority.Issue("", hosts))(s)
	s.putSecret("theirs", map[string]string{"tls.crt": string(leaf.Cert), "tls.key": string(leaf.Key), "ca.crt": string(authority.Cert)})
	return leaf
}

func TestEveryEngineChangesItsCertificatesUnderLoadWithNoRestart(t *testing.T) {
	eachEngine(t, true, func(s *scene) {
		s.withVolume()
		if s.spec.Engine == v1alpha1.EnginePostgres {
			s.spec.Pooler = &v1alpha1.Pooler{Instances: 1}
		}
		s.succeeds(s.apply())
		s.backupsSucceed()
		published := func() []byte { return s.secret(s.AppSecret())[engine.KeyAuthority] }
		first, pods, theirs := published(), s.pods(), s.foreignAuthority()
		writer := must(rig.Write(s.ctx, s.verified(first)))(s)
		defer writer.Stop()

		// A client that connects all the time, and has never heard of the new authority.
		roots, failures := must(cert.NewPoolFromBytes(first))(s), make(chan error, 1)
		connecting, stop := context.WithCancel(s.ctx)
		defer stop()
		go func() {
			failures <- wait.PollUntilContextCancel(connecting, 200*time.Millisecond, true, func(context.Context) (bool, error) { return false, s.handshake(roots) })
		}()
		server, own := s.served()
		s.cli(0, "", "rotate", "db", "--tls")
		renewedServer, renewedOwn := s.served()
		assert.False(s, server.Equal(renewedServer) || own.Equal(renewedOwn))
		aged := s.age(s.ServerSecret())
		s.eventually("a certificate is renewed well before it expires", func(t assert.TestingT) {
			server, _ := s.served()
			assert.True(t, server.NotAfter.After(aged))
		})
		s.calm()
		s.cli(0, "", "rotate", "db", "--ca")
		second := s.secret(s.CASecret())[corev1.TLSCertKey]
		require.NotEqual(s, first, second)
		assert.NoError(s, s.handshake(must(cert.NewPoolFromBytes(second))(s)))
		stop()
		require.ErrorIs(s, <-failures, context.Canceled)
		assert.Empty(s, writer.Stop().Failures)

		s.kubectlIn("", "patch", "secret", s.OldCASecret(), "-p", `{"stringData": {"until": "`+time.Now().Add(3*time.Second).Format(time.RFC3339)+`"}}`)
		s.eventually("the old authority is dropped after its grace period", func(t assert.TestingT) {
			assert.Equal(t, string(second), string(published()))
			assert.Error(t, s.handshake(roots))
		})
		s.calm()

		s.theirs(theirs, s.Host(s.ReadWrite()))
		s.spec.TLS = v1alpha1.TLS{SecretName: "theirs", GracePeriodSeconds: 1}
		_, err := s.client.Apply(s.ctx, s.manifest())
		require.ErrorContains(s, err, "spec.tls.secretName: the certificate in Secret theirs cannot be used")
		s.theirs(theirs, s.Host("*"))
		s.succeeds(s.apply())
		assert.NoError(s, s.handshake(must(cert.NewPoolFromBytes(theirs.Cert))(s)))
		theirs = s.foreignAuthority()
		leaf := s.theirs(theirs, s.Host("*"))
		s.eventually("the user's Secret is followed", func(t assert.TestingT) {
			server, _ := s.served()
			assert.True(t, server.Equal(certs.First(leaf.Cert)))
		})
		s.eventually("their first authority is dropped", func(t assert.TestingT) { assert.Equal(t, string(second)+string(theirs.Cert), string(published())) })
		s.calm()
		assert.NotContains(s, string(s.secret(s.TLSSecret())[engine.KeyAuthority]), string(theirs.Cert), "it would admit a client as the superuser")

		s.succeeds(must(s.client.Backup(s.ctx, s.Namespace, s.Name, ""))(s))
		s.cli(0, "", "backup", "verify", "db")
		assert.Equal(s, pods, s.pods())
		for _, pod := range s.live().Pods {
			for _, container := range pod.Status.ContainerStatuses {
				assert.Zero(s, container.RestartCount)
			}
		}
		s.succeeds(must(s.client.Switchover(s.ctx, s.Namespace, s.Name, ""))(s)) // The members connect to each other afresh.
		assert.Zero(s, must(writer.Stop().Lost(s.ctx, s.verified(published())))(s))
	})
}

// handshake connects to the primary, and verifies it.
func (s *scene) handshake(roots *x509.CertPool) error {
	login := s.secret(s.AppSecret())
	conn, err := rig.Resolver{Kube: s.kube}.DialContext(s.ctx, "tcp", string(login[engine.KeyHost])+":"+string(login[engine.KeyPort]))
	if err != nil {
		return err
	}
	defer conn.Close()
	// PostgreSQL 17 takes a handshake at once if it names the protocol.
	return tls.Client(conn, &tls.Config{RootCAs: roots, ServerName: string(login[engine.KeyHost]), NextProtos: []string{"postgresql"}}).Handshake()
}
