package schedule_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/schedule"
)

// Temporal reads a field that has no value as its default, so only comparing the ticks shows that a line kept its meaning.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"0 2 * * *", "@weekly", "*/15 1-5 1,15 jan-mar 5-7", "0 0 29 2 *", "0 0 * * 7,3", "@every 1h", "TZ=UTC 0 0 * * *", "0 0 1 * ,"} {
		f.Add(seed)
	}
	from := time.Date(2027, 2, 20, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, line string) {
		cron, err := schedule.Parse(line, time.UTC)
		if err != nil {
			return
		}
		spec, first := cron.Spec(from), cron.Next(from)
		require.False(t, first.IsZero(), "it never runs")
		for i := range 60 {
			for _, at := range []time.Time{first.Add(time.Duration(i) * time.Minute), first.Add(time.Duration(i) * time.Hour), first.AddDate(0, 0, i)} {
				require.Equal(t, cron.Next(at.Add(-time.Second)).Equal(at), fires(spec, at), "at %s", at)
			}
		}
	})
}
