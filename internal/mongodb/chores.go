package mongodb

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Chores adds the members that a failover has cut from the set, takes the label from a primary that is cut off, and lifts a block on writes.
func (d *database) Chores(ctx context.Context, pods []corev1.Pod) (chores []engine.Chore, err error) {
	primary, s, err := d.leader(ctx, pods)
	if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		name := names.Member(&pod)
		if s.peer(name).Host == "" && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
			chores = append(chores, engine.Chore{Cause: "instance " + name + " is not in the set", Do: func(ctx context.Context) error {
				return d.with(ctx, primary, func(m member) error { return d.join(ctx, m, []string{name}, nil) })
			}})
		}
		if name != names.Member(primary) && pod.Labels[names.LabelRole] == names.RolePrimary && s.peer(name).State != stateSecondary {
			chores = append(chores, engine.Chore{Cause: "pod " + pod.Name + " is still labelled as the primary", Do: func(ctx context.Context) error {
				return client.IgnoreNotFound(setRole(ctx, d.Kube, client.ObjectKeyFromObject(&pod), ""))
			}})
		}
	}
	err = d.with(ctx, primary, func(m member) error {
		blocks, err := m.Database("config").Collection("user_writes_critical_sections").EstimatedDocumentCount(ctx)
		if blocks > 0 {
			chores = append(chores, engine.Chore{Cause: "an operation has left writes blocked", Do: d.Admit})
		}
		return err
	})
	return chores, err
}
