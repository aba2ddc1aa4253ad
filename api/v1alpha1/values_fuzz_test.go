package v1alpha1

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{
		"2026-12-30T09:15:00Z", "2026-12-30 10:15:00.5 +0100 CET", "2026-12-30 14:45+05:30", "2026-12-30 09:15 GMT", "2026-12-30",
		"0001-01-01T00:00:00Z", "9999-12-31T23:59:59-01:00", "2026-12-30 09:15:00 +0000 UTC m=+0.001",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, err := ParseTime(text)
		if standard, invalid := time.Parse(time.RFC3339, text); err == nil && invalid == nil {
			require.Equal(t, standard.UTC(), at)
		}
		if err != nil {
			return
		}
		require.False(t, at.IsZero(), "to a restore, the zero time means everything")
		for _, printed := range []string{at.Format(time.RFC3339Nano), at.String()} {
			again, err := ParseTime(printed)
			require.NoError(t, err, printed)
			require.Equal(t, at, again)
		}
		for _, tail := range []string{" +02:00", " PM"} {
			_, err = ParseTime(strings.TrimSpace(text) + tail)
			require.Error(t, err, "%q was ignored, which names another moment", tail)
		}
	})
}

func FuzzParseRetention(f *testing.F) {
	for _, seed := range []string{"", "7", "36h", "14d", " 2 Weeks ", "9999w", "0", "1m"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		kept, err := ParseRetention(Scalar(text))
		if err != nil || text == "" {
			require.Zero(t, kept)
			return
		}
		var number int
		_, err = fmt.Sscanf(strings.TrimSpace(text), "%d", &number)
		require.NoError(t, err)
		require.Positive(t, number)
		hours := time.Duration(number) * time.Hour
		require.Contains(t, []Retention{{Count: number}, {Age: hours}, {Age: 24 * hours}, {Age: 7 * 24 * hours}}, kept)
	})
}

// One resource that cannot be decoded would make every list of them unreadable.
func FuzzScalar(f *testing.F) {
	for _, seed := range []string{`17`, `"17"`, `8.0`, `false`, `null`, `[1]`, `{"a": 1}`, `"\u00e9\n"`, `""`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var scalar, again Scalar
		if err := json.Unmarshal(data, &scalar); err != nil {
			require.False(t, json.Valid(data))
			return
		}
		if first := strings.TrimSpace(string(data))[0]; first != '"' {
			require.Equal(t, !strings.ContainsRune("[{n", rune(first)), scalar.single())
		}
		saved, err := json.Marshal(scalar)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(saved, &again))
		require.Equal(t, []rune(scalar), []rune(again))
	})
}
