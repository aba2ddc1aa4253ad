//go:build cluster

package e2e

import (
	"context"
	"crypto/tls"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"k8s.io/client-go/util/cert"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/engine"
)

// subject is what a test that is the same for every engine has to know of one.
type subject struct {
	version v1alpha1.Scalar
	// replicated is the fewest instances that have a standby.
	replicated int32
	// table logs in with a URI. With authorities, it verifies the server against those alone.
	table func(s *scene, login map[string][]byte, authorities []byte) rig.Table
}

var subjects = map[v1alpha1.Engine]subject{
	v1alpha1.EnginePostgres: {"17", 2, func(s *scene, login map[string][]byte, authorities []byte) rig.Table {
		config := must(pgx.ParseConfig(string(login[engine.KeyURI])))(s)
		if authorities != nil {
			config.TLSConfig = &tls.Config{RootCAs: must(cert.NewPoolFromBytes(authorities))(s), ServerName: config.Host}
		}
		config.Host = s.resolve(config.Host)
		return rig.Dial(func(ctx context.Context) (*pgx.Conn, error) { return pgx.ConnectConfig(ctx, config) }).Table()
	}},
	v1alpha1.EngineMongoDB: {"8.0", 3, func(s *scene, login map[string][]byte, authorities []byte) rig.Table {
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

// eachEngine runs a test on one instance of each, or on the fewest that replicate.
func eachEngine(t *testing.T, replicated bool, test func(*scene)) {
	t.Parallel()
	for name, subject := range subjects {
		t.Run(string(name), func(t *testing.T) {
			s := parallelScene(t, 1)
			if s.spec.Engine, s.spec.Version = name, subject.version; replicated {
				s.spec.Instances = subject.replicated
			}
			test(s)
		})
	}
}

func TestEveryEngineKeepsItsDataThroughBackupsRestoresAndARetain(t *testing.T) {
	eachEngine(t, false, func(s *scene) {
		s.withBucket()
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

		s.succeeds(must(s.client.Restore(s.ctx, s.Namespace, s.Name, v1alpha1.RestorePoint{Backup: backup.Name}))(s))
		restored := must(table.Numbers(s.ctx))(s)
		assert.Subset(s, restored, before)
		assert.Less(s, len(restored), len(rows.Acknowledged))
		assert.ElementsMatch(s, rows.Acknowledged[:len(restored)], restored, "it is the state of one moment")

		s.succeeds(must(s.client.Act(s.ctx, s.Namespace, s.Name, v1alpha1.OperationRollback, ""))(s))
		assert.Zero(s, must(rows.Lost(s.ctx, table))(s))
		login := s.secret(s.AppSecret())
		s.succeeds(s.delete(v1alpha1.DeleteOptions{FinalBackup: true}))
		assert.Zero(s, must(rows.Lost(s.ctx, s.clone("copy").table()))(s))
		s.succeeds(s.apply())
		assert.Equal(s, login, s.secret(s.AppSecret()))
		s.keeps(s.write())
		assert.Zero(s, must(rows.Lost(s.ctx, s.table()))(s))
		s.succeeds(s.delete(purge))
		assert.Empty(s, s.leftovers())
		assert.Empty(s, s.epochs())
	})
}
