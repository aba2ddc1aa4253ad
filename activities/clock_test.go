package activities

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/metrics"
	"github.com/holdfast-db/holdfast/k8s"
)

func TestOnlyTimeThatIsKnownToBeBlockedCountsAsWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spent := map[metrics.Spent]time.Duration{}
		c := clock{spend: func(how metrics.Spent, took time.Duration) { spent[how] += took }}
		for _, answer := range []error{k8s.Waiting("scheduled"), k8s.Waiting("scheduled"), k8s.Waiting("starting"), nil} {
			time.Sleep(time.Second)
			require.Equal(t, answer, c.time(func() error {
				time.Sleep(time.Millisecond)
				return answer
			}))
		}
		require.Equal(t, map[metrics.Spent]time.Duration{
			metrics.Working: 2 * time.Millisecond, metrics.Waiting: 2*time.Second + time.Millisecond, metrics.Unclear: time.Second + time.Millisecond,
		}, spent)
	})
}
