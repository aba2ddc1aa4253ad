package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/rollout"
	"github.com/holdfast-db/holdfast/starter"
)

// WaveMember is one cluster of a rollout's wave.
type WaveMember struct {
	rollout.Ref
	Cluster v1alpha1.RolloutCluster `json:"cluster"`
}

// UpdateInWave asks for a cluster's Update as any client would, follows it, and notes the outcome in the Rollout.
func (a *Rollouts) UpdateInWave(ctx context.Context, in WaveMember) error {
	r := &v1alpha1.Rollout{}
	if err := a.Kube.Get(ctx, in.Key(), r); err != nil {
		return client.IgnoreNotFound(err)
	}
	wave := r.In(v1alpha1.StateUpdating)
	i := slices.IndexFunc(wave, func(c v1alpha1.RolloutCluster) bool { return c.UID == in.Cluster.UID && c.Wave == in.Cluster.Wave })
	if i < 0 {
		return nil
	}
	u := &update{Rollouts: a, rollout: r, RolloutCluster: wave[i]}
	u.client = starter.For(a.Kube, rollout.Requester(r), u.token())
	switch err := u.run(ctx); {
	case errors.Is(err, fault.ErrSuperseded) || errors.Is(err, fault.ErrNoCluster): // The next wave looks at it afresh.
		u.State, u.Message = v1alpha1.StateQueued, err.Error()
	case fault.IsFinal(err):
		u.State, u.Message = v1alpha1.StateFailed, err.Error()
	case err != nil:
		return err
	}
	return u.record(ctx)
}

// update is one cluster's, in one wave.
type update struct {
	*Rollouts
	v1alpha1.RolloutCluster
	rollout *v1alpha1.Rollout
	client  *starter.Client
}

func (u *update) token() string { return fmt.Sprintf("%s.%d", u.rollout.UID, u.Wave) }

func (u *update) run(ctx context.Context) error {
	if u.Action == 0 {
		if err := u.ask(ctx); err != nil {
			return err
		}
	}
	request := v1alpha1.Request{Type: v1alpha1.OperationUpdate, Namespace: u.Namespace, Name: u.Name, UID: u.UID, Serial: v1alpha1.Serial{Action: u.Action}}
	outcome, err := u.client.Follow(ctx, request, func(progress v1alpha1.Progress) { tell(ctx, progress.Text()) })
	if err != nil {
		return err
	}
	cluster, err := u.client.Get(ctx, u.Namespace, u.Name)
	switch {
	case err != nil && !errors.Is(err, fault.ErrNoCluster):
		return err
	case outcome.Result == v1alpha1.Superseded && (cluster.UID != u.UID || cluster.DeletionTimestamp != nil):
		return fault.Interrupted(outcome.Message)
	case outcome.Result != v1alpha1.Succeeded: // Whoever interrupts an update may have seen it go wrong.
		return fault.Final("%s: %s", outcome.Result, outcome.Message)
	}
	if u.State = v1alpha1.StateUpdated; u.rollout.Spec.Image == v1alpha1.DefaultImage && cluster.Status.Image == u.From {
		u.State = v1alpha1.StateUpToDate // It had that image already, so it has proved nothing as a canary.
	}
	return nil
}

// ask saves the action's number, since the token only finds it until the cluster is asked for something else.
func (u *update) ask(ctx context.Context) error {
	if err := u.checkDue(ctx); err != nil {
		return err
	}
	request, err := u.client.Update(ctx, u.Namespace, u.Name, u.rollout.Spec.Image)
	if fault.IsFinal(err) { // Another request may have come in between, which is no failure.
		return cmp.Or(u.checkDue(ctx), err)
	} else if err != nil {
		return err
	}
	u.Action = request.Action
	return u.record(ctx)
}

// checkDue looks again, since the worker may have been down from the start of the wave until after the window.
func (u *update) checkDue(ctx context.Context) error {
	cluster, err := u.client.Get(ctx, u.Namespace, u.Name)
	if err != nil {
		return err
	}
	if last, _ := cluster.Action(); cluster.UID != u.UID || last.Token != u.token() && !rollout.Due(u.rollout, cluster, u.Now()) {
		return fault.Interrupted("it was no longer due")
	}
	return nil
}

func (u *update) record(ctx context.Context) error {
	u.recording.Lock()
	defer u.recording.Unlock()
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	now := &v1alpha1.Rollout{}
	return client.IgnoreNotFound(u.Kube.ChangeStatus(ctx, client.ObjectKeyFromObject(u.rollout), now, func() error {
		if now.UID == u.rollout.UID {
			rollout.Record(now, u.RolloutCluster)
		}
		return nil
	}))
}
