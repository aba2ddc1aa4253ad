package postgres

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/patroni"
	"github.com/holdfast-db/holdfast/internal/pgbouncer"
	"github.com/holdfast-db/holdfast/internal/postgres/catalog"
)

const (
	configFolder = "/etc/holdfast/patroni"
	configKey    = "patroni.yaml"
)

// Render implements engine.Engine.
func (Engine) Render(b engine.Blueprint) (*engine.Manifests, error) {
	known, err := catalog.For(string(b.Spec.Version))
	if err != nil {
		return nil, err
	}
	all := newParameters(b, known)
	manifests := &engine.Manifests{Blueprint: b, Shared: b.Shared(Port), Limits: all.limits(known), InstancesToCommit: 1}
	if b.Spec.Postgres.StrictSynchronous {
		manifests.InstancesToCommit = 2
	}
	if err := patroni.AddShared(&manifests.Shared, b, all.where(isShared)); err != nil {
		return nil, err
	}
	settings, err := json.Marshal(all.where(known.NeedsRestart))
	if err != nil {
		return nil, err
	}
	for _, name := range b.InstanceNames {
		file, hash, err := configFile(b, all, name)
		if err != nil {
			return nil, err
		}
		meta := b.Cluster.Meta(name, labels.Set{names.LabelMember: name})
		config := &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{configKey: string(file)}}
		config.Annotations = map[string]string{names.AnnotationConfig: hash}
		objects := engine.Objects{ConfigMaps: []*corev1.ConfigMap{config}}
		objects.Grant(b.Cluster, meta, engine.LabelRule(name))
		instance, err := b.Instance(name, format(b.Spec), corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{
				Labels:      labels.Set{names.LabelScope: b.Cluster.Scope(b.Epoch)},
				Annotations: map[string]string{names.AnnotationSettings: names.Hash(settings)},
			},
			Spec: instancePod(b, name),
		}, objects)
		if err != nil {
			return nil, err
		}
		manifests.Instances = append(manifests.Instances, instance)
	}
	if err := pgbouncer.Add(manifests, systemUser); err != nil {
		return nil, err
	}
	manifests.RepositoryHost, err = archiving(b).RepositoryHost()
	return manifests, err
}

func instancePod(b engine.Blueprint, name string) corev1.PodSpec {
	database := b.Container(names.DatabaseContainer, "patroni", configFolder+"/"+configKey)
	database.Env, database.Resources = patroni.Environment(Port), b.Spec.Resources
	database.Ports = []corev1.ContainerPort{{Name: "postgres", ContainerPort: Port, Protocol: corev1.ProtocolTCP}}
	// Patroni's /readiness can pass while PostgreSQL is down. /health cannot.
	database.ReadinessProbe = &corev1.Probe{PeriodSeconds: 1, TimeoutSeconds: 5, ProbeHandler: corev1.ProbeHandler{
		HTTPGet: &corev1.HTTPGetAction{Path: "/health", Port: intstr.FromInt32(patroni.Port), Scheme: corev1.URISchemeHTTPS},
	}}
	pod := engine.Pod(systemUser)
	pod.ServiceAccountName, pod.AutomountServiceAccountToken = b.Cluster.Account(), nil
	pod.TerminationGracePeriodSeconds = new(int64(120)) // The shutdown checkpoint can be long.
	pod.Containers = []corev1.Container{database}
	engine.MountConfig(&pod, "patroni", configFolder, name)
	// The runtime's own /dev/shm has 64 MB, which parallel queries outgrow.
	engine.Mount(&pod, "shm", "/dev/shm", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}})
	if len(b.Spec.Backups.Repositories) > 0 {
		archiving(b).AddToInstance(&pod)
	}
	b.MountBasics(&pod)
	b.MountServerCertificate(&pod)
	engine.MountClaim(&pod, names.DataVolume, volumeFolder)
	return pod
}
