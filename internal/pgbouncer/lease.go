package pgbouncer

import (
	"context"
	"net"
	"os"
	"path"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"gopkg.in/ini.v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
)

const (
	// leaseTime outlasts a switchover, so one that the worker dies in still fails no transaction.
	leaseTime = 15 * time.Second
	// longestHold ends a pause however often it is renewed. It is below PgBouncer's own limits on a client's wait.
	longestHold = 50 * time.Second
	// drainTime is how long every client waits for the running transactions. One that takes longer is cut off.
	drainTime = 5 * time.Second
)

// lease is the permission to be paused, since PgBouncer's PAUSE never expires.
type lease struct {
	began, renewed time.Time
	// drained is closed once no client has a server.
	drained chan struct{}
	// pausing is the connection that waits for that.
	pausing net.Conn
}

func (l *lease) holds(now time.Time) bool {
	return now.Sub(l.renewed) < leaseTime && now.Sub(l.began) < longestHold
}

// renew reports whether that has begun a new lease.
func (l *lease) renew(now time.Time) bool {
	fresh := now.Sub(l.renewed) >= leaseTime
	if l.renewed = now; fresh {
		l.began = now
	}
	return fresh
}

func (l *lease) stopPausing() {
	if l.pausing != nil {
		_ = l.pausing.Close() // It may have ended.
	}
}

func (s *pooler) hold() {
	s.lock.Lock()
	if s.lease.renew(time.Now()) {
		s.pause()
	}
	drained, deadline := s.lease.drained, s.lease.began.Add(drainTime)
	s.lock.Unlock()
	if settings, err := ini.Load(configFile); err == nil && settings.Section("pgbouncer").Key("pool_mode").String() == v1alpha1.PoolSession {
		return // Sessions do not end by being waited for.
	}
	select {
	case <-drained:
	case <-time.After(time.Until(deadline)):
	}
}

func (s *pooler) pause() {
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	drained := make(chan struct{})
	s.lease.drained = drained
	console, err := openConsole(ctx)
	if err != nil {
		s.lease.renewed = time.Time{} // So the next request tries again.
		close(drained)
		return
	}
	s.lease.pausing = console.Conn()
	go func() {
		defer close(drained)
		defer console.Close(context.Background())
		_ = console.Exec(context.Background(), "PAUSE").Close() // A context that ended would cancel it, and that resumes.
	}()
}

// release first waits until the Service leads to a primary from this very pod, as each node learns of that in its own time.
func (s *pooler) release(ctx context.Context) {
	s.lock.Lock()
	held := s.lease.holds(time.Now())
	s.lock.Unlock()
	if held {
		_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, drainTime, true, func(ctx context.Context) (bool, error) { return leadsToPrimary(ctx), nil })
	}
	s.lock.Lock()
	s.lease.renewed = time.Time{}
	s.lock.Unlock()
	s.tend()
}

func leadsToPrimary(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	uri, err := os.ReadFile(path.Join(loginFolder, engine.KeyURI))
	if err != nil {
		return false
	}
	session, err := pgconn.Connect(ctx, string(uri)+"&target_session_attrs=primary&sslrootcert="+engine.ServerAuthorityFile)
	return err == nil && session.Close(ctx) == nil
}
