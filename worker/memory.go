package worker

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// leastGrowth is in percent. Most of a large fleet's heap stays, and Go would double it.
	leastGrowth = 25
	// leastHeadroom keeps a small heap from being collected several times a second, which slows every step.
	leastHeadroom = 20 << 20
)

// gcPercent is never above Go's default.
func gcPercent(liveBytes uint64) int {
	return int(min(max(100*leastHeadroom/max(liveBytes, 1), leastGrowth), 100))
}

func fitCollector(context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
}
