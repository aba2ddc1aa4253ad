package v1alpha1

import (
	"cmp"
	"strings"
)

// WithDefaults returns a copy with every default filled in and every name in its usual case.
// Defaults are never written to the resource.
func (s *ClusterSpec) WithDefaults() *ClusterSpec {
	s = s.DeepCopy()
	s.Engine = Engine(strings.ToLower(string(s.Engine)))
	if fill, known := engineDefaults[s.Engine]; known {
		fill(s)
	}
	s.ProgressDeadlineSeconds = cmp.Or(s.ProgressDeadlineSeconds, 600)

	deletion := &s.Deletion
	deletion.Policy = cmp.Or(spelled(deletion.Policy, Retain, Purge), Retain)
	deletion.RunningBackups = cmp.Or(spelled(deletion.RunningBackups, WaitForBackups, CancelBackups), WaitForBackups)
	deletion.BackupDeadlineSeconds = cmp.Or(deletion.BackupDeadlineSeconds, 3600)

	for i := range s.Backups.Repositories {
		repository := &s.Backups.Repositories[i]
		repository.S3.fillDefaults()
		repository.Retention = cmp.Or(repository.Retention, s.Backups.Retention)
	}
	s.Pooler.fillDefaults()
	if s.Source != nil {
		s.Source.S3.fillDefaults()
	}
	return s
}

// engineDefaults are by each way to spell an engine.
var engineDefaults = map[Engine]func(*ClusterSpec){
	EnginePostgres: fillPostgres, "postgresql": fillPostgres, EngineMongoDB: fillMongoDB, "mongo": fillMongoDB,
}

func fillPostgres(s *ClusterSpec) {
	s.Engine = EnginePostgres
	s.Postgres.fillDefaults()
}

func fillMongoDB(s *ClusterSpec) {
	if s.Engine = EngineMongoDB; !strings.Contains(string(s.Version), ".") { // YAML reads an unquoted 8.0 as 8.
		s.Version += ".0"
	}
}

func (s *S3) fillDefaults() {
	if s != nil {
		s.Region = cmp.Or(s.Region, "us-east-1")
	}
}

func (o *PostgresOptions) fillDefaults() {
	initdb := &o.Initdb
	initdb.Database = cmp.Or(initdb.Database, "app")
	initdb.Owner = cmp.Or(initdb.Owner, "app")
	initdb.Encoding = cmp.Or(strings.ReplaceAll(strings.ToUpper(initdb.Encoding), "-", ""), "UTF8")
	if initdb.Encoding == "UTF8" {
		initdb.Locale = cmp.Or(initdb.Locale, "C.UTF-8")
	}
	initdb.Locale = cmp.Or(initdb.Locale, "C")

	o.Patroni.TTL = cmp.Or(o.Patroni.TTL, 20)
	o.Patroni.LoopWait = cmp.Or(o.Patroni.LoopWait, 1)
	o.Patroni.RetryTimeout = cmp.Or(o.Patroni.RetryTimeout, 9)
}

// spelled returns the known value that differs from value only in case, or else value.
func spelled[T ~string](value T, known ...T) T {
	for _, k := range known {
		if strings.EqualFold(string(value), string(k)) {
			return k
		}
	}
	return value
}
