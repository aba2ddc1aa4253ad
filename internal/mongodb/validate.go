package mongodb

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
)

// versions are in the order in which an upgrade has to take them.
var versions = []v1alpha1.Scalar{"7.0", "8.0"}

const maxVoters = 7

var (
	parameterName = regexp.MustCompile(`^[a-zA-Z]\w*$`)
	// reserved are the parameters that logins, replication or the safety of the data depend on.
	reserved = regexp.MustCompile(`(?i)^(authenticationMechanisms|clusterAuthMode|enableLocalhostAuthBypass|enableTestCommands|enableElectionHandoff|` +
		`failpoint.*|featureFlag.*|(ssl|tls)(Mode|WithholdClientCertificate|UseSystemCA)|recoverFromOplogAsStandalone|shutdownTimeoutMillisForSignaledShutdown)$`)
)

// Validate implements engine.Engine.
func (Engine) Validate(spec, applied *v1alpha1.ClusterSpec) field.ErrorList {
	path := field.NewPath("spec")
	errs := validateVersion(path.Child("version"), spec, applied)
	for _, foreign := range []struct {
		path *field.Path
		set  bool
	}{
		{path.Child("postgres"), !reflect.ValueOf(spec.Postgres).IsZero()},
		{path.Child("pooler"), spec.Pooler != nil},
		{path.Child("backups", "incrementalSchedule"), spec.Backups.IncrementalSchedule != ""},
		{path.Child("backups", "verify", "query"), spec.Backups.Verify.Query != ""},
		{path.Child("source", "time"), spec.Source != nil && spec.Source.Time != ""},
	} {
		if foreign.set {
			errs = append(errs, field.Forbidden(foreign.path, "does not apply to MongoDB; remove it"))
		}
	}
	if spec.Instances == 2 || spec.Instances > maxVoters {
		errs = append(errs, field.Invalid(path.Child("instances"), spec.Instances, "must be 1, or 3 to 7: a set of two accepts no write once either is lost, and at most 7 can vote"))
	}
	errs = slices.Concat(errs,
		engine.AtLeast(path.Child("resources", "limits", "memory"), spec.Resources.Limits.Memory(), "384Mi"),
		engine.AtLeast(path.Child("storage", "size"), &spec.Storage.Size, "1Gi"))
	for _, name := range slices.Sorted(maps.Keys(spec.Parameters)) {
		if !parameterName.MatchString(name) || reserved.MatchString(name) {
			errs = append(errs, field.Forbidden(path.Child("parameters").Key(name), "must be one of setParameter's, such as cursorTimeoutMillis, and not one that Holdfast sets"))
		}
	}
	return errs
}

func validateVersion(path *field.Path, spec, applied *v1alpha1.ClusterSpec) field.ErrorList {
	want, has := slices.Index(versions, spec.Version), slices.Index(versions, cmp.Or(applied, spec).Version)
	switch {
	case applied != nil && want != has && want != has+1 && has+1 < len(versions):
		return field.ErrorList{field.Invalid(path, spec.Version, fmt.Sprintf("the cluster runs %s, and goes up one release at a time: the next is %s", applied.Version, versions[has+1]))}
	case want < 0:
		return field.ErrorList{field.NotSupported(path, spec.Version, versions)}
	case want < has:
		return field.ErrorList{field.Invalid(path, spec.Version, fmt.Sprintf("the data has the format of %s, which an older release cannot open; put it back as it was", applied.Version))}
	}
	return nil
}
