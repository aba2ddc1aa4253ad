//go:build cluster

package e2e

import (
	"context"
	"crypto/tls"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/pgbouncer"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/internal/supervisor"
)

// underPgbench counts the transactions through the pooler that fail during planned operations.
func (s *scene) underPgbench(operations func()) int {
	s.Helper()
	load := must(rig.StartPgbench(s.ctx, s.kube, s.Cluster))(s)
	operations()
	done, failed, err := load.Stop(s.ctx)
	require.NoError(s, err)
	assert.Positive(s, done)
	return failed
}

func TestThePoolerHidesPlannedRestartsAndIsNeverLeftPaused(t *testing.T) {
	s := parallelScene(t, 2)
	s.spec.Pooler = &v1alpha1.Pooler{Service: v1alpha1.PoolerService{Type: "loadbalancer", SourceRanges: []string{"192.0.2.0/24"}}}
	s.spec.Postgres.SuperuserLogin = true
	s.succeeds(s.apply())
	s.shows(v1alpha1.ConditionPooling, "True")
	assert.Equal(t, `LoadBalancer ["192.0.2.0/24"]`, s.kubectlIn("", "get", "service", s.Pooler(), "-o", "jsonpath={.spec.type} {.spec.loadBalancerSourceRanges}"))
	const pooled = engine.PoolerPrefix + engine.KeyURI
	app, poolers := login{s, s.secret(s.AppSecret())}, s.Poolers(2)

	shop := s.database("shop")
	shop.Spec.Name = `the "shop"`
	s.grant(shop, s.user("fresh", v1alpha1.Read, shop))
	s.login("fresh").isKnownToEveryDriver(engine.PoolerPrefix)
	leaked := must(s.login("fresh").open(pooled))(s)
	defer leaked.Close(s.ctx)
	for range 2 { // The second gives the leaked name a password again.
		s.cli(0, "", "rotate", "fresh", "--revoke")
		for range 8 { // Either pooler may get it.
			require.NoError(t, must(s.login("fresh").open(pooled))(s).Close(s.ctx))
		}
	}
	assert.Error(t, leaked.Ping(s.ctx))
	for uri, refusal := range map[string]string{
		strings.Replace(string(app.data[pooled]), "sslmode=require", "sslmode=disable", 1):                  "SSL required",
		strings.Replace(string(s.secret(s.SuperuserSecret())[engine.KeyURI]), s.ReadWrite(), s.Pooler(), 1): "FATAL",
	} {
		_, err := login{s, map[string][]byte{pooled: []byte(uri)}}.open(pooled)
		assert.ErrorContains(t, err, refusal)
	}

	pods := s.pods()
	failed := s.underPgbench(func() {
		s.succeeds(must(s.client.Switchover(s.ctx, s.Namespace, s.Name, ""))(s))
		s.spec.Image, s.spec.Pooler.Service = image+"-next", v1alpha1.PoolerService{}
		s.spec.Pooler.Parameters = map[string]v1alpha1.Scalar{"idle_transaction_timeout": "20", "Application_Name_Add_Host": "true"}
		s.succeeds(s.apply())
		s.spec.Instances = 1
		s.succeeds(s.apply())
		s.succeeds(must(s.client.Restart(s.ctx, s.Namespace, s.Name))(s))
	})
	assert.Zero(t, failed, "transactions failed")
	for _, name := range poolers {
		assert.Equal(t, pods[name], s.pods()[name])
	}
	conn, name := must(app.open(pooled))(s), ""
	defer conn.Close(s.ctx)
	require.NoError(t, conn.QueryRow(s.ctx, `SHOW application_name`).Scan(&name))
	assert.Regexp(t, `\d+\.\d+\.\d+\.\d+`, name, "the new parameter was not reloaded")

	// This is all that a worker leaves that dies in a switchover.
	trust := must(secrets.Store{Kube: s.kube, Cluster: s.Cluster}.Server(s.ctx))(s).TLS
	held := time.Now()
	for _, name := range poolers {
		api := supervisor.API{Pod: s.live().Pod(name), TLS: &tls.Config{RootCAs: trust.RootCAs, ServerName: trust.ServerName}}
		_, err := api.Call(s.ctx, pgbouncer.Hold)
		require.ErrorContains(t, err, "403")
		api.TLS = trust
		must(api.Call(s.ctx, pgbouncer.Hold))(s)
	}
	waiting, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	must(conn.Exec(waiting, `SELECT`))(s)
	assert.Greater(t, time.Since(held), 5*time.Second, "it was never paused")

	s.spec.Pooler.Instances, s.spec.Pooler.Image = 1, "localhost/missing:1"
	assert.Contains(t, s.ends(s.apply(), v1alpha1.Undone), "missing")
	s.spec.Pooler = nil
	s.succeeds(s.apply())
	assert.NotRegexp(t, "pooler", s.leftovers())
	assert.NotContains(t, s.secret(s.AppSecret()), pooled)
	s.eventually("the user's Secret follows", func(t assert.TestingT) { assert.NotContains(t, s.login("fresh").data, pooled) })
}
