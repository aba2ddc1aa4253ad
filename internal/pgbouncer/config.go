// Package pgbouncer has the pooler's configuration and pods, and the program that runs it there.
// See https://www.pgbouncer.org/config.html.
package pgbouncer

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Port is the same as the server's, so that a client changes only the host.
const Port = 5432

// The pooler looks passwords up as User, in Database. So a new user needs no reload.
const (
	User     = "holdfast_pooler"
	Database = "postgres"
)

// Lookup lets it do so. A superuser cannot log in through the pooler, which may face more than the server does.
const Lookup = `CREATE SCHEMA IF NOT EXISTS holdfast;
	CREATE OR REPLACE FUNCTION holdfast.login(wanted text) RETURNS TABLE (login name, verifier text)
	LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
		SELECT rolname, rolpassword FROM pg_authid WHERE rolname = wanted AND rolcanlogin AND NOT rolsuper AND coalesce(rolvaliduntil > now(), true) $$;
	REVOKE ALL ON FUNCTION holdfast.login FROM PUBLIC;
	GRANT USAGE ON SCHEMA holdfast TO ` + User + `;
	GRANT EXECUTE ON FUNCTION holdfast.login TO ` + User

const (
	configFolder = "/etc/holdfast/pgbouncer"
	configKey    = "pgbouncer.ini"
	loginFolder  = "/etc/holdfast/login"
	// The supervisor writes these, so that it knows what has been loaded.
	socketFolder = "/tmp"
	configFile   = socketFolder + "/" + configKey
	usersFile    = socketFolder + "/users.txt"
)

// defaults are where Holdfast's differ from PgBouncer's.
var defaults = map[string]string{
	"max_client_conn": "5000", "ignore_startup_parameters": "extra_float_digits", "log_connections": "0", "log_disconnections": "0",
	// After a failover, clients find the new primary within seconds.
	"server_login_retry": "1", "server_connect_timeout": "3", "dns_max_ttl": "5", "dns_nxdomain_ttl": "1",
	"tcp_keepidle": "10", "tcp_keepintvl": "5", "tcp_keepcnt": "3", "tcp_user_timeout": "30000",
}

func settings(pooler *v1alpha1.Pooler) map[string]string {
	all := maps.Clone(defaults)
	for name, value := range pooler.Parameters {
		name = strings.ToLower(name)
		all[name] = kindOf(name).normal(value)
	}
	return all
}

// config is that of the pooler with the given index.
func config(b engine.Blueprint, index int) (string, error) {
	file := ini.Empty(ini.LoadOptions{IgnoreInlineComment: true}) // PgBouncer has no quoting, and no such comments.
	set := func(section string, values map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			file.Section(section).Key(key).SetValue(values[key])
		}
	}
	server := fmt.Sprintf("host=%s port=%d", b.PrimaryHost(), Port)
	set("databases", map[string]string{"*": server, Database: server})
	set("pgbouncer", settings(b.Spec.Pooler))
	set("pgbouncer", map[string]string{
		"listen_addr": "*", "listen_port": strconv.Itoa(Port), "unix_socket_dir": socketFolder, "pool_mode": b.Spec.Pooler.Mode, "peer_id": strconv.Itoa(index + 1),
		"auth_type": "scram-sha-256", "auth_file": usersFile, "auth_user": User, "auth_dbname": Database, "auth_query": "SELECT * FROM holdfast.login($1)",
		"client_tls_sslmode": "require", "client_tls_cert_file": engine.ServerCertFile, "client_tls_key_file": engine.ServerKeyFile,
		"client_tls_ca_file": engine.ServerAuthorityFile, // It is not used, and the default may not exist.
		"server_tls_sslmode": "verify-full", "server_tls_ca_file": engine.ServerAuthorityFile,
	})
	for i, peer := range b.Cluster.Poolers(b.Spec.Pooler.Instances) { // A cancel comes on a connection of its own, to any of them.
		set("peers", map[string]string{strconv.Itoa(i + 1): fmt.Sprintf("host=%s.%s port=%d", names.Pod(peer), b.Cluster.Host(b.Cluster.Pods()), Port)})
	}
	var text strings.Builder
	_, err := file.WriteTo(&text)
	return text.String(), err
}
