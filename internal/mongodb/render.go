package mongodb

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/supervisor"
)

// Render implements engine.Engine.
func (Engine) Render(b engine.Blueprint) (*engine.Manifests, error) {
	c := b.Cluster
	m := &engine.Manifests{Blueprint: b, Shared: b.Shared(Port), InstancesToCommit: len(b.InstanceNames)/2 + 1, DataVersion: string(b.Spec.Version)}
	m.Shared.ConfigMaps = []*corev1.ConfigMap{{ObjectMeta: c.Meta(termsName(c, b.Epoch), labels.Set{names.LabelScope: c.Scope(b.Epoch)})}}
	m.Shared.Grant(c, c.Meta(c.Account()), rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{termsName(c, b.Epoch)}, Verbs: []string{"get", "patch"},
	})
	for _, name := range b.InstanceNames {
		// Members and drivers know a member by this Service. A pod's own name would stay in DNS caches with its last address.
		own := labels.Set{names.LabelMember: name}
		service := b.Service(name, Port, c.With(names.LabelMember, name))
		service.ObjectMeta, service.Spec.PublishNotReadyAddresses = c.Meta(name, own), true
		objects := engine.Objects{Services: []*corev1.Service{service}}
		objects.Grant(c, c.Meta(name, own), engine.LabelRule(name))
		instance, err := b.Instance(name, format, corev1.PodTemplateSpec{Spec: instancePod(b, name)}, objects)
		if err != nil {
			return nil, err
		}
		m.Instances = append(m.Instances, instance)
	}
	if len(b.Volumes()) == 0 {
		return m, nil
	}
	// The host only holds the volumes, so that they have a node. Jobs run beside it.
	pod, err := b.Helper(systemUser)
	if err != nil {
		return nil, err
	}
	pod.Containers, pod.TerminationGracePeriodSeconds = []corev1.Container{b.Container("repository", "sleep", "infinity")}, new(int64(1))
	pod.Containers[0].Resources.Requests = engine.HelperRequests()
	m.RepositoryHost, err = b.HostRepositories(pod, engine.Objects{})
	return m, err
}

func instancePod(b engine.Blueprint, name string) corev1.PodSpec {
	database := b.Container(names.DatabaseContainer, "--replSet="+b.Cluster.Name)
	for _, parameter := range slices.Sorted(maps.Keys(b.Spec.Parameters)) { // The kubelet would expand a lone $.
		database.Args = append(database.Args, "--setParameter="+parameter+"="+strings.ReplaceAll(string(b.Spec.Parameters[parameter]), "$", "$$"))
	}
	database.Command, database.Resources = []string{engine.AgentProgram, "agent", "mongod"}, b.Spec.Resources
	database.Env = []corev1.EnvVar{
		{Name: "HOLDFAST_NAMESPACE", Value: b.Cluster.Namespace}, {Name: "HOLDFAST_MEMBER", Value: name},
		{Name: "HOLDFAST_TERMS", Value: termsName(b.Cluster, b.Epoch)}, {Name: "HOLDFAST_VERSION", Value: string(b.Spec.Version)},
	}
	database.Ports = []corev1.ContainerPort{{Name: "mongodb", ContainerPort: Port, Protocol: corev1.ProtocolTCP}}
	database.ReadinessProbe = &corev1.Probe{PeriodSeconds: 1, TimeoutSeconds: 5, ProbeHandler: supervisor.Probe()}

	pod := engine.Pod(systemUser)
	pod.ServiceAccountName, pod.AutomountServiceAccountToken, pod.TerminationGracePeriodSeconds = b.Cluster.Account(), nil, new(int64(120))
	pod.Containers = []corev1.Container{database}
	// A member finds itself in the set's configuration before its Service leads to it.
	pod.HostAliases = []corev1.HostAlias{{IP: "127.0.0.1", Hostnames: []string{b.Cluster.Host(name)}}}
	b.InstallAgent(&pod, b.WorkerImage)
	b.MountBasics(&pod)
	b.MountServerCertificate(&pod)
	// Unlike MountConfig's, it is optional: a pod must still start if the ConfigMap was deleted.
	engine.Mount(&pod, "terms", termsFolder, corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: termsName(b.Cluster, b.Epoch)}, Optional: new(true),
	}})
	engine.MountClaim(&pod, names.DataVolume, backups.DataFolder)
	return pod
}
