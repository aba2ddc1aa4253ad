package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestMomentIsReadAsPeopleTypeIt(t *testing.T) {
	now := time.Date(2026, 12, 30, 12, 0, 0, 0, time.UTC)
	for text, ago := range map[string]time.Duration{
		"now": 0, "10m ago": 10 * time.Minute, " 10  Mins AGO": 10 * time.Minute, "1h30m ago": 90 * time.Minute, "1 day 2 hrs ago": 26 * time.Hour,
		"2w ago": 14 * 24 * time.Hour, "30s ago": 30 * time.Second, "2026-12-30T11:00:00Z": time.Hour, "2026-12-30 11:00:00+01": 2 * time.Hour,
	} {
		got, err := parseMoment(text, now)
		require.NoError(t, err, text)
		require.Equal(t, now.Add(-ago), got, text)
	}
	for want, texts := range map[string][]string{
		"is not a number of seconds": {"10ms ago", "1 month ago", "99999999999s ago", "9999999w ago"},
		"or as in '10m ago'":         {"", "10m", "-10m ago", "1.5h ago", "10 ago", "yesterday", "2026-12-30 11:00"},
	} {
		for _, text := range texts {
			_, err := parseMoment(text, now)
			require.ErrorContains(t, err, want, text)
		}
	}
}
