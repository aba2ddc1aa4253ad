package v1alpha1

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// newCluster is a valid one, with the YAML laid over its spec.
func newCluster(t *testing.T, spec string) *DatabaseCluster {
	t.Helper()
	c := &DatabaseCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders", UID: "01234567-89ab", Generation: 1}}
	for _, text := range []string{`{engine: postgres, version: "17", instances: 3, storage: {size: 1Gi}}`, spec} {
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), &c.Spec))
	}
	return c
}

func repositories(items string) string { return "backups: {repositories: [" + items + "]}" }

func inBucket(name, endpoint, bucket string) string {
	return "{name: " + name + ", s3: {endpoint: '" + endpoint + "', bucket: " + bucket + ", secretName: keys}}"
}

func TestValidateAccepts(t *testing.T) {
	for _, spec := range []string{
		"instances: 1", "instances: 9", "storage: {size: 256Mi}", "deletion: {policy: PURGE, runningBackups: cancel}",
		"source: {cluster: old, time: '2026-12-30 10:15:00+01'}", "source: {cluster: old, backup: nightly, repository: far}",
		"source: {cluster: old, namespace: other, encryption: {secretName: k}, s3: {endpoint: s3.example, bucket: one, secretName: k}}",
		"parameters: {a: 1, b: true, c: '', d: '[%p] '}",
		repositories(inBucket("a", "HTTPS://S3.example:8333/", "one") + ", " + inBucket("b", "s3.example:8333", "two")),
	} {
		require.Empty(t, newCluster(t, spec).Validate(), spec)
	}
}

func TestValidateNamesTheFieldAndTheRemedy(t *testing.T) {
	const volume = "{name: a, volume: {size: 1Gi}}, "
	for spec, want := range map[string]string{
		"instances: 0":                      "spec.instances: Invalid value: 0: must be between 1 and 9",
		"instances: 10":                     "spec.instances: Invalid value: 10: must be between 1 and 9",
		"image: my image":                   `spec.image: Invalid value: "my image": must not contain spaces`,
		"storage: {size: 10}":               `spec.storage.size: Invalid value: "10": must be at least 256Mi; give a unit, as in 10Gi`,
		"parameters: {a: [1]}":              `spec.parameters[a]: Invalid value: "[1]": must be one value on one line`,
		"parameters: {a: {b: 1}}":           "must be one value on one line",
		"parameters: {a: null}":             "must be one value on one line",
		`parameters: {a: "x\nfsync = off"}`: "must be one value on one line",
		"deletion: {policy: Delete}":        `spec.deletion.policy: Unsupported value: "Delete": supported values: "Retain", "Purge"`,
		"deletion: {runningBackups: Kill}":  `spec.deletion.runningBackups: Unsupported value: "Kill": supported values: "Wait", "Cancel"`,

		"deletion: {finalBackup: true}":                                "a schedule or a final backup needs a repository",
		"backups: {verify: {schedule: '@daily'}}":                      "a schedule or a final backup needs a repository",
		"backups: {retention: 0, repositories: [" + volume + "]}":      `spec.backups.retention: Invalid value: "0": must be a number of full backups`,
		repositories("{name: a, volume: {size: 1Gi}, retention: 1m}"):  "spec.backups.repositories[0].retention",
		repositories("{name: a, volume: {size: 1Gi}, encryption: {}}"): "[0].encryption.secretName",

		"source: {}": "spec.source.cluster",
		"source: {cluster: a, time: '2026-12-30 10:15'}":                `spec.source.time: Invalid value: "2026-12-30 10:15": is ambiguous`,
		"source: {cluster: a, time: '2026-12-30T10:15Z', backup: b}":    "give a time or a backup, not both",
		"source: {cluster: a, namespace: other}":                        "spec.source.s3: Required value",
		"source: {cluster: a, encryption: {secretName: k}}":             "spec.source.s3: Required value",
		"source: {cluster: a, repository: far, s3: {}}":                 "s3 already says where to read",
		"source: {cluster: a, namespace: ../b, s3: {}}":                 "must be a namespace's name",
		"source: {cluster: a, s3: {endpoint: s3.example, bucket: one}}": "spec.source.s3.secretName",

		repositories(strings.Repeat(volume, 5)):                "spec.backups.repositories: Too many: 5: must have at most 4 items",
		repositories(volume + volume):                          `spec.backups.repositories[1].name: Duplicate value: "a"`,
		repositories("{name: a-b, volume: {size: 1Gi}}"):       `[0].name: Invalid value: "a-b": must be at most 20 lower-case letters and digits`,
		repositories("{name: a}"):                              "set either volume or s3",
		repositories("{name: a, volume: {size: 1Gi}, s3: {}}"): "set either volume or s3",
		repositories("{name: a, volume: {size: 1Mi}}"):         "[0].volume.size: Invalid value",

		repositories(inBucket("a", "http://s3.example", "one")):                                         "[0].s3.endpoint: Invalid value: must be https://HOST",
		repositories(inBucket("a", "s3.example/path", "one")):                                           "[0].s3.endpoint: Invalid value: must be https://HOST",
		repositories(inBucket("a", "s3.example", "one/folder")):                                         "must be a bucket's name alone",
		repositories(inBucket("a", "s3.example", "one") + ", " + inBucket("b", "S3.example/", "one")):   `[1].s3.bucket: Duplicate value: "one"`,
		repositories("{name: a, s3: {endpoint: s3.example, bucket: one}}"):                              "[0].s3.secretName",
		repositories("{name: a, s3: {endpoint: s3.example, bucket: one, secretName: k, region: eu 1}}"): "[0].s3.region",
	} {
		errs := newCluster(t, spec).Validate()
		require.Len(t, errs, 1, spec)
		require.ErrorContains(t, errs[0], want)
	}
}

func TestValidatePooler(t *testing.T) {
	for spec, want := range map[string]string{
		"": "",
		"mode: Session, service: {type: loadbalancer, sourceRanges: [192.0.2.0/24]}": "",
		"instances: 10":                           "spec.pooler.instances",
		"instances: -1":                           "spec.pooler.instances",
		"mode: fast":                              "spec.pooler.mode",
		"image: my image":                         "spec.pooler.image",
		`parameters: {a: "1\nb = 2"}`:             "spec.pooler.parameters[a]",
		"service: {type: ExternalName}":           "spec.pooler.service.type",
		"service: {sourceRanges: [192.0.2.0/24]}": "only a LoadBalancer enforces them",
		"service: {type: LoadBalancer, sourceRanges: [192.0.2.1]}": "spec.pooler.service.sourceRanges[0]",
		"service: {annotations: {holdfast.dev/a: b}}":              "is Holdfast's to set",
	} {
		requireVerdict(t, newCluster(t, "pooler: {"+spec+"}").Validate().ToAggregate(), want, spec)
	}
}

func TestValidateReportsEveryFaultAtOnce(t *testing.T) {
	require.Len(t, newCluster(t, "{instances: 0, storage: {size: 1}, deletion: {policy: x}}").Validate(), 3)
}

func TestValidateDoesNotRepeatAPasswordInAnEndpoint(t *testing.T) {
	errs := newCluster(t, repositories(inBucket("a", "https://key:hunter2@s3.example", "one"))).Validate()
	require.Len(t, errs, 1)
	require.NotContains(t, errs[0].Error(), "hunter2")
}

func TestValidateLimitsTheName(t *testing.T) {
	for name, valid := range map[string]bool{
		"a": true, "a-1": true, strings.Repeat("a", 40): true,
		strings.Repeat("a", 41): false, "": false, "1a": false, "a-": false, "Orders": false, "a.b": false, "a_b": false, "é": false,
	} {
		c := newCluster(t, "")
		c.Name = name
		require.Equal(t, valid, len(c.Validate()) == 0, name)
	}
}

func TestDefaultsAreFilledIntoACopy(t *testing.T) {
	given := "{engine: PostgreSQL, deletion: {policy: purge}, " + repositories(inBucket("a", "s3.example", "one")) + "}"
	c := newCluster(t, given)
	want := newCluster(t, `
progressDeadlineSeconds: 600
deletion: {policy: Purge, runningBackups: Wait, backupDeadlineSeconds: 3600}
backups: {repositories: [{name: a, s3: {endpoint: s3.example, bucket: one, secretName: keys, region: us-east-1}}]}
postgres:
  initdb: {database: app, owner: app, encoding: UTF8, locale: C.UTF-8}
  patroni: {ttl: 20, loopWait: 1, retryTimeout: 9}`)
	require.Equal(t, &want.Spec, c.Spec.WithDefaults())
	require.Equal(t, &want.Spec, want.Spec.WithDefaults())
	require.Equal(t, newCluster(t, given), c)
}

func TestDefaultLocaleSuitsTheEncoding(t *testing.T) {
	for given, want := range map[string]string{"{encoding: utf-8}": "UTF8 C.UTF-8", "{encoding: latin1}": "LATIN1 C", "{locale: de_DE.utf8}": "UTF8 de_DE.utf8"} {
		initdb := newCluster(t, "postgres: {initdb: "+given+"}").Spec.WithDefaults().Postgres.Initdb
		require.Equal(t, want, initdb.Encoding+" "+initdb.Locale)
	}
}

func TestFindTakesTheFirstRepositoryUnlessOneIsNamed(t *testing.T) {
	backups := Backups{Repositories: []Repository{{Name: "near"}, {Name: "far"}}}
	for name, want := range map[string]int{"": 0, "far": 1} {
		i, err := backups.Find(name)
		require.NoError(t, err)
		require.Equal(t, want, i)
	}
	_, err := backups.Find("other")
	require.EqualError(t, err, `has no repository "other" (available: near, far)`)
	_, err = new(Backups).Find("")
	require.ErrorContains(t, err, "has no backup repository")
}
