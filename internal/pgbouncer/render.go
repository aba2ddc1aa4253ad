package pgbouncer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/supervisor"
)

// Add gives manifests the poolers that their spec asks for.
func Add(m *engine.Manifests, user int64) error {
	b, c, spec := m.Blueprint, m.Cluster, m.Spec.Pooler
	if spec == nil {
		return nil
	}
	b.Epoch = names.Line(b.Epoch) // They run on through a restore.
	service := b.Service(c.Pooler(), Port, c.Component(names.ComponentPooler))
	service.Annotations, service.Spec.Type, service.Spec.LoadBalancerSourceRanges = spec.Service.Annotations, spec.Service.Type, spec.Service.SourceRanges
	m.Shared.Services = append(m.Shared.Services, service)
	m.Shared.Budgets = append(m.Shared.Budgets, b.Budgets(c.Pooler(), names.ComponentPooler, spec.Instances)...)
	for i, name := range c.Poolers(spec.Instances) {
		text, configErr := config(b, i)
		template, podErr := pod(b, name, user)
		configMap := &corev1.ConfigMap{ObjectMeta: c.Meta(name, labels.Set{names.LabelMember: name}), Data: map[string]string{configKey: text}}
		configMap.Annotations = map[string]string{names.AnnotationConfig: names.Hash([]byte(text))}
		member, err := b.Member(name, names.ComponentPooler, template, engine.Objects{ConfigMaps: []*corev1.ConfigMap{configMap}})
		if err := errors.Join(configErr, podErr, err); err != nil {
			return err
		}
		m.Poolers = append(m.Poolers, member)
	}
	return nil
}

// pod has no certificate that logs in anywhere.
func pod(b engine.Blueprint, name string, user int64) (template corev1.PodTemplateSpec, err error) {
	spec := b.Spec.Pooler
	probe := supervisor.Probe()
	pooler := b.Container("pooler")
	pooler.Image, pooler.Command, pooler.Resources = cmp.Or(spec.Image, b.PoolerImage), []string{engine.AgentProgram, "agent", "pooler"}, spec.Resources
	pooler.Ports = []corev1.ContainerPort{{Name: "postgres", ContainerPort: Port, Protocol: corev1.ProtocolTCP}}
	pooler.ReadinessProbe = &corev1.Probe{ProbeHandler: probe, PeriodSeconds: 1, TimeoutSeconds: 5}
	pooler.LivenessProbe = &corev1.Probe{ProbeHandler: probe, InitialDelaySeconds: 10, TimeoutSeconds: 5}
	if spec.Resources.Requests == nil && spec.Resources.Limits == nil {
		pooler.Resources.Requests = engine.HelperRequests()
	}
	template.Spec, err = b.Helper(user)
	pod := &template.Spec
	pod.Containers = []corev1.Container{pooler}
	b.Spread(pod, names.ComponentPooler)
	b.InstallAgent(pod, b.WorkerImage)
	b.MountBasics(pod, engine.KeyAuthority, engine.KeyServerAuthority)
	b.MountServerCertificate(pod)
	engine.MountConfig(pod, "config", configFolder, name)
	engine.MountSecret(pod, "login", loginFolder, b.Cluster.Pooler(), engine.KeyPassword, engine.KeyURI)
	fixed := settings(spec)
	maps.DeleteFunc(fixed, func(name, _ string) bool { return !slices.Contains(atStart, name) })
	template.Annotations = map[string]string{names.AnnotationSettings: names.Hash(fmt.Append(nil, fixed))}
	return template, err
}
