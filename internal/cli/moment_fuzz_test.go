package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

func FuzzParseMoment(f *testing.F) {
	for _, seed := range []string{"now", "10m ago", "1 hour 30 mins ago", "5200w ago", "3 ms ago", "2026-12-30 10:15:00+01"} {
		f.Add(seed)
	}
	now := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		at, err := parseMoment(text, now)
		if err != nil {
			return
		}
		if fixed, err := v1alpha1.ParseTime(strings.Join(strings.Fields(text), " ")); err == nil {
			require.Equal(t, fixed, at)
			return
		}
		require.False(t, at.After(now), "it overflowed")
		later, err := parseMoment(text, now.Add(time.Hour))
		require.NoError(t, err)
		require.Equal(t, time.Hour, later.Sub(at))
	})
}
