package catalog_test

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/postgres/catalog"
)

func FuzzNormal(f *testing.F) {
	known, err := catalog.For("17")
	require.NoError(f, err)
	names := slices.Sorted(maps.Keys(known))
	for _, seed := range [][2]string{
		{"shared_buffers", "1.5GB"}, {"work_mem", " 0x400 kB"}, {"statement_timeout", "1e3 min"}, {"max_connections", "0144"},
		{"random_page_cost", "1.1"}, {"jit", "False"}, {"huge_pages", "TRY"}, {"search_path", `"$user", public`},
	} {
		f.Add(uint(slices.Index(names, seed[0])), seed[1])
	}
	f.Fuzz(func(t *testing.T, index uint, value string) {
		name := names[index%uint(len(names))]
		parameter := known[name]
		normal, err := parameter.Normal(value)
		if err != nil {
			return
		}
		again, err := parameter.Normal(normal)
		require.NoError(t, err, name)
		require.Equal(t, normal, again, name)
		switch parameter.Type {
		case "bool":
			require.Contains(t, []string{"on", "off"}, normal, name)
		case "enum":
			require.Contains(t, parameter.Choices, normal, name)
		case "integer", "real":
			number, err := parameter.Number(normal)
			require.NoError(t, err, name)
			require.True(t, parameter.Min <= number && number <= parameter.Max, "%s is %g", name, number)
			bare, err := parameter.Number(strconv.FormatFloat(number, 'f', -1, 64))
			require.NoError(t, err, name)
			require.Equal(t, number, bare, "%s in its own unit", name)
		default:
			require.Equal(t, value, normal, name)
		}
	})
}
