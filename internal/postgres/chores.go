package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
)

func (d *database) Chores(ctx context.Context, pods []corev1.Pod) (chores []engine.Chore, err error) {
	pulse, err := d.Pulse(ctx, pods)
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return names.Member(&pod) == pulse.Primary })
	if err != nil || i < 0 {
		return nil, err
	}
	primary := &pods[i]
	own, err := d.slots(ctx, primary)
	if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		member := names.Member(&pod)
		if member != pulse.Primary && pod.Labels[names.LabelRole] == names.RolePrimary {
			chores = append(chores, d.unlabel(&pod))
		}
		if member != pulse.Primary && d.adrift(ctx, &pod) {
			chores = append(chores, d.restart(&pod))
		}
		// Patroni makes the slot again. While its instance is away, that would only fill the disk again.
		if slices.Contains(own.lost, patroni.Slot(member)) && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
			chores = append(chores, d.dropSlot(primary, patroni.Slot(member), "the slot of "+member+" has lost its WAL"))
		}
		if _, streams := pulse.Standbys[member]; streams && own.logical {
			standby, _ := d.slots(ctx, &pod) // One that does not answer is reported by other means.
			for _, slot := range standby.leftOver {
				if !slices.Contains(own.unused, slot) { // A new copy is usable only once its consumer has moved on.
					chores = append(chores, d.dropSlot(&pod, slot, member+" still has slot "+slot+" from its time as the primary"))
				}
			}
		}
	}
	if own.awaited == nil {
		return chores, nil
	}
	more, err := d.awaitVoters(ctx, primary, *own.awaited)
	return append(chores, more...), err
}

// unlabel does for an old primary what it cannot do while it is cut off. Until then the Service leads to it as well.
func (d *database) unlabel(pod *corev1.Pod) engine.Chore {
	return engine.Chore{Cause: "pod " + pod.Name + " is still labelled as the primary", Do: func(ctx context.Context) error {
		live := &corev1.Pod{}
		return client.IgnoreNotFound(d.Kube.Change(ctx, client.ObjectKeyFromObject(pod), live, func() error {
			election, err := d.election(ctx)
			if election.Leader != live.Name && live.Labels[names.LabelRole] == names.RolePrimary {
				delete(live.Labels, names.LabelRole)
			}
			return err
		}))
	}}
}

func (d *database) dropSlot(pod *corev1.Pod, slot, cause string) engine.Chore {
	return engine.Chore{Cause: cause, Do: func(ctx context.Context) error {
		return d.withSession(ctx, pod, func(session *pgx.Conn) error {
			_, err := session.Exec(ctx, `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
				WHERE slot_name = $1 AND (slot_type = 'physical' OR pg_is_in_recovery()) AND pg_terminate_backend(active_pid, 5000) IS NOT FALSE`, slot)
			return err
		})
	}}
}

// awaitVoters makes consumers wait for exactly the standbys that can be promoted. By its configuration a primary waits
// for all, which is safe, but stalls its consumers while one is down.
func (d *database) awaitVoters(ctx context.Context, primary *corev1.Pod, awaited string) ([]engine.Chore, error) {
	election, err := d.election(ctx)
	var voters []string
	for _, pod := range election.Voters {
		if pod != "" {
			voters = append(voters, names.MemberOfPod(pod))
		}
	}
	want := slotList(voters)
	if err != nil || election.LastLeader != primary.Name || want == awaited {
		return nil, err
	}
	return []engine.Chore{{Cause: fmt.Sprintf("logical consumers wait for slots [%s], and the standbys are [%s]", awaited, want), Do: func(ctx context.Context) error {
		return d.withSession(ctx, primary, func(session *pgx.Conn) error {
			if _, err := session.Exec(ctx, `ALTER SYSTEM SET `+awaitedSlots+` = $1`, pgx.QueryExecModeSimpleProtocol, want); err != nil {
				return err
			}
			_, err := session.Exec(ctx, `SELECT pg_reload_conf()`)
			return err
		})
	}}}, nil
}
