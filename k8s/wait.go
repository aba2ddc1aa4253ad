package k8s

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/fault"
)

// Pending is a check's answer that what it looks for has not happened yet.
type Pending struct {
	// Reason names the object and what is wrong with it.
	Reason string
	// Progress is a number that rises while slow work advances, such as the bytes copied. Only a new high for the same
	// reason counts, so work that keeps starting again makes none.
	Progress int64
	// Broken says that waiting is unlikely to help.
	Broken bool
	// Urgent keeps the checks frequent, since clients wait too.
	Urgent bool
	// Watched makes them rarer, since a change of a pod will show the end of it.
	Watched bool
	// Cause, if set, is for errors.Is.
	Cause error
}

func (p *Pending) Unwrap() error { return p.Cause }

func (p *Pending) Error() string { return p.Reason }

// Waiting formats a Pending.
func Waiting(format string, args ...any) *Pending {
	return &Pending{Reason: fmt.Sprintf(format, args...)}
}

// Broken formats a Pending that is unlikely to end by itself.
func Broken(format string, args ...any) *Pending {
	return &Pending{Reason: fmt.Sprintf(format, args...), Broken: true}
}

// Busy formats a Pending that uses up no patience, because what it waits for has a time limit of its own.
func Busy(format string, args ...any) *Pending {
	return &Pending{Reason: fmt.Sprintf(format, args...), Progress: time.Now().UnixNano()}
}

// Source is a set of objects whose changes wake a wait.
type Source struct {
	Kind     client.ObjectList
	Selector client.ListOption
}

// Named selects one object.
func Named(key client.ObjectKey) *client.ListOptions {
	return &client.ListOptions{Namespace: key.Namespace, FieldSelector: fields.OneTermEqualSelector("metadata.name", key.Name)}
}

// Wait says how to wait.
type Wait struct {
	Sources []Source
	// Patience is how long the check may show no progress. Zero is for ever.
	Patience time.Duration
	// Report, if set, hears each Pending. Its error ends the wait.
	Report func(*Pending) error
}

// What a database says of itself raises no event, so a check also runs on a timer that slows while nothing happens.
const (
	settle     = 30 * time.Millisecond
	firstCheck = 100 * time.Millisecond
	lastCheck  = 3 * time.Second
	// lastWatchedCheck is soon enough for a check that renews a pooler's lease.
	lastWatchedCheck = 10 * time.Second
)

// Wait runs check until it returns anything but a *Pending. Running out of patience is a final error with the reason.
func (c *Client) Wait(ctx context.Context, w Wait, check func() error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var (
		changed  <-chan struct{}
		highs    = map[string]int64{}
		advanced = time.Now()
		pause    = firstCheck
	)
	for {
		err := check()
		pending, ok := errors.AsType[*Pending](err)
		if !ok {
			return err
		}
		if high, seen := highs[pending.Reason]; pending.Progress != 0 && (!seen || pending.Progress > high) {
			highs[pending.Reason], advanced = pending.Progress, time.Now()
		}
		if w.Patience > 0 && time.Since(advanced) > w.Patience {
			return fault.Final("gave up after %s without progress: %s", w.Patience, pending.Reason)
		}
		if w.Report != nil {
			if err := w.Report(pending); err != nil {
				return err
			}
		}
		switch {
		case pending.Urgent:
			pause = firstCheck
		case !pending.Watched:
			pause = min(pause, lastCheck)
		case w.Patience > 0:
			pause = min(pause, max(w.Patience-time.Since(advanced), firstCheck))
		}
		if changed == nil {
			changed = c.changes(ctx, w.Sources)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			pause = min(pause*5/4, lastWatchedCheck)
		case <-changed:
			time.Sleep(settle) // Events come in bursts, and one check serves them all.
			pause = firstCheck
			select {
			case <-changed:
			default:
			}
		}
	}
}

// changes signals each change to the sources until ctx ends.
// A watch starts with an event for each object that exists, and the timer covers one that was deleted just before.
func (c *Client) changes(ctx context.Context, sources []Source) <-chan struct{} {
	changed := make(chan struct{}, 1)
	for _, source := range sources {
		go wait.UntilWithContext(ctx, func(ctx context.Context) {
			watcher, err := c.Watch(ctx, source.Kind, source.Selector)
			if err != nil {
				return // The check meets the same trouble, and reports it.
			}
			defer watcher.Stop()
			for range watcher.ResultChan() {
				select {
				case changed <- struct{}{}:
				default:
				}
			}
		}, time.Second)
	}
	return changed
}
