package postgres

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/pgbouncer"
	"github.com/holdfast-db/holdfast/internal/postgres/catalog"
)

var (
	library   = regexp.MustCompile(`^[-\w.]+$`)
	locale    = regexp.MustCompile(`^[-\w.@=;]*$`)
	hbaRule   = regexp.MustCompile(`^\s*(#|$|(local|host(no)?(ssl|gssenc)?)(\s+\S+){3})`)
	encodings = strings.Fields(`UTF8 SQL_ASCII EUC_CN EUC_JP EUC_JIS_2004 EUC_KR EUC_TW ISO_8859_5 ISO_8859_6 ISO_8859_7
		ISO_8859_8 KOI8R KOI8U LATIN1 LATIN2 LATIN3 LATIN4 LATIN5 LATIN6 LATIN7 LATIN8 LATIN9 LATIN10
		WIN866 WIN874 WIN1250 WIN1251 WIN1252 WIN1253 WIN1254 WIN1255 WIN1256 WIN1257 WIN1258`)
)

// Validate implements engine.Engine.
func (Engine) Validate(spec, applied *v1alpha1.ClusterSpec) field.ErrorList {
	path := field.NewPath("spec")
	known, err := catalog.For(string(spec.Version))
	if err != nil {
		return field.ErrorList{field.Invalid(path.Child("version"), spec.Version,
			"must be a major version, one of "+strings.Join(catalog.Versions(), ", ")+"; spec.image picks the minor version")}
	}
	errs := slices.Concat(
		validateParameters(path.Child("parameters"), spec.Parameters, known),
		validateOptions(path.Child("postgres"), spec),
		pgbouncer.Validate(path.Child("pooler", "parameters"), spec.Pooler),
		validateInitdb(path.Child("postgres", "initdb"), spec.Postgres.Initdb),
		engine.AtLeast(path.Child("resources", "limits", "memory"), spec.Resources.Limits.Memory(), "192Mi"))
	if applied != nil && applied.Version > spec.Version {
		errs = append(errs, field.Forbidden(path.Child("version"),
			"the cluster runs postgres "+string(applied.Version)+", which cannot be lowered; put it back as it was, or go back to the data from before an upgrade with: holdfast rollback"))
	}
	if applied != nil && applied.Postgres.Initdb != spec.Postgres.Initdb {
		errs = append(errs, field.Forbidden(path.Child("postgres", "initdb"), "cannot change once the cluster exists; put it back as it was"))
	}
	if applied != nil && applied.Instances == 1 && spec.Instances > 1 && spec.Postgres.StrictSynchronous {
		errs = append(errs, field.Forbidden(path.Child("postgres", "strictSynchronous"),
			"would block every write until the first standby is cloned; add the standby first"))
	}
	return errs
}

func validateOptions(path *field.Path, spec *v1alpha1.ClusterSpec) field.ErrorList {
	var errs field.ErrorList
	options := spec.Postgres
	for i, name := range options.Preload {
		if !library.MatchString(name) {
			errs = append(errs, field.Invalid(path.Child("preload").Index(i), name, "must be one library's name, such as pg_stat_statements"))
		}
	}
	for i, rule := range options.HBA {
		// A final backslash would join the rule to the next. The rule is left out, as an LDAP one may hold a password.
		if !hbaRule.MatchString(rule) || !v1alpha1.Printable(strings.ReplaceAll(rule, "\t", " ")) || strings.HasSuffix(rule, `\`) {
			errs = append(errs, field.Invalid(path.Child("hba").Index(i), field.OmitValueType{},
				"must be one line of pg_hba.conf, such as: hostssl app app 10.0.0.0/8 scram-sha-256"))
		}
	}
	if t := options.Patroni; t.TTL < 20 || t.LoopWait < 1 || t.RetryTimeout < 3 || int64(t.LoopWait)+2*int64(t.RetryTimeout) > int64(t.TTL) {
		errs = append(errs, field.Invalid(path.Child("patroni"), fmt.Sprintf("ttl %d, loopWait %d, retryTimeout %d", t.TTL, t.LoopWait, t.RetryTimeout),
			"needs ttl ≥ 20, loopWait ≥ 1, retryTimeout ≥ 3, and loopWait + 2 × retryTimeout ≤ ttl"))
	}
	if options.StrictSynchronous && spec.Instances < 2 {
		errs = append(errs, field.Forbidden(path.Child("strictSynchronous"), "would block every write with one instance; raise spec.instances"))
	}
	return errs
}

func validateInitdb(path *field.Path, initdb v1alpha1.Initdb) field.ErrorList {
	var errs field.ErrorList
	identifier := func(child, name string, taken ...string) {
		switch {
		case len(name) > v1alpha1.MaxIdentifier || !v1alpha1.Printable(name):
			errs = append(errs, field.Invalid(path.Child(child), name, "must be at most 63 bytes on one line"))
		case slices.Contains(taken, name) || strings.HasPrefix(name, "pg_"):
			errs = append(errs, field.Invalid(path.Child(child), name, "is reserved; choose another name"))
		}
	}
	identifier("database", initdb.Database, "postgres", "template0", "template1")
	identifier("owner", initdb.Owner, superuser, admin, pgbouncer.User, "public", "none")
	if !slices.Contains(encodings, initdb.Encoding) {
		errs = append(errs, field.NotSupported(path.Child("encoding"), initdb.Encoding, encodings))
	}
	if !locale.MatchString(initdb.Locale) {
		errs = append(errs, field.Invalid(path.Child("locale"), initdb.Locale, "must be a locale's name, such as C.UTF-8"))
	}
	if !locale.MatchString(initdb.ICULocale) {
		errs = append(errs, field.Invalid(path.Child("icuLocale"), initdb.ICULocale, "must be a locale's name, such as de-DE"))
	}
	return errs
}
