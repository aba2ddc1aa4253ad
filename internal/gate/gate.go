// Package gate keeps a worker from doing so much at once that all of it runs into its timeouts.
package gate

import (
	"context"
	"sync"
	"time"
)

// Gate has a few places. One that is kept for too long comes free by itself, so work that hangs holds up no other.
type Gate struct {
	places  chan struct{}
	longest time.Duration
}

// New has that many places, each to be kept for at most that long.
func New(places int, longest time.Duration) *Gate {
	return &Gate{make(chan struct{}, places), longest}
}

// Enter waits for a place. Leave may be called more than once.
func (g *Gate) Enter(ctx context.Context) (leave func(), err error) {
	select {
	case g.places <- struct{}{}:
		return g.lease(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// TryEnter takes a place if one is free.
func (g *Gate) TryEnter() (leave func(), entered bool) {
	select {
	case g.places <- struct{}{}:
		return g.lease(), true
	default:
		return nil, false
	}
}

func (g *Gate) lease() (leave func()) {
	free := sync.OnceFunc(func() { <-g.places })
	expiry := time.AfterFunc(g.longest, free)
	return func() {
		expiry.Stop()
		free()
	}
}
