//go:build cluster && chaos

package e2e

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
)

// asking makes a request, or says why it cannot be made yet. Called again after that has not succeeded, it asks for the same.
type asking func(*scene) (v1alpha1.Request, error)

// undertaking is what a user sets out to do. It ends with a cluster that has every row, unless it purges.
type undertaking struct {
	// edit, if set, changes the spec first.
	edit     func(*v1alpha1.ClusterSpec)
	requests []asking
	// goesBack says that it drops on purpose what is written meanwhile, so no client writes.
	goesBack bool
	purges   bool
}

var undertakings = map[string]undertaking{
	"switchover": {requests: []asking{acting(v1alpha1.OperationSwitchover)}},
	"restart":    {requests: []asking{acting(v1alpha1.OperationRestart)}},
	"renew-tls":  {requests: []asking{acting(v1alpha1.OperationRenewTLS)}},
	"rotate-ca":  {requests: []asking{acting(v1alpha1.OperationRotateCA)}},
	"hibernate":  {requests: []asking{acting(v1alpha1.OperationHibernate), acting(v1alpha1.OperationWake)}},
	"parameter": editing(func(spec *v1alpha1.ClusterSpec) {
		name := map[v1alpha1.Engine]string{v1alpha1.EnginePostgres: "work_mem", v1alpha1.EngineMongoDB: "cursorTimeoutMillis"}[spec.Engine]
		spec.Parameters = map[string]v1alpha1.Scalar{name: theOther(spec.Parameters[name], "60000", "70000")}
	}),
	"resources": editing(func(spec *v1alpha1.ClusterSpec) {
		spec.Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(theOther(spec.Resources.Requests.Memory().String(), "200Mi", "210Mi"))}
	}),
	"scale":  editing(func(spec *v1alpha1.ClusterSpec) { spec.Instances = theOther(spec.Instances, 3, 4) }),
	"grow":   editing(func(spec *v1alpha1.ClusterSpec) { spec.Storage.Size.Add(resource.MustParse("256Mi")) }),
	"move":   editing(func(spec *v1alpha1.ClusterSpec) { spec.Storage.Class = theOther(spec.Storage.Class, "fixed", "local") }),
	"backup": {requests: []asking{askBackup}},
	"drill": {requests: []asking{askBackup, func(s *scene) (v1alpha1.Request, error) {
		return s.client.Drill(s.ctx, s.Namespace, s.Name, "")
	}}},
	"restore": {goesBack: true, requests: []asking{askBackup, func(s *scene) (v1alpha1.Request, error) {
		return s.client.Restore(s.ctx, s.Namespace, s.Name, v1alpha1.RestorePoint{})
	}, acting(v1alpha1.OperationRollback), acting(v1alpha1.OperationDiscard)}},
	"retain": {requests: []asking{deleting(retain), askApply}},
	"purge":  {purges: true, requests: []asking{deleting(purge), askApply}},
}

// upgradingTo18 can be done only once, so it is not among the others.
var upgradingTo18 = undertaking{
	edit: func(spec *v1alpha1.ClusterSpec) { spec.Version = "18" },
	requests: []asking{func(s *scene) (v1alpha1.Request, error) {
		unfit := rig.FitFor18(s.ctx, s.kube, s.Cluster)
		request, err := askApply(s)
		_, unapproved := s.client.Approve(s.ctx, s.Namespace, s.Name)
		return request, errors.Join(unfit, err, unapproved)
	}},
}

func theOther[T comparable](now, first, second T) T {
	if now == first {
		return second
	}
	return first
}

func editing(edit func(*v1alpha1.ClusterSpec)) undertaking {
	return undertaking{edit: edit, requests: []asking{askApply}}
}

func acting(kind v1alpha1.OperationType) asking {
	return func(s *scene) (v1alpha1.Request, error) { return s.client.Act(s.ctx, s.Namespace, s.Name, kind, "") }
}

func deleting(options v1alpha1.DeleteOptions) asking {
	return func(s *scene) (v1alpha1.Request, error) { return s.client.Delete(s.ctx, s.Namespace, s.Name, options) }
}

func askApply(s *scene) (v1alpha1.Request, error) { return s.client.Apply(s.ctx, s.manifest()) }

func askBackup(s *scene) (v1alpha1.Request, error) {
	return s.client.Backup(s.ctx, s.Namespace, s.Name, "")
}
