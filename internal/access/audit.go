package access

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// auditEvery is how soon a change by hand is noticed, and a server that has long been away.
const auditEvery = 15 * time.Second

func serverKey(resource v1alpha1.Access) string {
	return resource.GetNamespace() + "/" + resource.Server().String()
}

// serverKeys has a second key, with its reason, for a resource that something on its server holds up.
func serverKeys(object any) ([]string, error) {
	resource := object.(v1alpha1.Access)
	if reason := resource.State().Verdict().Reason; reason == v1alpha1.ReasonUnreachable || reason == v1alpha1.ReasonRefused {
		return []string{serverKey(resource), reason + " " + serverKey(resource)}, nil
	}
	return []string{serverKey(resource)}, nil
}

const unreachable = v1alpha1.ReasonUnreachable + " "

// audit asks each server one question for all its resources, since what happens in a server raises no event.
func (w *Watcher) audit(ctx context.Context) {
	var (
		round int
		busy  sync.Map
		slots = make(chan struct{}, 8)
	)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		round++
		keys := append(w.informers[aDatabase].GetIndexer().ListIndexFuncValues(byServer), w.informers[aUser].GetIndexer().ListIndexFuncValues(byServer)...)
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			eager := strings.HasPrefix(key, unreachable) && slices.ContainsFunc(w.indexed(byServer, key), fresh)
			if !eager && round%int(auditEvery/time.Second) != 0 || strings.HasPrefix(key, v1alpha1.ReasonRefused) {
				continue
			}
			server := strings.TrimPrefix(key, unreachable)
			if _, running := busy.LoadOrStore(server, true); !running {
				go func() {
					slots <- struct{}{}
					defer func() { <-slots; busy.Delete(server) }()
					_ = w.auditServer(ctx, w.indexed(byServer, server)) // A pass reports a server that cannot be reached.
				}()
			}
		}
	}, time.Second)
}

// fresh reports whether a resource stopped being Ready, or came to be, within the last minute.
func fresh(resource v1alpha1.Access) bool {
	ready := meta.FindStatusCondition(resource.State().Conditions, v1alpha1.ConditionReady)
	return ready != nil && time.Since(ready.LastTransitionTime.Time) < time.Minute
}

func (w *Watcher) auditServer(ctx context.Context, resources []v1alpha1.Access) error {
	ctx, cancel := context.WithTimeout(ctx, auditEvery)
	defer cancel()
	resources = slices.DeleteFunc(resources, func(r v1alpha1.Access) bool {
		s := w.sight(r)
		done := r.State().Digest != "" && r.State().Seen == s.inputs()
		return s.obstacle() != "" || s.Due(time.Now()) != "" || !done && r.State().Verdict().Reason != v1alpha1.ReasonUnreachable
	})
	if len(resources) == 0 {
		return nil
	}
	sight := w.sight(resources[0])
	secret := &corev1.Secret{}
	if err := w.Kube.Get(ctx, client.ObjectKey{Namespace: resources[0].GetNamespace(), Name: serverSecret(resources[0])}, secret); err != nil {
		return err
	}
	sight.Secrets[secret.Name] = secret
	admin, err := w.open(ctx, sight)
	if err != nil {
		return err
	}
	defer admin.Close()
	digests, err := admin.Digests(ctx, "")
	for _, seen := range resources {
		if err != nil || digests[markOf(seen)] == seen.State().Digest && seen.State().Verdict().Reason != v1alpha1.ReasonUnreachable {
			continue
		}
		err = w.forget(ctx, seen)
	}
	return err
}

// forget makes a resource due, unless it has changed since it was seen.
func (w *Watcher) forget(ctx context.Context, seen v1alpha1.Access) error {
	now := RefOf(seen).Empty()
	return client.IgnoreNotFound(w.Kube.ChangeStatus(ctx, RefOf(seen).key(), now, func() error {
		if now.GetResourceVersion() != seen.GetResourceVersion() {
			return nil
		}
		if now.State().Seen = ""; seen.State().Verdict().True {
			w.Kube.Announce(ctx, now, false, "ChangedOnServer", "The server no longer has it as it was made, and it is being put back.")
		}
		return nil
	}))
}
