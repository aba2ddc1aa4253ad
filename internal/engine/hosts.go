package engine

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/k8s"
)

// clusterset follows a Service's host, in each Kubernetes cluster that imports it.
const clusterset = ".clusterset.local"

// ClustersetHost is the name of an exported Service.
func (b Blueprint) ClustersetHost(service string) string { return b.Cluster.Host(service) + clusterset }

// ServerHosts lists the names in the certificate that clients see. Those of every instance are there, so that scaling needs no other.
func (b Blueprint) ServerHosts() []string {
	c := b.Cluster
	hosts, published := c.Hosts(), []string{c.ReadWrite(), c.ReadOnly(), c.Pooler()}
	for i := range v1alpha1.MaxInstances {
		hosts, published = append(hosts, c.Host(c.Instance(i+1)), c.Host(c.Instance(i+1))+".cluster.local"), append(published, c.Instance(i+1))
	}
	for _, service := range published {
		if b.Spec.ExportServices {
			hosts = append(hosts, b.ClustersetHost(service))
		}
	}
	return append(hosts, b.Spec.TLS.Hosts...)
}

// Published names the Services that clients use.
func (m *Manifests) Published() (all []string) {
	services := slices.Clone(m.Shared.Services)
	for _, instance := range m.Instances {
		services = append(services, instance.Services...)
	}
	for _, service := range services {
		if service.Name != m.Cluster.Pods() {
			all = append(all, service.Name)
		}
	}
	return all
}

// PublishedHosts lists the names that a user's own certificate needs.
func (m *Manifests) PublishedHosts() (hosts []string) {
	for _, service := range m.Published() {
		if hosts = append(hosts, m.Cluster.Host(service)); m.Spec.ExportServices {
			hosts = append(hosts, m.ClustersetHost(service))
		}
	}
	return hosts
}

// Render has an engine's manifests, and what is the same for all.
func Render(e Engine, b Blueprint) (*Manifests, error) {
	m, err := e.Render(b)
	if err != nil {
		return nil, err
	}
	for _, service := range m.Published() {
		if b.Spec.ExportServices {
			m.Shared.Exports = append(m.Shared.Exports, &mcs.ServiceExport{ObjectMeta: b.Cluster.Meta(service)})
		}
	}
	m.ReplaysLog = e.ReplaysLog()
	return m, nil
}

// Unavailable reports whether an error says that an object is a ServiceExport, and Kubernetes no longer knows those.
// A new spec is then refused, and a repair or an undo goes on without them.
func Unavailable(object client.Object, err error) bool {
	_, export := object.(*mcs.ServiceExport)
	return export && k8s.UnknownKind(err)
}
