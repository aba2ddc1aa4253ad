package postgres

import (
	"bytes"
	"context"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
)

const (
	// adriftTries take 15 s at the default wal_retrieve_retry_interval, in which Patroni prints about a third of adriftLines.
	adriftTries = 30
	adriftLines = 2500
	// adriftLull is how long a wait lets pass between two looks at the log.
	adriftLull = 5 * time.Second
)

var triesForWAL = regexp.MustCompile(`waiting for WAL to become available at \S+|started streaming WAL`)

// adrift reports whether a standby needs the primary's WAL to finish its start, and keeps failing to get it. Patroni does not tell a
// server that is starting of a new primary, so one that was rewound just as its primary went away would wait for ever.
func (d *database) adrift(ctx context.Context, pod *corev1.Pod) bool {
	if patroni.State(pod) != patroni.StateStarting || pod.DeletionTimestamp != nil {
		return false
	}
	log, _ := d.Kube.Logs(ctx, pod, names.DatabaseContainer, adriftLines) // It is asked again.
	tries := triesForWAL.FindAll(log, -1)
	return len(tries) > 0 && bytes.HasPrefix(tries[len(tries)-1], []byte("waiting")) && bytes.Count(log, tries[len(tries)-1]) >= adriftTries
}

// restart is the chore for one that is adrift.
func (d *database) restart(pod *corev1.Pod) engine.Chore {
	return engine.Chore{
		Cause: "pod " + pod.Name + " needs the primary to finish its start, and does not follow it",
		Do:    func(ctx context.Context) error { return d.Kube.Remove(ctx, pod) },
	}
}

// restartIfAdrift is for an operation's wait, during which no repair runs.
func (d *database) restartIfAdrift(ctx context.Context, pod *corev1.Pod) error {
	if time.Since(d.logRead) < adriftLull {
		return nil
	}
	d.logRead = time.Now()
	if election, err := d.election(ctx); err != nil || election.Leader == "" || election.Leader == pod.Name || !d.adrift(ctx, pod) {
		return err
	}
	return d.restart(pod).Do(ctx)
}
