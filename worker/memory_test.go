package worker

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALargerHeapMayGrowByASmallerShare(t *testing.T) {
	for liveBytes, percent := range map[uint64]int{0: 100, 10 << 20: 100, 40 << 20: 50, 80 << 20: 25, 2 << 30: 25} {
		assert.Equal(t, percent, gcPercent(liveBytes), liveBytes)
	}
}
