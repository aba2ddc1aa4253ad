//go:build cluster && chaos

package e2e

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// asking makes a request. Called again after that has not succeeded, it asks for the same.
type asking func(*scene) v1alpha1.Request

// undertaking is what a user sets out to do. It ends with a cluster that has every row, unless it purges.
type undertaking struct {
	// edit, if set, changes the spec first.
	edit     func(*v1alpha1.ClusterSpec)
	requests []asking
	// goesBack says that it drops on purpose what is written meanwhile, so the clients stop first.
	goesBack bool
	purges   bool
}

var undertakings = map[string]undertaking{
	"switchover": {requests: []asking{acting(v1alpha1.OperationSwitchover)}},
	"restart":    {requests: []asking{acting(v1alpha1.OperationRestart)}},
	"renew-tls":  {requests: []asking{acting(v1alpha1.OperationRenewTLS)}},
	"rotate-ca":  {requests: []asking{acting(v1alpha1.OperationRotateCA)}},
	"parameter": editing(func(spec *v1alpha1.ClusterSpec) {
		name := map[v1alpha1.Engine]string{v1alpha1.EnginePostgres: "work_mem", v1alpha1.EngineMongoDB: "cursorTimeoutMillis"}[spec.Engine]
		spec.Parameters = map[string]v1alpha1.Scalar{name: theOther(spec.Parameters[name], "60000", "70000")}
	}),
	"resources": editing(func(spec *v1alpha1.ClusterSpec) {
		spec.Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(theOther(spec.Resources.Requests.Memory().String(), "200Mi", "210Mi"))}
	}),
	"scale":  editing(func(spec *v1alpha1.ClusterSpec) { spec.Instances = theOther(spec.Instances, 4, 3) }),
	"grow":   editing(func(spec *v1alpha1.ClusterSpec) { spec.Storage.Size.Add(resource.MustParse("256Mi")) }),
	"backup": {requests: []asking{askBackup}},
	"drill": {requests: []asking{askBackup, func(s *scene) v1alpha1.Request {
		return must(s.client.Drill(s.ctx, s.Namespace, s.Name, ""))(s)
	}}},
	"restore": {goesBack: true, requests: []asking{askBackup, func(s *scene) v1alpha1.Request {
		return must(s.client.Restore(s.ctx, s.Namespace, s.Name, v1alpha1.RestorePoint{}))(s)
	}, acting(v1alpha1.OperationRollback), acting(v1alpha1.OperationDiscard)}},
	"retain": {requests: []asking{deleting(retain), (*scene).apply}},
	"purge":  {purges: true, requests: []asking{deleting(purge), (*scene).apply}},
}

func theOther[T comparable](now, first, second T) T {
	if now == first {
		return second
	}
	return first
}

func editing(edit func(*v1alpha1.ClusterSpec)) undertaking {
	return undertaking{edit: edit, requests: []asking{(*scene).apply}}
}

func acting(kind v1alpha1.OperationType) asking {
	return func(s *scene) v1alpha1.Request { return must(s.client.Act(s.ctx, s.Namespace, s.Name, kind, ""))(s) }
}

func deleting(options v1alpha1.DeleteOptions) asking {
	return func(s *scene) v1alpha1.Request { return s.delete(options) }
}

func askBackup(s *scene) v1alpha1.Request {
	return must(s.client.Backup(s.ctx, s.Namespace, s.Name, ""))(s)
}
