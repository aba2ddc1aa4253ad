package postgres

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
	"github.com/holdfast-db/holdfast/k8s"
)

// silence is how long a primary may take to answer. With a pulse each second, its loss shows within five.
const silence = 3500 * time.Millisecond

func labelledPrimary(pods []corev1.Pod) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return pod.Labels[names.LabelRole] != names.RolePrimary })
}

// Pulse asks Kubernetes nothing while the one pod that the Service leads to is the primary.
func (d *database) Pulse(ctx context.Context, pods []corev1.Pod) (engine.Pulse, error) {
	if served := labelledPrimary(pods); len(served) == 1 && served[0].DeletionTimestamp == nil && served[0].Status.PodIP != "" {
		began := time.Now()
		if pulse, err := d.pulse(ctx, &served[0]); err == nil || time.Since(began) > time.Second {
			return pulse, err
		}
	}
	pod, _, err := d.primary(ctx)
	if err != nil {
		return engine.Pulse{}, err
	}
	return d.pulse(ctx, pod)
}

func (d *database) pulse(ctx context.Context, pod *corev1.Pod) (engine.Pulse, error) {
	d.closeAllBut(pod.UID)
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	pulse, recovering := engine.Pulse{Primary: names.Member(pod)}, false
	err := d.withSession(ctx, pod, func(session *pgx.Conn) error {
		// An archiver that hangs reports no failure, so a file that has waited long with none archived counts too.
		return session.QueryRow(ctx, `SELECT pg_is_in_recovery(),
			(SELECT jsonb_object_agg(regexp_replace(application_name, '-0$', ''), jsonb_build_object('confirms', sync_state = 'quorum',
				'lagBytes', greatest(pg_current_wal_flush_lsn() - replay_lsn, 0),
				'lagSeconds', CASE WHEN replay_lsn < pg_current_wal_flush_lsn() THEN coalesce(extract(epoch FROM replay_lag), 0) ELSE 0 END))
			 FROM pg_stat_replication WHERE usename = $1 AND state = 'streaming' AND NOT pg_is_in_recovery()),
			files, files > 0 AND (coalesce(last_failed_time > coalesce(last_archived_time, '-infinity'), false)
				OR greatest(oldest, last_archived_time) < now() - interval '2 minutes')
			FROM pg_stat_archiver, (SELECT count(*) files, min(modification) oldest FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready') waiting`,
			admin).Scan(&recovering, &pulse.Standbys, &pulse.Unarchived, &pulse.ArchiveFailing)
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return engine.Pulse{}, k8s.Waiting("pod %s on node %s does not answer", pod.Name, pod.Spec.NodeName)
	case err != nil:
		return engine.Pulse{}, err
	case recovering:
		return engine.Pulse{}, k8s.Waiting("pod %s holds the lock, and is not promoted yet", pod.Name)
	}
	return pulse, nil
}

func (d *database) Usage(ctx context.Context, pod *corev1.Pod) (usage engine.Usage, err error) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	err = d.withSession(ctx, pod, func(session *pgx.Conn) error {
		// SQL cannot ask a file system, and a standby cannot copy into a table. The file is overwritten in place with
		// text of one length, so two workers can do this at once. An image without stat only loses the figures.
		const file = socketFolder + "/disk"
		var (
			text                   string
			size, all, free, avail int64
		)
		if _, err := session.Exec(ctx, `COPY (SELECT WHERE false) TO PROGRAM 'stat -f -c "%20S %20b %20f %20a" `+volumeFolder+` 1<>`+file+`'`); err == nil {
			_ = session.QueryRow(ctx, `SELECT pg_read_file($1)`, file).Scan(&text)
		}
		if _, err := fmt.Sscan(text, &size, &all, &free, &avail); err == nil { // As df does, this leaves out the blocks kept for root.
			usage.DiskUsed, usage.DiskSize = (all-free)*size, (all-free+avail)*size
		}
		return session.QueryRow(ctx, `SELECT count(*), current_setting('max_connections')::bigint FROM pg_stat_activity
			WHERE backend_type = 'client backend'`).Scan(&usage.Connections, &usage.MaxConnections)
	})
	return usage, err
}

func (d *database) DataSize(ctx context.Context) (size int64, err error) {
	err = d.withPrimary(ctx, func(session *pgx.Conn) error {
		return session.QueryRow(ctx, `SELECT sum(pg_database_size(oid))::bigint FROM pg_database`).Scan(&size)
	})
	return size, err
}

// walRemoved is the primary's answer to a standby that is on its timeline, and too far behind.
var walRemoved = regexp.MustCompile(`^: could not (receive data from WAL stream|start WAL streaming): ERROR: +` +
	`(requested WAL segment \w+ has already been removed|can no longer access replication slot)`)

func (d *database) Trouble(ctx context.Context, pod *corev1.Pod) (string, bool) {
	state := patroni.State(pod)
	if state == patroni.StateCloning {
		return "pod " + pod.Name + " is copying the primary's data", false
	}
	complaint := d.complaint(ctx, pod)
	return fmt.Sprintf("pod %s does not stream from the primary (%s)%s", pod.Name, cmp.Or(state, "Patroni is starting"), complaint), walRemoved.MatchString(complaint)
}
