// Package rig has what the cluster tests, the benchmark and the demo share.
package rig

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	writeEvery     = 20 * time.Millisecond
	connectTimeout = 500 * time.Millisecond
	writeTimeout   = 5 * time.Second
	// maxWriting stops a writer that nobody else does.
	maxWriting = 15 * time.Minute
)

// Dial connects to a cluster's primary.
type Dial func(context.Context) (*pgx.Conn, error)

// Do runs work on a new connection. It tries for up to a minute to get one.
func (dial Dial) Do(ctx context.Context, work func(*pgx.Conn) error) error {
	var (
		conn *pgx.Conn
		err  error
	)
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, writeTimeout) // The Service may still lead to a pod that is gone.
		defer cancel()
		conn, err = dial(attempt)
		return err == nil, nil
	})
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return work(conn)
}

// Table is numbered rows, in any engine.
type Table interface {
	Insert(ctx context.Context, n int64) error
	Numbers(ctx context.Context) ([]int64, error)
}

// Table is the table "written". It connects again after any error.
func (dial Dial) Table() Table { return &table{dial: dial} }

type table struct {
	dial Dial
	conn *pgx.Conn
}

func (t *table) Insert(ctx context.Context, n int64) (err error) {
	if t.conn == nil {
		connecting, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		if t.conn, err = t.dial(connecting); err != nil {
			return err
		}
		conn := t.conn
		context.AfterFunc(ctx, func() { _ = conn.PgConn().Conn().Close() })
	}
	inserting, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if _, err = t.conn.Exec(inserting, `INSERT INTO written VALUES ($1)`, n); err != nil {
		_, t.conn = t.conn.Close(inserting), nil
	}
	return err
}

func (t *table) Numbers(ctx context.Context) (numbers []int64, err error) {
	err = t.dial.Do(ctx, func(conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, `CREATE TABLE IF NOT EXISTS written (n bigint PRIMARY KEY)`); err != nil {
			return err
		}
		return conn.QueryRow(ctx, `SELECT array(SELECT n FROM written)`).Scan(&numbers)
	})
	return numbers, err
}

// Writer inserts a numbered row every 20 ms.
type Writer struct {
	stop  context.CancelFunc
	done  chan struct{}
	count atomic.Int64
	rows  Rows
}

// Rows is what a Writer did.
type Rows struct {
	Acknowledged []int64
	// Failures are the errors of the others, from the first commit on.
	Failures []error
	// Gap is the longest time between two commits.
	Gap time.Duration
}

// Write starts a Writer, and returns once it has committed a row.
func Write(ctx context.Context, into Table) (*Writer, error) {
	numbers, err := into.Numbers(ctx)
	if err != nil {
		return nil, err
	}
	writing, stop := context.WithTimeout(ctx, maxWriting)
	w := &Writer{stop: stop, done: make(chan struct{})}
	go w.run(writing, into, slices.Max(append(numbers, 0)))
	return w, w.More(ctx, 1)
}

func (w *Writer) run(ctx context.Context, into Table, n int64) {
	defer close(w.done)
	var committed time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		n++
		if err := into.Insert(ctx, n); err != nil {
			if ctx.Err() == nil && !committed.IsZero() {
				w.rows.Failures = append(w.rows.Failures, err)
			}
			return
		}
		if !committed.IsZero() {
			w.rows.Gap = max(w.rows.Gap, time.Since(committed))
		}
		committed, w.rows.Acknowledged = time.Now(), append(w.rows.Acknowledged, n)
		w.count.Add(1)
	}, writeEvery)
}

// More waits until that many more rows have been committed.
func (w *Writer) More(ctx context.Context, rows int64) error {
	want := w.count.Load() + rows
	return wait.PollUntilContextTimeout(ctx, writeEvery, 3*time.Minute, true, func(context.Context) (bool, error) { return w.count.Load() >= want, nil })
}

// Stop may be called more than once.
func (w *Writer) Stop() Rows {
	w.stop()
	<-w.done
	return w.rows
}

// Lost counts the acknowledged rows that the database does not have.
func (r Rows) Lost(ctx context.Context, from Table) (int, error) {
	numbers, err := from.Numbers(ctx)
	return sets.New(r.Acknowledged...).Delete(numbers...).Len(), err
}
