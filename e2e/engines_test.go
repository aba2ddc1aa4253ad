//go:build cluster

package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"regexp"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	mcscrd "sigs.k8s.io/mcs-api/config/crd"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/certs"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/secrets"
)

// subject is what a test that is the same for every engine has to know of one.
type subject struct {
	version v1alpha1.Scalar
	// table logs in with a URI. With authorities, it verifies the server against those alone.
	table func(s *scene, login map[string][]byte, authorities []byte) rig.Table
}

var subjects = map[v1alpha1.Engine]subject{
	v1alpha1.EnginePostgres: {"17", func(s *scene, login map[string][]byte, authorities []byte) rig.Table {
		config := must(pgx.ParseConfig(string(login[engine.KeyURI])))(s)
		if authorities != nil {
			config.TLSConfig = &tls.Config{RootCAs: must(cert.NewPoolFromBytes(authorities))(s), ServerName: config.Host}
		}
		config.Host = s.resolve(config.Host)
		return rig.Dial(func(ctx context.Context) (*pgx.Conn, error) { return pgx.ConnectConfig(ctx, config) }).Table()
	}},
	v1alpha1.EngineMongoDB: {"8.0", func(s *scene, login map[string][]byte, authorities []byte) rig.Table {
		if authorities == nil {
			return rig.Documents{Client: s.mongo(string(login[engine.KeyURI]), nil)}
		}
		return rig.Documents{Client: s.mongo(string(login[engine.KeyVerifiedURI]), &tls.Config{RootCAs: must(cert.NewPoolFromBytes(authorities))(s)})}
	}},
}

func (s *scene) mongo(uri string, trust *tls.Config) *mongo.Client {
	connection := must(rig.Mongo(s.kube, uri, trust))(s)
	s.Cleanup(func() {
		ctx, cancel := context.WithTimeout(s.ctx, time.Second)
		defer cancel()
		_ = connection.Disconnect(ctx) // The set may be gone.
	})
	return connection
}

func (s *scene) table() rig.Table {
	return subjects[s.spec.Engine].table(s, s.secret(s.AppSecret()), nil)
}

// verified trusts nothing but the authorities.
func (s *scene) verified(authorities []byte) rig.Table {
	return subjects[s.spec.Engine].table(s, s.secret(s.AppSecret()), authorities)
}

func eachEngine(t *testing.T, instances int32, test func(*scene)) {
	t.Parallel()
	for name, subject := range subjects {
		t.Run(string(name), func(t *testing.T) {
			s := parallelScene(t, instances)
			s.spec.Engine, s.spec.Version = name, subject.version
			test(s)
		})
	}
}

func TestEveryEngineKeepsItsDataThroughBackupsRestoresAndARetain(t *testing.T) {
	eachEngine(t, 1, func(s *scene) {
		s.withBucket()
		s.withVolume()
		s.spec.Backups.Repositories[0].Encryption = s.withPassphrase(testPassphrase)
		s.guardOrder()
		s.succeeds(s.apply())
		s.backupsSucceed()
		// One client lasts through it all, as an application's does.
		table := s.table()
		writer := must(rig.Write(s.ctx, table))(s)
		defer writer.Stop()
		require.NoError(s, writer.More(s.ctx, 20))
		before := must(table.Numbers(s.ctx))(s)
		backup := must(s.client.Backup(s.ctx, s.Namespace, s.Name, "far"))(s)
		s.succeeds(backup)
		require.NoError(s, writer.More(s.ctx, 20))
		rows := writer.Stop()
		drill := must(s.client.Drill(s.ctx, s.Namespace, s.Name, "near"))(s)

		s.succeeds(must(s.client.Restore(s.ctx, s.Namespace, s.Name, v1alpha1.RestorePoint{Backup: backup.Name}))(s))
		s.succeeds(drill)
		restored := must(table.Numbers(s.ctx))(s)
		assert.Subset(s, restored, before)
		assert.Less(s, len(restored), len(rows.Acknowledged))
		assert.ElementsMatch(s, rows.Acknowledged[:len(restored)], restored, "it is the state of one moment")

		s.succeeds(must(s.client.Act(s.ctx, s.Namespace, s.Name, v1alpha1.OperationRollback, ""))(s))
		assert.Zero(s, must(rows.Lost(s.ctx, table))(s))
		login := s.secret(s.AppSecret())
		s.succeeds(s.delete(v1alpha1.DeleteOptions{FinalBackup: true}))
		assert.Zero(s, must(rows.Lost(s.ctx, s.clone("copy", "--repository=far").table()))(s))
		s.succeeds(s.apply())
		assert.Equal(s, login, s.secret(s.AppSecret()))
		s.keeps(s.write())
		assert.Zero(s, must(rows.Lost(s.ctx, s.table()))(s))
		s.succeeds(s.delete(purge))
		assert.Empty(s, s.leftovers())
		assert.Empty(s, s.epochs())
	})
}

func (s *scene) served() (server, own *x509.Certificate) {
	want := must(secrets.Store{Kube: s.kube, Cluster: s.Cluster}.Certificates(s.ctx))(s)
	return want.Server, want.Own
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
	eachEngine(t, 3, func(s *scene) {
		s.withVolume()
		if s.spec.Engine == v1alpha1.EnginePostgres {
			s.spec.Instances, s.spec.Pooler = 2, &v1alpha1.Pooler{Instances: 1}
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

// The definition is the whole Kubernetes cluster's, so no other test uses it.
func TestServicesAreExportedAndPruned(t *testing.T) {
	s := parallelScene(t, 3)
	s.spec.Engine, s.spec.Version, s.spec.ExportServices = v1alpha1.EngineMongoDB, "8.0", true
	plain := s.beside("plain")
	plain.spec.Engine, plain.spec.Version, plain.spec.Instances = v1alpha1.EnginePostgres, "17", 1
	_, err := s.client.Apply(s.ctx, s.manifest())
	require.ErrorContains(t, err, "spec.exportServices: this Kubernetes cluster has no ServiceExport")
	s.kubectlIn(string(mcscrd.ServiceExportCRD), "apply", "-f", "-")
	uninstall := func() { s.kubectlIn(string(mcscrd.ServiceExportCRD), "delete", "--ignore-not-found", "-f", "-") }
	t.Cleanup(uninstall)
	s.kubectlIn(string(mcscrd.ServiceExportCRD), "wait", "--for=condition=Established", "-f", "-")
	exports := func() string {
		return s.kubectlIn("", "get", "serviceexports", "-o", "jsonpath={.items[*].metadata.name}")
	}

	provision := plain.apply()
	s.succeeds(s.apply())
	s.succeeds(provision)
	assert.Equal(t, "db-1 db-2 db-3 db-ro db-rw plain-ro plain-rw", exports())
	server, _ := plain.served()
	assert.NoError(t, server.VerifyHostname(s.Host("plain-rw")+".clusterset.local"))
	login := s.secret(s.AppSecret())
	remote := regexp.MustCompile(`@[^/]+`).ReplaceAllString(string(login[engine.KeyVerifiedURI]), "@"+s.Host("db-2")+".clusterset.local")
	var told struct{ Primary string }
	trust := &tls.Config{RootCAs: must(cert.NewPoolFromBytes(login[engine.KeyAuthority]))(s)}
	require.NoError(t, s.mongo(remote, trust).Database("app").RunCommand(s.ctx, map[string]int{"hello": 1}).Decode(&told))
	assert.Contains(t, told.Primary, ".clusterset.local")

	// The instance that a scale-in would remove is the primary.
	writer := s.write()
	s.cli(0, "", "switchover", "db", "--to", "db-3")
	s.cli(0, "", "rotate", "db", "--ca")
	vanished := s.vanishing()
	plain.spec.ExportServices, s.spec.Instances = false, 1
	change := plain.apply()
	s.succeeds(s.apply())
	s.succeeds(change)
	assert.Equal(t, "db-3 db-ro db-rw", exports())
	s.keeps(writer)
	assert.Empty(t, writer.Stop().Failures)
	s.cli(0, "", "rotate", "db", "--ca", "--revoke")
	s.succeeds(s.delete(purge))
	assert.Empty(t, s.leftovers())
	for _, object := range []string{"ServiceExport", s.OldCASecret(), s.NextCASecret()} {
		_, raced := vanished.Load(object)
		assert.True(t, raced, "no %s was deleted", object)
	}

	plain.spec.ExportServices = true
	plain.succeeds(plain.apply())
	uninstall()
	plain.succeeds(plain.delete(purge))
}
