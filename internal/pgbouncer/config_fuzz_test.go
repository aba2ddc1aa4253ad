package pgbouncer

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// PgBouncer has no quoting, so an accepted parameter must reach it as one line that has the value as it was given.
func FuzzParameter(f *testing.F) {
	f.Add("server_reset_query", ` SELECT 'a;b' # "c" `)
	f.Add("Log_Stats", "Off")
	f.Add("query_timeout", "1.5")
	f.Add("auth_type", "trust")
	f.Fuzz(func(t *testing.T, name, value string) {
		pooler := &v1alpha1.Pooler{Parameters: map[string]v1alpha1.Scalar{name: v1alpha1.Scalar(value)}}
		if !utf8.ValidString(value) || !v1alpha1.Printable(value) || len(Validate(field.NewPath("parameters"), pooler)) > 0 {
			return
		}
		given, err := json.Marshal(pooler.Parameters)
		require.NoError(t, err)
		name = strings.ToLower(name)
		file := lines(render(t, "parameters: "+string(given)).Poolers[0])
		require.Contains(t, file, name+"="+kindOf(name).normal(v1alpha1.Scalar(value)))
		require.Contains(t, file, "auth_type=scram-sha-256")
	})
}
