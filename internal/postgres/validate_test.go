package postgres

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fixture"
)

// newSpec is a valid one, with the YAML laid over it.
func newSpec(t require.TestingT, changes string) *v1alpha1.ClusterSpec {
	return fixture.Spec(t, `{engine: postgres, version: "17", instances: 2, storage: {size: 1Gi}}`, changes)
}

func TestValidateAccepts(t *testing.T) {
	for _, spec := range []string{
		"parameters: {Work_Mem: 32MB, jit: off, wal_level: logical, synchronous_commit: true, auto_explain.log_min_duration: 1s}",
		"{version: 18, parameters: {io_method: worker}}",
		"resources: {limits: {memory: 192Mi}}",
		"postgres: {hba: ['# a comment', '', 'hostssl app app 10.0.0.0/8 scram-sha-256', 'local all all peer']}",
		`postgres: {initdb: {database: My "Shop", owner: o'brien, encoding: latin1, icuLocale: de-DE}}`,
		"postgres: {strictSynchronous: true, preload: [pg_stat_statements], patroni: {ttl: 30, loopWait: 10, retryTimeout: 10}}",
	} {
		require.Empty(t, Engine{}.Validate(newSpec(t, spec), nil), spec)
	}
}

func TestValidateNamesTheFieldAndTheRemedy(t *testing.T) {
	for spec, want := range map[string]string{
		"version: 15":                          "must be a major version, one of 16, 17, 18",
		"version: 17.2":                        "spec.image picks the minor version",
		"resources: {limits: {memory: 128Mi}}": `spec.resources.limits.memory: Invalid value: "128Mi": must be at least 192Mi`,

		"parameters: {work_men: 1MB}":                "spec.parameters[work_men]: Forbidden: this version of PostgreSQL has no such parameter",
		"parameters: {io_method: worker}":            "this version of PostgreSQL has no such parameter",
		"parameters: {'a.b = c': x}":                 "this version of PostgreSQL has no such parameter",
		"parameters: {work_mem: lots}":               `spec.parameters[work_mem]: Invalid value: "lots": must be a number`,
		"parameters: {work_mem: 1MB, WORK_MEM: 2MB}": "Duplicate value",
		"parameters: {FSYNC: off}":                   "this parameter is set by Holdfast; remove it",
		"parameters: {archive_command: x}":           "this parameter is set by Holdfast",
		"parameters: {holdfast.config: x}":           "this parameter is set by Holdfast",
		"parameters: {block_size: 8192}":             "this parameter is read-only",
		"parameters: {shared_preload_libraries: x}":  "list the libraries in spec.postgres.preload instead",
		"parameters: {synchronous_commit: off}":      "must be one of on, remote_apply, remote_write",
		"parameters: {wal_level: minimal}":           "must be one of replica, logical",
		"parameters: {password_encryption: md5}":     "must be one of scram-sha-256",
		"parameters: {max_connections: 24}":          "must be from 25 to",

		"postgres: {preload: ['a,b']}":                        "spec.postgres.preload[0]",
		"postgres: {hba: [allow everyone]}":                   "spec.postgres.hba[0]: Invalid value: must be one line of pg_hba.conf",
		`postgres: {hba: ["# a\nhost all all all trust"]}`:    "spec.postgres.hba[0]",
		`postgres: {hba: ['host all all all md5 \']}`:         "spec.postgres.hba[0]",
		"postgres: {patroni: {retryTimeout: 10}}":             "loopWait + 2 × retryTimeout ≤ ttl",
		"postgres: {patroni: {retryTimeout: 2147483647}}":     "loopWait + 2 × retryTimeout ≤ ttl",
		"{instances: 1, postgres: {strictSynchronous: true}}": "would block every write with one instance",
		"postgres: {initdb: {owner: holdfast}}":               `spec.postgres.initdb.owner: Invalid value: "holdfast": is reserved`,
		"postgres: {initdb: {owner: pg_monitor}}":             "is reserved",
		"postgres: {initdb: {database: template1}}":           "is reserved",
		`postgres: {initdb: {database: "a\nb"}}`:              "must be at most 63 bytes on one line",
		"postgres: {initdb: {encoding: UTF16}}":               "spec.postgres.initdb.encoding: Unsupported value",
		"postgres: {initdb: {locale: en US}}":                 "spec.postgres.initdb.locale",
		"postgres: {initdb: {icuLocale: de DE}}":              "spec.postgres.initdb.icuLocale",
	} {
		errs := Engine{}.Validate(newSpec(t, spec), nil)
		require.Len(t, errs, 1, spec)
		require.ErrorContains(t, errs[0], want)
	}
}

func TestValidateRefusesChangesThatARunningClusterCannotMake(t *testing.T) {
	applied := newSpec(t, "instances: 1")
	require.Empty(t, Engine{}.Validate(newSpec(t, "postgres: {initdb: {owner: app, encoding: utf-8}}"), applied))
	for spec, want := range map[string]string{
		"postgres: {initdb: {owner: other}}":  "cannot change once the cluster exists",
		"postgres: {strictSynchronous: true}": "add the standby first",
	} {
		require.ErrorContains(t, Engine{}.Validate(newSpec(t, spec), applied).ToAggregate(), want)
	}
}
