package names_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
)

// PostgreSQL cuts a long name short without an error, which would give two databases one role.
func FuzzRole(f *testing.F) {
	f.Add("shop", "shop_read")
	f.Add("pg", "pg_shop")
	f.Add(strings.Repeat("é", 31)+"a", strings.Repeat("é", 31)+"b")
	f.Fuzz(func(t *testing.T, one, other string) {
		if !utf8.ValidString(one) || !utf8.ValidString(other) {
			t.Skip("a resource holds only UTF-8")
		}
		role := names.Role(one, "read")
		require.LessOrEqual(t, len(role), v1alpha1.MaxIdentifier)
		require.True(t, utf8.ValidString(role))
		require.NotRegexp(t, "^pg_", role)
		require.NotEqual(t, role, names.Role(other, "write"))
		require.Equal(t, one == other, role == names.Role(other, "read"))
	})
}
