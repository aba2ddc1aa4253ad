package pgbouncer

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

func render(t *testing.T, pooler string) *engine.Manifests {
	t.Helper()
	var spec v1alpha1.ClusterSpec
	require.NoError(t, yaml.UnmarshalStrict([]byte("pooler: {"+pooler+"}"), &spec))
	m := &engine.Manifests{Blueprint: engine.Blueprint{
		Cluster: names.Cluster{Namespace: "shop", Name: "db"}, Spec: spec.WithDefaults(), Epoch: "e1", PoolerImage: "pgbouncer", WorkerImage: "worker",
	}}
	require.NoError(t, Add(m, 26))
	return m
}

// lines has a configuration's as PgBouncer reads them: with no quoting, and no comment after a value.
func lines(pooler engine.Member) (all []string) {
	for line := range strings.Lines(pooler.ConfigMaps[0].Data[configKey]) {
		key, value, _ := strings.Cut(line, "=")
		all = append(all, strings.TrimSpace(key)+"="+strings.TrimSpace(value))
	}
	return all
}

func TestValidate(t *testing.T) {
	path := field.NewPath("parameters")
	require.Empty(t, Validate(path, nil))
	require.Empty(t, Validate(path, render(t, "parameters: {Max_Client_Conn: 0, log_stats: 'OFF', query_timeout: 1.5, server_reset_query: ''}").Spec.Pooler))
	for parameters, want := range map[string]string{
		"default_pool_siz: 1":           "check its spelling",
		"auth_type: trust":              "Holdfast's to set",
		"client_tls_sslmode: disable":   "Holdfast's to set",
		"Pool_Mode: session":            "set spec.pooler.mode instead",
		"verbose: 1, VERBOSE: 1":        "Duplicate value",
		"log_stats: 2":                  "must be 0 or 1",
		"default_pool_size: true":       "must be a whole number",
		"default_pool_size: -1":         "must be a whole number",
		"default_pool_size: '010'":      "must be a whole number",
		"max_client_conn: 2147483648":   "must be a whole number",
		"query_timeout: 5s":             "must be a number of seconds",
		"client_tls_protocols: tlsv1.0": "must be secure",
		"server_check_query: 'a`b'":     "no backtick",
	} {
		require.ErrorContains(t, Validate(path, render(t, "parameters: {"+parameters+"}").Spec.Pooler).ToAggregate(), want, parameters)
	}
}

func TestConfigIsRendered(t *testing.T) {
	m := render(t, `mode: Session, parameters: {Max_Client_Conn: 9, log_connections: true, server_reset_query: ' RESET ALL; SELECT "#" '}`)
	require.Equal(t, []string{"db-pooler-1", "db-pooler-2"}, engine.Names(m.Poolers))
	require.Contains(t, lines(m.Poolers[0]), "peer_id=1")
	require.Subset(t, lines(m.Poolers[1]), []string{
		"*=host=db-rw.shop.svc port=5432", "pool_mode=session", "max_client_conn=9", "log_connections=1", `server_reset_query=RESET ALL; SELECT "#"`,
		"auth_type=scram-sha-256", "auth_query=SELECT * FROM holdfast.login($1)", "client_tls_sslmode=require", "server_tls_sslmode=verify-full",
		"peer_id=2", "1=host=db-pooler-1-0.db-pods.shop.svc port=5432", "2=host=db-pooler-2-0.db-pods.shop.svc port=5432",
	})
}

func TestOnlyWhatAReloadMissesChangesThePod(t *testing.T) {
	before := render(t, "").Poolers[0]
	for change, restarts := range map[string]bool{
		"parameters: {default_pool_size: 5}": false, "mode: session": false, "instances: 3": false, "service: {type: NodePort}": false,
		"parameters: {PKT_BUF: 8192}": true, "image: other": true, "resources: {limits: {memory: 1Gi}}": true,
	} {
		after := render(t, change).Poolers[0]
		require.Equal(t, restarts, before.Set.Spec.Template.Annotations[names.AnnotationTemplate] != after.Set.Spec.Template.Annotations[names.AnnotationTemplate], change)
	}
}

func TestPodHasNoCertificateThatLogsIn(t *testing.T) {
	pod, mounted := render(t, "").Poolers[0].Set.Spec.Template.Spec, map[string][]string{}
	for _, volume := range pod.Volumes {
		require.Nil(t, volume.Projected)
		if secret := volume.Secret; secret != nil {
			items := secret.Items
			if len(items) == 0 {
				items = []corev1.KeyToPath{{Key: "*"}}
			}
			for _, item := range items {
				mounted[secret.SecretName] = append(mounted[secret.SecretName], item.Key)
			}
		}
	}
	require.Equal(t, map[string][]string{"db-tls": {"ca.crt", "server-ca.crt"}, "db-server-tls": {"tls.crt", "tls.key"}, "db-pooler": {"password", "uri"}}, mounted)
	require.Equal(t, new(false), pod.AutomountServiceAccountToken)
}

func TestLeaseEndsUnlessItIsRenewed(t *testing.T) {
	l, now := lease{}, time.Now()
	require.False(t, l.holds(now))
	require.True(t, l.renew(now))
	now = now.Add(leaseTime - 1)
	require.True(t, l.holds(now))
	require.False(t, l.renew(now))
	require.True(t, l.holds(now.Add(leaseTime-1)))
	require.False(t, l.holds(now.Add(leaseTime)))
	require.True(t, l.renew(now.Add(leaseTime)))
}

func TestLeaseEndsHoweverOftenItIsRenewed(t *testing.T) {
	l, start := lease{}, time.Now()
	for passed := time.Duration(0); passed < 3*longestHold; passed += time.Second {
		require.Equal(t, passed == 0, l.renew(start.Add(passed)), passed)
		require.Equal(t, passed < longestHold, l.holds(start.Add(passed)), passed)
	}
}
