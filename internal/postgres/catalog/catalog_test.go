package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/postgres/catalog"
)

func load(t *testing.T, version string) catalog.Catalog {
	t.Helper()
	known, err := catalog.For(version)
	require.NoError(t, err)
	return known
}

func TestEveryRowCanBeChecked(t *testing.T) {
	require.Equal(t, []string{"16", "17", "18"}, catalog.Versions())
	for _, version := range catalog.Versions() {
		for name, parameter := range load(t, version) {
			require.Contains(t, []string{"bool", "enum", "integer", "real", "string"}, parameter.Type, name)
			require.Contains(t, []string{"", "B", "kB", "8kB", "MB", "ms", "s", "min"}, parameter.Unit, name)
			require.LessOrEqual(t, parameter.Min, parameter.Max, name)
			require.Regexp(t, `^[a-z0-9_.]+$`, name)
		}
	}
}

func TestNormalGivesTheUsualSpelling(t *testing.T) {
	known := load(t, "17")
	for _, c := range [][3]string{
		{"jit", "false", "off"}, {"jit", "YES", "on"}, {"huge_pages", "false", "off"}, {"huge_pages", "Try", "try"},
		{"work_mem", " 32MB ", "32MB"}, {"application_name", " as it is ", " as it is "}, {"some.extension", "On", "On"},
	} {
		got, err := known[c[0]].Normal(c[1])
		require.NoError(t, err, c)
		require.Equal(t, c[2], got, c)
	}
}

func TestNormalSaysWhatIsAllowed(t *testing.T) {
	known := load(t, "17")
	for _, c := range [][3]string{
		{"jit", "maybe", "must be one of on, off"},
		{"huge_pages", "", "must be one of off, on, try"},
		{"work_mem", "32Mi", "must be a number with one of the units B, kB, MB, GB, TB"},
		{"work_mem", "32mb", "must be a number with one of the units B, kB, MB, GB, TB"},
		{"work_mem", "63", "must be from 64 to 2147483647 × kB"},
		{"work_mem", "2TB", "must be from 64 to 2147483647 × kB"},
		{"statement_timeout", "5m", "must be a number with one of the units us, ms, s, min, h, d"},
		{"max_connections", "1kB", "must be a number with no unit"},
		{"max_connections", "0", "must be from 1 to 262143"},
		{"random_page_cost", "1.2.3", "must be a number with no unit"},
	} {
		_, err := known[c[0]].Normal(c[1])
		require.EqualError(t, err, c[2], c)
	}
}

func TestNumberIsInTheParametersOwnUnit(t *testing.T) {
	known := load(t, "17")
	for c, want := range map[[2]string]float64{
		{"shared_buffers", "128MB"}: 16384, {"work_mem", "1.5 GB"}: 1572864, {"statement_timeout", "2min"}: 120000,
		{"log_file_mode", "0600"}: 384, {"max_connections", "0x10"}: 16, {"max_connections", "1e3"}: 1000,
		{"max_connections", "2.5"}: 2, {"random_page_cost", "1.1"}: 1.1,
	} {
		got, err := known[c[0]].Number(c[1])
		require.NoError(t, err, c)
		require.InDelta(t, want, got, 0, c)
	}
}

func TestUnknownParameterIsTakenToNeedARestart(t *testing.T) {
	known := load(t, "17")
	for name, want := range map[string]bool{"shared_buffers": true, "some.extension": true, "work_mem": false, "pg_stat_statements.track": false} {
		require.Equal(t, want, known.NeedsRestart(name), name)
	}
}
