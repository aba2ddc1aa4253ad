package postgres

import (
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
)

func newBlueprint(spec *v1alpha1.ClusterSpec) engine.Blueprint {
	return engine.Blueprint{
		Cluster: names.Cluster{Namespace: "shop", Name: "db"}, Spec: spec, Epoch: "e1", DefaultImage: "postgres:17", InstanceNames: []string{"db-1"},
	}
}

func render(t require.TestingT, spec *v1alpha1.ClusterSpec) *engine.Manifests {
	manifests, err := Engine{}.Render(newBlueprint(spec))
	require.NoError(t, err)
	return manifests
}

// patroniFile reads the file as YAML, as Patroni does.
func patroniFile(t require.TestingT, spec *v1alpha1.ClusterSpec) patroni.Postgres {
	var config patroni.Local
	require.NoError(t, yaml.UnmarshalStrict([]byte(render(t, spec).Instances[0].ConfigMaps[0].Data[configKey]), &config))
	return config.Postgres
}

func requireYAML(t *testing.T, want string, object any) {
	t.Helper()
	got, err := yaml.Marshal(object)
	require.NoError(t, err)
	require.YAMLEq(t, want, string(got))
}

func TestInstanceIsRendered(t *testing.T) {
	set := render(t, newSpec(t, "storage: {size: 1Gi, class: fast}")).Instances[0].Set
	for _, hash := range []string{names.AnnotationTemplate, names.AnnotationSettings} {
		require.NotEmpty(t, set.Spec.Template.Annotations[hash])
		delete(set.Spec.Template.Annotations, hash)
	}
	requireYAML(t, `
replicas: 1
serviceName: db-pods
podManagementPolicy: Parallel
updateStrategy: {type: OnDelete}
selector:
  matchLabels: {holdfast.dev/cluster: db, holdfast.dev/component: instance, holdfast.dev/member: db-1}
template:
  metadata:
    annotations: {kubectl.kubernetes.io/default-container: database}
    labels: {holdfast.dev/cluster: db, holdfast.dev/component: instance, holdfast.dev/member: db-1, holdfast.dev/epoch: e1, holdfast.dev/scope: db-e1}
  spec:
    serviceAccountName: db-instances
    enableServiceLinks: false
    terminationGracePeriodSeconds: 120
    securityContext:
      {runAsNonRoot: true, runAsUser: 26, runAsGroup: 26, fsGroup: 26, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          podAffinityTerm:
            topologyKey: kubernetes.io/hostname
            labelSelector: &peers {matchLabels: {holdfast.dev/cluster: db, holdfast.dev/component: instance}}
        - weight: 100
          podAffinityTerm: {topologyKey: topology.kubernetes.io/zone, labelSelector: *peers}
    containers:
    - name: database
      image: postgres:17
      args: [patroni, /etc/holdfast/patroni/patroni.yaml]
      env:
      - {name: PATRONI_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: PATRONI_KUBERNETES_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
      - {name: PATRONI_KUBERNETES_POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
      - {name: PATRONI_POSTGRESQL_CONNECT_ADDRESS, value: "$(PATRONI_KUBERNETES_POD_IP):5432"}
      - {name: PATRONI_RESTAPI_CONNECT_ADDRESS, value: "$(PATRONI_KUBERNETES_POD_IP):8008"}
      ports: [{name: postgres, containerPort: 5432, protocol: TCP}]
      readinessProbe: {httpGet: {path: /health, port: 8008, scheme: HTTPS}, periodSeconds: 1, timeoutSeconds: 5}
      resources: {}
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
      - {name: patroni, mountPath: /etc/holdfast/patroni}
      - {name: shm, mountPath: /dev/shm}
      - {name: tls, mountPath: /etc/holdfast/tls}
      - {name: tmp, mountPath: /tmp}
      - {name: server-tls, mountPath: /etc/holdfast/server}
      - {name: data, mountPath: /data}
    volumes:
    - {name: patroni, configMap: {name: db-1}}
    - {name: shm, emptyDir: {medium: Memory}}
    - {name: tls, secret: {secretName: db-tls, defaultMode: 0440}}
    - {name: tmp, emptyDir: {}}
    - {name: server-tls, secret: {secretName: db-server-tls, defaultMode: 0440, items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]}}
volumeClaimTemplates:
- metadata:
    name: data
    labels: {holdfast.dev/epoch: e1}
    annotations: {holdfast.dev/format: 'postgres 17, database "app", owner "app", encoding UTF8, locale C.UTF-8'}
  spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}
  status: {}
`, set.Spec)
}

func TestLoneInstanceHasNoDisruptionBudget(t *testing.T) {
	require.Empty(t, render(t, newSpec(t, "instances: 1")).Shared.Budgets)
	require.Len(t, render(t, newSpec(t, "instances: 2")).Shared.Budgets, 1)
}

func TestSettingsFollowTheMemoryLimitAndTheVolume(t *testing.T) {
	for spec, want := range map[string]map[string]string{
		"resources: {requests: {memory: 1Gi}}": {"shared_buffers": "", "effective_cache_size": ""},
		"resources: {limits: {memory: 192Mi}}": {"shared_buffers": "48MB", "effective_cache_size": "144MB", "maintenance_work_mem": "12MB"},
		"resources: {limits: {memory: 64Gi}}":  {"shared_buffers": "16384MB", "effective_cache_size": "49152MB", "maintenance_work_mem": "2048MB"},
		"storage: {size: 256Mi}":               {"min_wal_size": "32MB", "max_wal_size": "32MB", "max_slot_wal_keep_size": "64MB"},
		"storage: {size: 1Ti}":                 {"min_wal_size": "1024MB", "max_wal_size": "16384MB", "max_slot_wal_keep_size": "262144MB"},

		"{resources: {limits: {memory: 1Gi}}, parameters: {Shared_Buffers: 1GB, jit: off}}": {"shared_buffers": "1GB", "jit": "off"},
	} {
		got := patroniFile(t, newSpec(t, spec)).Parameters
		for name, value := range want {
			require.Equal(t, value, got[name], "%s with %s", name, spec)
		}
	}
}

func TestSharedParametersGoToTheDynamicConfigurationAlone(t *testing.T) {
	spec := newSpec(t, "parameters: {max_connections: 200}")
	manifests := render(t, spec)
	require.NotContains(t, patroniFile(t, spec).Parameters, "max_connections")
	require.Contains(t, manifests.Shared.ConfigMaps[0].Annotations["config"], `"max_connections":"200"`)
	require.EqualValues(t, 200, manifests.Limits["max_connections"])
}

func TestSpecsRulesComeBetweenOursAndTheDefault(t *testing.T) {
	require.Equal(t, []string{
		"local all postgres peer",
		"hostssl all holdfast all cert",
		"hostssl replication holdfast all cert",
		"host all holdfast all reject",
		"host replication holdfast all reject", "hostssl postgres holdfast_pooler all scram-sha-256", "host all holdfast_pooler all reject",
		"host all postgres all reject",
		"host b b all reject",
		"host a a all trust",
		"hostssl all all all scram-sha-256",
	}, patroniFile(t, newSpec(t, "postgres: {hba: [host b b all reject, host a a all trust]}")).HBA)
	require.NotContains(t, patroniFile(t, newSpec(t, "postgres: {superuserLogin: true}")).HBA, "host all postgres all reject")
}

func TestOverlayIsMergedIntoThePod(t *testing.T) {
	manifests := render(t, newSpec(t, `
backups: {repositories: [{name: near, volume: {size: 1Gi}}]}
podTemplate:
  metadata: {labels: {team: shop}}
  spec:
    nodeSelector: {disk: ssd}
    containers:
    - {name: exporter, image: exporter}
    - {name: database, env: [{name: TZ, value: UTC}]}`))
	template, containers := manifests.Instances[0].Set.Spec.Template, map[string]corev1.Container{}
	for _, container := range template.Spec.Containers {
		containers[container.Name] = container
	}
	require.Subset(t, template.Labels, map[string]string{"team": "shop", names.LabelCluster: "db"})
	require.Len(t, containers, 3)
	require.Equal(t, "exporter", containers["exporter"].Image)
	require.Subset(t, containers["database"].Env, append(patroni.Environment(Port), corev1.EnvVar{Name: "TZ", Value: "UTC"}))

	host := manifests.RepositoryHost.Set.Spec.Template.Spec
	require.Equal(t, map[string]string{"disk": "ssd"}, host.NodeSelector)
	require.Len(t, host.Containers, 1)
}

func TestOverlayCannotTakeWhatTheSpecDecides(t *testing.T) {
	const labels, container = "are Holdfast's to set", "set spec.image or spec.resources"
	for overlay, want := range map[string]string{
		"{metadata: {labels: {holdfast.dev/role: primary}}}":                      labels,
		"{metadata: {annotations: {holdfast.dev/settings: null}}}":                labels,
		"{spec: {containers: [{name: database, image: other}]}}":                  container,
		"{spec: {containers: [{name: database, command: [sh]}]}}":                 container,
		"{spec: {containers: [{name: database, args: [x]}]}}":                     container,
		"{spec: {containers: [{name: database, resources: {limits: {cpu: 1}}}]}}": container,
		"{spec: {containers: [{name: database, $patch: delete}]}}":                container,
		"{spec: {containers: [{image: nameless}]}}":                               "merge key",
		"{spec: {nodeSelecter: {disk: ssd}}}":                                     `unknown field "spec.nodeSelecter"`,
		"{spec: {nodeSelector: ssd}}":                                             "nodeSelector",
	} {
		_, err := Engine{}.Render(newBlueprint(newSpec(t, "podTemplate: "+overlay)))
		require.ErrorContains(t, err, "spec.podTemplate: ", overlay)
		require.ErrorContains(t, err, want, overlay)
		require.True(t, fault.IsFinal(err))
	}
}

func TestLogicalSlotsFollowAFailoverWhereTheVersionCan(t *testing.T) {
	for spec, want := range map[string]string{"parameters: {WAL_Level: Logical}": "on", "{version: 16, parameters: {wal_level: logical}}": "", "": ""} {
		got := patroniFile(t, newSpec(t, spec)).Parameters
		require.Equal(t, []string{want, want}, []string{got[syncSlots], got["hot_standby_feedback"]}, spec)
	}
	require.Contains(t, render(t, newSpec(t, "parameters: {wal_level: logical}")).Shared.ConfigMaps[0].Annotations["config"], `"wal_level":"logical"`)
}

func TestNetworkPolicyOpensOnlyTheDatabasesPortToClients(t *testing.T) {
	require.Empty(t, render(t, newSpec(t, "")).Shared.Policies)
	for clients, want := range map[string]string{"[]": "[{podSelector: {}}]", "[{ipBlock: {cidr: 10.0.0.0/8}}]": "[{ipBlock: {cidr: 10.0.0.0/8}}]"} {
		blueprint := newBlueprint(newSpec(t, "networkPolicy: {clients: "+clients+"}"))
		blueprint.Home = "home"
		requireYAML(t, `
podSelector: &own {matchLabels: {holdfast.dev/cluster: db}}
policyTypes: [Ingress]
ingress:
- from:
  - podSelector: *own
  - {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: home}}, podSelector: {matchLabels: {app.kubernetes.io/name: holdfast}}}
- ports: [{port: 5432}]
  from: `+want, blueprint.Shared(Port).Policies[0].Spec)
	}
}

func TestOverlayMountsARestoredEpochsVolumeAsData(t *testing.T) {
	blueprint := newBlueprint(newSpec(t, `
backups: {repositories: [{name: near, volume: {size: 1Gi}}]}
podTemplate:
  spec:
    initContainers: [{name: first, image: x, volumeMounts: [{name: data, mountPath: /data}]}]
    containers: [{name: exporter, image: x, volumeMounts: [{name: data, mountPath: /data}]}]`))
	blueprint.Epoch, blueprint.Volume = "e2", "data-e2"
	manifests, err := Engine{}.Render(blueprint)
	require.NoError(t, err)
	require.NoError(t, manifests.Confined(blueprint.Cluster))
	set := manifests.Instances[0].Set.Spec
	require.Equal(t, "data-e2", set.VolumeClaimTemplates[0].Name)
	require.Equal(t, "data-e2-db-1-0", manifests.DataClaim("db-1"))
	for _, container := range append(set.Template.Spec.InitContainers, set.Template.Spec.Containers...) {
		require.Contains(t, container.VolumeMounts, corev1.VolumeMount{Name: "data-e2", MountPath: "/data"}, container.Name)
	}
}

func TestEveryPodThatWritesToAnEncryptedRepositoryMountsItsKey(t *testing.T) {
	manifests := render(t, newSpec(t, "backups: {repositories: [{name: plain, volume: {size: 1Gi}}, {name: safe, volume: {size: 1Gi}, encryption: {secretName: k}}]}"))
	files, err := Engine{}.KeyFiles(manifests.Blueprint, 1, bucket.Keys{Passphrase: "hunter2 #1"})
	require.NoError(t, err)
	prepare, err := Engine{}.PrepareJob(manifests.Blueprint, &corev1.Pod{})
	require.NoError(t, err)
	for _, pod := range []corev1.PodSpec{manifests.Instances[0].Set.Spec.Template.Spec, manifests.RepositoryHost.Set.Spec.Template.Spec, prepare} {
		keys := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == "buckets" })].Secret
		require.Equal(t, "db-bucket-keys", keys.SecretName)
		require.Len(t, keys.Items, 1)
		require.Regexp(t, `(?m)^repo2-cipher-pass ?= ?hunter2 #1$`, string(files[keys.Items[0].Key]))
		for _, container := range pod.Containers {
			require.Contains(t, container.Env, corev1.EnvVar{Name: "PGBACKREST_REPO2_CIPHER_TYPE", Value: "aes-256-cbc"})
			require.NotContains(t, container.Env, corev1.EnvVar{Name: "PGBACKREST_REPO1_CIPHER_TYPE", Value: "aes-256-cbc"})
		}
	}
}

// anyText leans towards what URIs, YAML and configuration files give a meaning to.
var anyText = rapid.OneOf(
	rapid.StringN(1, 15, -1),
	rapid.StringMatching(`[ -/:-@\[-\x60{-~a1]{1,12}`),
	rapid.SampledFrom([]string{"on", "no", "~", "1:30", "0x10", "1e3", "%2F", "a+b c", "/a", "..", "sslmode=require", "😀", "\u2028", "\ufeff", "\uffff", "\x7f"}))

func accepted(spec *v1alpha1.ClusterSpec) bool {
	cluster := v1alpha1.DatabaseCluster{Spec: *spec}
	cluster.Name = "db"
	return len(cluster.Validate())+len(Engine{}.Validate(spec, nil)) == 0
}

func TestAnyLoginSurvivesTheURI(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := newSpec(t, "")
		initdb := &spec.Postgres.Initdb
		initdb.Owner, initdb.Database = anyText.Draw(t, "owner"), anyText.Draw(t, "database")
		password := anyText.Filter(func(text string) bool { return !strings.Contains(text, "\x00") }).Draw(t, "password")
		if !accepted(spec) {
			t.Skip("refused")
		}
		config, err := pgx.ParseConfig(string(Engine{}.Logins(newBlueprint(spec))[0].Data(password, nil)[engine.KeyURI]))
		require.NoError(t, err)
		require.Equal(t,
			[]string{initdb.Owner, password, initdb.Database, "db-rw.shop.svc"},
			[]string{config.User, config.Password, config.Database, config.Host})
		require.NotNil(t, config.TLSConfig)
	})
}

func TestAnyParameterValueSurvivesThePatroniFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec, value := newSpec(t, ""), anyText.Draw(t, "value")
		spec.Parameters = map[string]v1alpha1.Scalar{"log_line_prefix": v1alpha1.Scalar(value)}
		if !accepted(spec) {
			t.Skip("refused")
		}
		require.Equal(t, value, patroniFile(t, spec).Parameters["log_line_prefix"])
	})
}
