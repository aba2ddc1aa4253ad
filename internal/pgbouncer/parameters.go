package pgbouncer

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// kind is a set of parameters that take the same values. PgBouncer does not say when it rejects a reload, so each is checked here.
type kind struct {
	names string
	form  *regexp.Regexp
	hint  string
}

var (
	switches = kind{
		`application_name_add_host disable_pqexec log_connections log_disconnections log_pooler_errors log_stats server_fast_close
		server_reset_query_always server_round_robin tcp_keepalive`, regexp.MustCompile(`^[01]$`), "must be 0 or 1",
	}
	kinds = []kind{switches, {
		`default_pool_size listen_backlog max_client_conn max_db_client_connections max_db_connections max_packet_size max_prepared_statements
		max_user_client_connections max_user_connections min_pool_size pkt_buf reserve_pool_size sbuf_loopcnt stats_period tcp_keepcnt tcp_keepidle
		tcp_keepintvl tcp_socket_buffer tcp_user_timeout verbose`, regexp.MustCompile(`^(0|[1-9]\d{0,8})$`), "must be a whole number, with no unit",
	}, {
		`autodb_idle_timeout cancel_wait_timeout client_idle_timeout client_login_timeout dns_max_ttl dns_nxdomain_ttl idle_transaction_timeout query_timeout
		query_wait_timeout reserve_pool_timeout server_check_delay server_connect_timeout server_idle_timeout server_lifetime server_login_retry`,
		regexp.MustCompile(`^\d{1,9}(\.\d+)?$`), "must be a number of seconds, with no unit",
	}, {
		`client_tls_protocols server_tls_protocols`, regexp.MustCompile(`^(secure|tlsv1\.[23](, ?tlsv1\.[23])?)$`), "must be secure, tlsv1.2 or tlsv1.3",
	}, {
		`ignore_startup_parameters server_check_query server_reset_query track_extra_parameters`, regexp.MustCompile("^[^`]{0,1000}$"), "must be at most 1000 characters, with no backtick",
	}}
	// atStart are those that a reload leaves as they are.
	atStart = []string{"disable_pqexec", "listen_backlog", "pkt_buf", "track_extra_parameters"}
)

// kindOf has no form for a parameter that is unknown, or Holdfast's to set.
func kindOf(name string) kind {
	for _, k := range kinds {
		if slices.Contains(strings.Fields(k.names), name) {
			return k
		}
	}
	return kind{}
}

// normal also takes a switch as YAML spells it.
func (k kind) normal(value v1alpha1.Scalar) string {
	text := strings.TrimSpace(string(value))
	if bit, known := map[string]string{"true": "1", "on": "1", "false": "0", "off": "0"}[strings.ToLower(text)]; known && k == switches {
		return bit
	}
	return text
}

// Validate checks a pooler's parameters. The pooler may be nil.
func Validate(path *field.Path, pooler *v1alpha1.Pooler) (errs field.ErrorList) {
	given, seen := cmp.Or(pooler, &v1alpha1.Pooler{}).Parameters, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		lower := strings.ToLower(name)
		switch k := kindOf(lower); {
		case seen[lower]:
			errs = append(errs, field.Duplicate(path.Key(name), lower))
		case lower == "pool_mode":
			errs = append(errs, field.Forbidden(path.Key(name), "set spec.pooler.mode instead"))
		case k.form == nil:
			errs = append(errs, field.Forbidden(path.Key(name), "PgBouncer has no such parameter, or it is Holdfast's to set; check its spelling"))
		case !k.form.MatchString(k.normal(given[name])):
			errs = append(errs, field.Invalid(path.Key(name), given[name], k.hint))
		}
		seen[lower] = true
	}
	return errs
}
