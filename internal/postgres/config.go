package postgres

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
	"github.com/holdfast-db/holdfast/internal/pgbouncer"
)

// configFile is Patroni's, with the hash that a server reports once it has loaded it. JSON is also YAML, and leaves no
// doubt that "on" or "1:30" is text.
func configFile(b engine.Blueprint, all parameters, instance string) (file []byte, hash string, err error) {
	// Members reach each other by address, so they check the authority and not the name.
	peer := patroni.User{Name: admin, SSLMode: "verify-ca", Cert: engine.CertFile, Key: engine.KeyFile, Authority: engine.ServerAuthorityFile}
	config := patroni.NewLocal(b,
		patroni.Bootstrap{
			Initdb: initdb(b.Spec.Postgres.Initdb),
			After:  `psql --no-psqlrc --command "CREATE ROLE ` + admin + ` SUPERUSER LOGIN REPLICATION"`,
		},
		patroni.Postgres{
			Listen:  fmt.Sprintf("0.0.0.0:%d", Port),
			DataDir: dataFolder,
			// An image of another major version then fails at once, before it can create or touch data.
			BinDir:   binFolder(b.Spec.Version),
			PassFile: "/tmp/pgpass", UseUnixSocket: true,
			Authentication: patroni.Authentication{Superuser: patroni.User{Name: superuser}, Replication: peer, Rewind: peer},
			BaseBackup:     patroni.BaseBackup{Checkpoint: "fast"},
			Parameters:     all.where(func(name string) bool { return !isShared(name) }),
			HBA:            hba(b.Spec.Postgres),
		})
	if all[syncSlots] != "" {
		config.Postgres.Parameters[awaitedSlots] = slotList(slices.DeleteFunc(slices.Clone(b.InstanceNames), func(name string) bool { return name == instance }))
	}
	if file, err = json.Marshal(config); err != nil {
		return nil, "", err
	}
	hash = "v" + names.Hash(file)
	config.Postgres.Parameters[configParameter] = hash
	file, err = json.MarshalIndent(config, "", "  ")
	return file, hash, err
}

// hba puts the spec's rules between those that Holdfast needs and the default.
func hba(options v1alpha1.PostgresOptions) []string {
	rules := []string{
		"local all " + superuser + " peer",
		"hostssl all " + admin + " all cert",
		"hostssl replication " + admin + " all cert",
		"host all " + admin + " all reject",
		"host replication " + admin + " all reject",
		"hostssl " + pgbouncer.Database + " " + pgbouncer.User + " all scram-sha-256",
		"host all " + pgbouncer.User + " all reject",
	}
	if !options.SuperuserLogin {
		rules = append(rules, "host all "+superuser+" all reject")
	}
	return append(append(rules, options.HBA...), "hostssl all all all scram-sha-256")
}

func initdb(options v1alpha1.Initdb) []string {
	flags := []string{"data-checksums", "encoding=" + options.Encoding, "locale=" + options.Locale}
	if options.ICULocale != "" {
		flags = append(flags, "locale-provider=icu", "icu-locale="+options.ICULocale)
	}
	return flags
}

// format is the value of names.AnnotationFormat. Retained volumes are compared with it, so its wording is fixed.
func format(spec *v1alpha1.ClusterSpec) string {
	options := spec.Postgres.Initdb
	text := fmt.Sprintf("postgres %s, database %q, owner %q, encoding %s, locale %s",
		spec.Version, options.Database, options.Owner, options.Encoding, options.Locale)
	if options.ICULocale != "" {
		text += ", icuLocale " + options.ICULocale
	}
	return text
}
