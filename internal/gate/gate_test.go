package gate_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/gate"
)

func free(g *gate.Gate) bool {
	leave, entered := g.TryEnter()
	if entered {
		leave()
	}
	return entered
}

func TestAPlaceThatIsKeptComesFreeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := gate.New(1, time.Second), time.Now()
		late, _ := g.TryEnter()
		require.False(t, free(g))

		leave, err := g.Enter(t.Context())
		require.NoError(t, err)
		require.Equal(t, time.Second, time.Since(began))
		late()
		require.False(t, free(g), "the place is another's by now")

		hurried, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err = g.Enter(hurried)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		leave()
		require.True(t, free(g))
	})
}

func TestWorkThatPausesHasNoPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := gate.New(1, time.Hour), time.Now()
		taken := func(context.Context) error { require.False(t, free(g)); return nil }
		require.NoError(t, g.Run(t.Context(), func(ctx context.Context) error {
			require.False(t, free(g))
			for range 2 {
				require.NoError(t, gate.Again(ctx, taken))
				require.True(t, free(g))
			}
			return nil
		}))
		require.Zero(t, time.Since(began))
	})
}
