package health

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// Drift finds the objects that are not as the record has them.
func Drift(ctx context.Context, kube *k8s.Client, resource *v1alpha1.DatabaseCluster, live *inventory.Inventory) ([]plan.Fault, error) {
	want := live.Current()
	if live.Applied == nil {
		return []plan.Fault{{Remedy: plan.Commit, Cause: "ConfigMap " + names.Of(resource).Record() + " is missing"}}, nil
	}
	if plan.Astray(live) {
		return []plan.Fault{{Remedy: plan.AwaitPrimary, Cause: "an operation was cut short while it stopped or started the cluster"}}, nil
	}
	if live.Applied.Hibernated {
		return nil, nil
	}
	if Abandoned(resource, live) { // The repair drops the target, and the next one finds what differs.
		return []plan.Fault{{Remedy: plan.Configure, Cause: "an operation was cut short"}}, nil
	}
	faults, err := sharedDrift(ctx, kube, live)
	if fresh := plan.NewRepositories(want, nil); live.Unprepared && len(fresh) > 0 && live.Primary() != "" {
		const cause = "the repositories are not ready for the restored epoch"
		faults = append(faults, plan.Fault{Remedy: plan.PrepareRepositories, Cause: cause}, plan.Fault{Remedy: plan.RequestBackups, Names: fresh, Cause: cause})
	}
	if live.Unanalyzed && live.Primary() != "" {
		faults = append(faults, plan.Fault{Remedy: plan.Analyze, Cause: "the upgraded data may have none"})
	}
	for _, member := range want.Members() {
		for _, object := range append(member.All(), member.StatefulSet(resource.Fenced())) {
			var drift k8s.Drift
			if err == nil {
				drift, err = kube.Drift(ctx, object)
			}
			// An operation that was cut short leaves members in either state, and its successor changes them one at a time.
			if drift == k8s.Missing || drift == k8s.Edited && (live.Target == nil || rescaled(object, live)) {
				faults = append(faults, plan.Fault{Remedy: plan.UpdateMembers, Names: []string{member.Set.Name}, Cause: k8s.Describe(object) + " " + string(drift)})
			}
		}
	}
	return faults, err
}

// Abandoned reports whether the record has a target that no operation will go on with.
func Abandoned(resource *v1alpha1.DatabaseCluster, live *inventory.Inventory) bool {
	return live.Target != nil && (!resource.Supersedes(resource.Status.Settled) || resource.Deferred())
}

func rescaled(want client.Object, live *inventory.Inventory) bool {
	set, ok := want.(*appsv1.StatefulSet)
	return ok && live.Set(set.Name) != nil && !equality.Semantic.DeepEqual(live.Set(set.Name).Spec.Replicas, set.Spec.Replicas)
}

func sharedDrift(ctx context.Context, kube *k8s.Client, live *inventory.Inventory) (faults []plan.Fault, err error) {
	want := live.Current()
	e, err := engines.For(want.Spec)
	if err != nil {
		return nil, err
	}
	store := secrets.Store{Kube: kube, Cluster: want.Cluster, Hosts: want.PublishedHosts()}
	cause, err := store.Drift(ctx, want.Blueprint, e.Logins(want.Blueprint))
	if err != nil {
		return nil, err
	}
	if cause != "" {
		faults = append(faults, plan.Fault{Remedy: plan.Configure, Cause: cause}, plan.Fault{Remedy: plan.PutUsers, Cause: cause})
	} else {
		cause = staleCertificates(ctx, store, e, live)
	}
	if cause != "" {
		faults = append(faults, plan.Fault{Remedy: plan.SpreadTrust, Cause: cause}, plan.Fault{Remedy: plan.SwapCertificates, Cause: cause})
	}
	// With the election state erased, any instance that runs may win. That is safe only if the one with the newest data is there.
	safe := live.Primary() != "" || !slices.ContainsFunc(want.InstanceNames, func(name string) bool { return !live.Ready(name) })
	for _, object := range want.Shared.All() {
		drift, err := kube.Drift(ctx, object)
		switch {
		case engine.Unavailable(object, err):
		case err != nil:
			return nil, err
		case drift == k8s.Missing && object.GetLabels()[names.LabelScope] != "" && !safe:
			return nil, nil
		case drift != k8s.InPlace:
			faults = append(faults, plan.Fault{Remedy: plan.Configure, Cause: k8s.Describe(object) + " " + string(drift)})
		}
	}
	if live.Primary() == "" { // It would wait for one, and hold up the rest. A login that fails brings it back.
		faults = slices.DeleteFunc(faults, func(fault plan.Fault) bool { return fault.Remedy == plan.PutUsers })
	}
	return faults, nil
}
