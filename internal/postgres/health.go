package postgres

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
	"github.com/holdfast-db/holdfast/k8s"
)

// maxLag is how far behind a standby may replay and still count as caught up.
const maxLag = segmentSize

func (d *database) Health(ctx context.Context, member string) error {
	pod, err := d.Kube.Running(ctx, d.Cluster.Key(member))
	if err != nil {
		return err
	}
	if names.ComponentPooler.Is(pod) {
		return d.pooling(ctx, pod)
	}
	if err := d.started(ctx, pod); err != nil {
		return cmp.Or(d.restartIfAdrift(ctx, pod), err)
	}
	if err := d.configured(ctx, pod); err != nil {
		return err
	}
	primary, election, err := d.primary(ctx)
	if err != nil {
		return err
	}
	if primary.Name == pod.Name {
		err = d.promoted(ctx, pod)
	} else {
		err = d.caughtUp(ctx, pod, primary, election)
	}
	if err == nil && !k8s.PodReady(pod) {
		return k8s.Waiting("pod %s is not ready yet", pod.Name)
	}
	return err
}

// started explains a server that Patroni does not report as running.
func (d *database) started(ctx context.Context, pod *corev1.Pod) error {
	switch state := patroni.State(pod); state {
	case patroni.StateRunning:
		return nil
	case patroni.StateCloning:
		return d.cloning(ctx, pod)
	default:
		complaint := d.complaint(ctx, pod)
		pending := k8s.Waiting("PostgreSQL in pod %s is not running yet (%s)%s", pod.Name, cmp.Or(state, "Patroni is starting"), complaint)
		pending.Broken = state == patroni.StateStartFailed && complaint != "" // An undo takes the pod's log with it.
		return pending
	}
}

var (
	complaints = regexp.MustCompile(`(?m)(?:FATAL|PANIC|ERROR|error): +(.*)$`)
	harmless   = regexp.MustCompile(`the database system is|postmaster is not running|due to administrator command|^\[\d+\]`)
)

// complaintLines reaches past the 55 lines of pg_controldata that Patroni prints before each new try at a start.
const complaintLines = 120

// complaint is the last error in the database container's log, to add to a reason.
func (d *database) complaint(ctx context.Context, pod *corev1.Pod) string {
	if k8s.Young(pod) && patroni.State(pod) != patroni.StateStartFailed {
		return ""
	}
	log, _ := d.Kube.Logs(ctx, pod, names.DatabaseContainer, complaintLines) // The reason stands without it.
	for _, match := range slices.Backward(complaints.FindAllSubmatch(log, -1)) {
		if !harmless.Match(match[1]) {
			return ": " + string(match[1])
		}
	}
	return ""
}

func (d *database) cloning(ctx context.Context, pod *corev1.Pod) error {
	return d.withPrimary(ctx, func(session *pgx.Conn) error {
		var copied int64
		err := session.QueryRow(ctx, `SELECT coalesce(min(backup_streamed), 0) FROM pg_stat_progress_basebackup`).Scan(&copied)
		if err != nil {
			return err
		}
		pending := k8s.Waiting("pod %s is copying the primary's data%s", pod.Name, d.complaint(ctx, pod))
		pending.Progress = copied
		return pending
	})
}

// configured has the server load its ConfigMap, and checks that it found no fault in it.
func (d *database) configured(ctx context.Context, pod *corev1.Pod) error {
	var config corev1.ConfigMap
	if err := d.Kube.Get(ctx, d.Cluster.Key(names.Member(pod)), &config); err != nil {
		return err
	}
	return d.withSession(ctx, pod, func(session *pgx.Conn) error {
		// A restart that is merely pending is listed as an error too, with no name if the parameter has left the file,
		// as the recovery settings do at a promotion.
		var loaded, trouble string
		err := session.QueryRow(ctx, `SELECT coalesce(current_setting($1, true), ''), coalesce(
			(SELECT 'a pg_hba rule: ' || error FROM pg_hba_file_rules WHERE error IS NOT NULL LIMIT 1),
			(SELECT format('parameter %s: %s', name, f.error) FROM pg_file_settings f LEFT JOIN pg_settings s USING (name)
			 WHERE f.error IS NOT NULL AND name IS NOT NULL AND s.context IS DISTINCT FROM 'postmaster' LIMIT 1), '')`, configParameter).Scan(&loaded, &trouble)
		switch {
		case err != nil:
			return err
		case loaded != config.Annotations[names.AnnotationConfig]:
			return cmp.Or(d.reload(ctx, pod), error(k8s.Waiting("PostgreSQL in pod %s has not loaded its new configuration yet", pod.Name)))
		case trouble != "":
			return k8s.Broken("PostgreSQL in pod %s rejects %s", pod.Name, trouble)
		case d.nudges == 0:
			return nil
		}
		// New rules must not lock the application out. Any other trouble with its login is for PutUsers to mend.
		if pending, ok := errors.AsType[*k8s.Pending](d.as(ctx, d.Cluster.AppSecret(), pod.Status.PodIP, `SELECT`)); ok && pending.Broken {
			return pending
		}
		return nil
	})
}

// reload may come before the kubelet has refreshed the file, so it is repeated.
func (d *database) reload(ctx context.Context, pod *corev1.Pod) error {
	if !d.due() {
		return nil
	}
	if err := d.Kube.Touch(ctx, pod, names.AnnotationTouched); err != nil {
		return err
	}
	api, err := d.api(ctx, pod)
	if err != nil {
		return err
	}
	return api.Reload(ctx)
}

func (d *database) promoted(ctx context.Context, pod *corev1.Pod) error {
	return d.withSession(ctx, pod, func(session *pgx.Conn) error {
		var recovering bool
		if err := session.QueryRow(ctx, `SELECT pg_is_in_recovery()`).Scan(&recovering); err != nil {
			return err
		}
		if !recovering && pod.Labels[names.LabelRole] == names.RolePrimary {
			return nil
		}
		d.hurry(ctx, pod) // The label, which the Service follows, is set at the member's next check.
		return k8s.Waiting("pod %s is being promoted", pod.Name)
	})
}

// caughtUp asks the primary, which alone knows whom its commits wait for.
func (d *database) caughtUp(ctx context.Context, standby, primary *corev1.Pod, election patroni.Election) error {
	return d.withSession(ctx, primary, func(session *pgx.Conn) error {
		var (
			streaming, votes bool
			lag              int64
		)
		err := session.QueryRow(ctx, `SELECT coalesce(bool_or(state = 'streaming'), false), coalesce(bool_or(sync_state = 'quorum'), false),
			coalesce(min(pg_current_wal_flush_lsn() - replay_lsn), 0)::bigint
			FROM pg_stat_replication WHERE application_name = $1 AND usename = $2 AND NOT pg_is_in_recovery()`,
			standby.Name, admin).Scan(&streaming, &votes, &lag)
		switch {
		case err != nil:
			return err
		case lag > maxLag:
			return &k8s.Pending{Reason: "pod " + standby.Name + " is catching up with the primary", Progress: -lag}
		case !streaming:
			return k8s.Waiting("pod %s is not streaming from the primary yet%s", standby.Name, d.complaint(ctx, standby))
		case !votes || standby.Labels[names.LabelRole] != names.RoleReplica ||
			election.LastLeader != primary.Name || !slices.Contains(election.Voters, standby.Name):
			d.hurry(ctx, primary)
			return k8s.Waiting("pod %s has not joined the synchronous set yet", standby.Name)
		}
		return nil
	})
}
