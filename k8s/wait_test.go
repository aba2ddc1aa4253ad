package k8s_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/k8s"
)

func TestAWatchedWaitChecksLessOftenAndStillGivesUpInTime(t *testing.T) {
	for watched, want := range map[bool]time.Duration{false: 3 * time.Second, true: 10 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			began, last, longest := time.Now(), time.Now(), time.Duration(0)
			err := new(k8s.Client).Wait(t.Context(), k8s.Wait{Patience: 2 * time.Minute}, func() error {
				last, longest = time.Now(), max(longest, time.Since(last))
				return &k8s.Pending{Reason: "no room", Watched: watched}
			})
			require.True(t, fault.IsFinal(err), "%v", err)
			require.Equal(t, want, longest)
			require.WithinRange(t, last, began.Add(2*time.Minute), began.Add(2*time.Minute+3*time.Second))
		})
	}
}
