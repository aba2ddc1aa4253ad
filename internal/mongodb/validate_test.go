package mongodb

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fixture"
)

// newSpec is a valid one, with the YAML laid over it.
func newSpec(t require.TestingT, changes string) *v1alpha1.ClusterSpec {
	return fixture.Spec(t, `{engine: mongodb, version: "8.0", instances: 3, storage: {size: 1Gi}}`, changes)
}

func TestValidateAccepts(t *testing.T) {
	for _, spec := range []string{
		"instances: 1", "instances: 4", "instances: 7", "version: 8", "version: 8.0", "version: 7.0", "{engine: Mongo, version: 7}",
		"resources: {limits: {memory: 384Mi}}", "parameters: {cursorTimeoutMillis: 1000}", "postgres: {}",
	} {
		require.Empty(t, Engine{}.Validate(newSpec(t, spec), nil), spec)
	}
}

func TestValidateNamesTheFieldAndTheRemedy(t *testing.T) {
	const foreign = ": Forbidden: does not apply to MongoDB; remove it"
	for spec, want := range map[string]string{
		"postgres: {superuserLogin: true}":         "spec.postgres" + foreign,
		"postgres: {initdb: {database: shop}}":     "spec.postgres" + foreign,
		"pooler: {}":                               "spec.pooler" + foreign,
		"backups: {incrementalSchedule: '@daily'}": "spec.backups.incrementalSchedule" + foreign,
		"backups: {verify: {query: select 1}}":     "spec.backups.verify.query" + foreign,
		"source: {time: '2026-01-01T00:00:00Z'}":   "spec.source.time" + foreign,

		"instances: 2":                         "spec.instances: Invalid value: 2: must be 1, or 3 to 7",
		"instances: 8":                         "spec.instances: Invalid value: 8: must be 1, or 3 to 7",
		"version: 6":                           `spec.version: Unsupported value: "6.0": supported values: "7.0", "8.0"`,
		"version: 8.0.4":                       `spec.version: Unsupported value: "8.0.4"`,
		"resources: {limits: {memory: 383Mi}}": "must be at least 384Mi",
		"storage: {size: 512Mi}":               "must be at least 1Gi",
		"parameters: {TLSMode: disabled}":      "spec.parameters[TLSMode]: Forbidden",
		"parameters: {a=b: c}":                 "spec.parameters[a=b]: Forbidden",
	} {
		errs := Engine{}.Validate(newSpec(t, spec), nil)
		require.Len(t, errs, 1, spec)
		require.ErrorContains(t, errs[0], want, spec)
	}
}

func TestVersionGoesUpOneReleaseAtATime(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"7.0", "7.0", ""}, {"7.0", "8.0", ""}, {"'8.0'", "8", ""},
		{"7.0", "9.0", "the next is 8.0"}, {"8.0", "9.0", "Unsupported value"}, {"8.0", "7.0", "an older release cannot open"},
	} {
		err := Engine{}.Validate(newSpec(t, "version: "+c.to), newSpec(t, "version: "+c.from)).ToAggregate()
		if c.want == "" {
			require.NoError(t, err, c)
		} else {
			require.ErrorContains(t, err, c.want, c)
		}
	}
}
