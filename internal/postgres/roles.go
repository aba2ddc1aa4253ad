package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
	"github.com/holdfast-db/holdfast/k8s"
)

func (d *database) Switchover(ctx context.Context, candidates []string) error {
	if d.holding {
		d.Hold(ctx)
	}
	primary, election, err := d.primary(ctx)
	switch {
	case err != nil:
		return err
	case slices.Contains(candidates, names.Member(primary)):
		if err = d.promoted(ctx, primary); err == nil {
			d.Release(ctx) // An earlier attempt may have held them.
		}
		return err
	case len(d.handover) > 0:
		d.Release(ctx)
		err, d.handover = <-d.handover, nil
		return cmp.Or(err, error(k8s.Waiting("pod %s is still the primary", primary.Name)))
	case election.Switching || d.handover != nil:
		return k8s.Waiting("pod %s is handing over", primary.Name)
	}
	for _, candidate := range candidates {
		if err = d.Health(ctx, candidate); err == nil {
			err = d.hasSlots(ctx, primary, candidate)
		}
		if err != nil {
			continue
		}
		api, err := d.api(ctx, primary)
		if err != nil {
			return err
		}
		d.Hold(ctx)
		// Patroni answers up to a second after the new primary has the lock, and that one can be hurried meanwhile.
		answer := make(chan error, 1)
		d.handover = answer
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
			defer cancel()
			answer <- api.Switchover(ctx, names.Pod(candidate))
		}()
		return k8s.Waiting("pod %s is handing over", primary.Name)
	}
	return err
}

func (d *database) Failover(ctx context.Context, member string) error {
	pod, err := d.Kube.Running(ctx, d.Cluster.Key(member))
	if err != nil {
		return err
	}
	election, err := d.election(ctx)
	switch {
	case err != nil:
		return err
	case election.Leader == pod.Name:
		return d.promoted(ctx, pod)
	case election.Switching || !d.due():
		return k8s.Waiting("pod %s has not taken the lock yet", pod.Name)
	}
	api, err := d.api(ctx, pod)
	if err != nil {
		return err
	}
	return cmp.Or(api.Failover(ctx), error(k8s.Waiting("pod %s is being promoted", pod.Name)))
}

func (d *database) LowerLimits(ctx context.Context, member string, limits engine.Limits) error {
	if d.holding {
		d.Hold(ctx)
	}
	pod, err := d.Kube.Running(ctx, d.Cluster.Key(member))
	if err != nil {
		return err
	}
	var higher []string
	err = d.withSession(ctx, pod, func(session *pgx.Conn) error {
		return session.QueryRow(ctx, `SELECT array(SELECT key FROM jsonb_each_text($1) WHERE current_setting(key)::bigint > value::bigint)`,
			limits).Scan(&higher)
	})
	isPrimary := pod.Labels[names.LabelRole] == names.RolePrimary
	if err == nil && len(higher) == 0 && isPrimary {
		d.Release(ctx)
	}
	if err != nil || len(higher) == 0 {
		return err
	}
	pending := k8s.Waiting("PostgreSQL in pod %s still runs with the old %s", pod.Name, strings.Join(higher, ", "))
	if !d.due() {
		return pending
	}
	// A standby starts with the limits in its control file, which follows the primary's only as WAL is replayed.
	api, err := d.api(ctx, pod)
	if err != nil {
		return err
	}
	if isPrimary {
		d.Hold(ctx)
	}
	return cmp.Or(api.RestartIfPending(ctx), error(pending))
}

func (d *database) LastPrimary(ctx context.Context) (string, error) {
	election, err := d.election(ctx)
	return names.MemberOfPod(cmp.Or(election.Leader, election.LastLeader)), err
}

func (d *database) ForgetElection(ctx context.Context) error {
	return patroni.ForgetElection(ctx, d.Kube, d.Cluster, d.Epoch)
}

// Patroni's members are whichever pods run, and its clients all come through the Services. So these have nothing to do.

func (*database) Found(context.Context, engine.Blueprint, []string) error { return nil }
func (*database) Join(context.Context, engine.Blueprint, []string) error  { return nil }
func (*database) Leave(context.Context, string) error                     { return nil }
func (*database) RaiseData(context.Context, string) error                 { return nil }
func (*database) Admit(context.Context) error                             { return nil }
