package pgbouncer

import (
	"context"
	"strings"
)

// The verbs of a pooler's supervisor.API.
const (
	// Hold returns once the running transactions have ended, or have had their time.
	Hold = "hold"
	// Release returns once the clients go on.
	Release = "release"
	// Evict, followed by a user's name in hexadecimal, ends that user's connections.
	Evict = "evict-"
	// Loaded gives the hash of the configuration that PgBouncer runs with.
	Loaded = "loaded"
)

func (s *pooler) answer(ctx context.Context, verb string) string {
	switch user, evicts := strings.CutPrefix(verb, Evict); {
	case verb == Hold:
		s.hold()
	case verb == Release:
		s.release(ctx)
	case evicts:
		s.evict(ctx, user)
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.config
}
