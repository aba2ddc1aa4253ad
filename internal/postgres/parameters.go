package postgres

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/pgbackrest"
	"github.com/holdfast-db/holdfast/internal/postgres/catalog"
)

// configParameter carries the hash of the configuration file, so that a server can say which one it has loaded.
const configParameter = "holdfast.config"

// sharedParameter is one that Patroni takes only from its dynamic configuration.
type sharedParameter struct {
	value string
	// floor is the least that Patroni accepts. It silently uses its own default for less.
	floor float64
	// limit marks the engine.Limits.
	limit bool
}

var shared = map[string]sharedParameter{
	"max_connections":           {value: "100", floor: 25, limit: true},
	"max_locks_per_transaction": {value: "64", floor: 32, limit: true},
	"max_prepared_transactions": {value: "0", limit: true},
	"max_worker_processes":      {value: "8", floor: 2, limit: true},
	// Each standby needs a slot, and a second sender while it is cloned.
	"max_wal_senders":        {value: "32", floor: 2 * v1alpha1.MaxInstances, limit: true},
	"max_replication_slots":  {value: "32", floor: 2 * v1alpha1.MaxInstances},
	"track_commit_timestamp": {value: "off"},
	"wal_keep_size":          {value: "32MB", floor: 16},
	"wal_level":              {value: "replica"},
}

// parameters are all that a server is given: the defaults, then the spec's, then those that are Holdfast's alone.
type parameters map[string]string

func newParameters(b engine.Blueprint, known catalog.Catalog) parameters {
	spec, p := b.Spec, derived(b)
	for name, parameter := range shared {
		p[name] = cmp.Or(p[name], parameter.value)
	}
	for name, value := range spec.Parameters {
		name = strings.ToLower(name)
		p[name], _ = known[name].Normal(string(value)) // Validate has seen it.
	}
	if _, can := known[awaitedSlots]; can && p["wal_level"] == "logical" {
		p[syncSlots], p["hot_standby_feedback"] = "on", "on"
	}
	maps.Copy(p, parameters{
		"ssl": "on", "ssl_cert_file": engine.ServerCertFile, "ssl_key_file": engine.ServerKeyFile, "ssl_ca_file": engine.AuthorityFile,
		"unix_socket_directories":  socketFolder,
		"shared_preload_libraries": strings.Join(spec.Postgres.Preload, ","),
	})
	if len(spec.Backups.Repositories) > 0 {
		p["archive_mode"], p["archive_command"] = "on", pgbackrest.ArchiveCommand
	}
	return p
}

// derived are the defaults that follow the pod's memory limit and the volume's size.
func derived(b engine.Blueprint) parameters {
	megabytes := func(bytes, low, high int64) string { return fmt.Sprintf("%dMB", min(max(bytes>>20, low), high)) }
	volume := b.VolumeBytes()
	p := parameters{
		"archive_timeout": "5min",
		// A new standby whose first attempt to stream is refused would otherwise wait five seconds.
		"wal_retrieve_retry_interval": "500ms",
		// Commits wait this long for a standby whose node has gone silent, if it is the only one.
		"wal_sender_timeout": "15s",
		"max_wal_size":       megabytes(volume/8, 32, 16<<10),
		"min_wal_size":       megabytes(volume/32, 32, 1<<10),
		// To rewind a primary that was cut off takes its WAL back to the last checkpoint before the cut, which no slot holds.
		"wal_keep_size": megabytes(volume/8, 32, 16<<10),
		// A standby that is away must not fill the primary's disk.
		"max_slot_wal_keep_size": megabytes(volume/4, 64, 1<<20),
	}
	if limit := b.Spec.Resources.Limits.Memory().Value(); limit > 0 {
		p["shared_buffers"] = megabytes(limit/4, 16, 1<<20)
		p["effective_cache_size"] = megabytes(limit/4*3, 16, 1<<22)
		p["maintenance_work_mem"] = megabytes(limit/16, 8, 2<<10)
	}
	return p
}

// where picks the parameters whose names pass the test.
func (p parameters) where(test func(name string) bool) parameters {
	picked := maps.Clone(p)
	maps.DeleteFunc(picked, func(name, _ string) bool { return !test(name) })
	return picked
}

func isShared(name string) bool { return shared[name].value != "" }

func (p parameters) limits(known catalog.Catalog) engine.Limits {
	limits := engine.Limits{}
	for name, parameter := range shared {
		if parameter.limit {
			number, _ := known[name].Number(p[name]) // Validate has seen it.
			limits[name] = int64(number)
		}
	}
	return limits
}
