package engine

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Blueprint is all that manifests are rendered from.
type Blueprint struct {
	Cluster names.Cluster `json:"cluster"`
	// Spec has its defaults filled in.
	Spec  *v1alpha1.ClusterSpec `json:"spec"`
	Epoch string                `json:"epoch"`
	// Volume names the instances' claim template, if that is not names.DataVolume.
	Volume string `json:"volume,omitempty"`
	// Seeded says that the epoch has taken the place of another, so that it must never start empty.
	Seeded bool `json:"seeded,omitempty"`
	// DefaultImage is the installation's image when the cluster was provisioned, so that a new default restarts nothing.
	DefaultImage string `json:"defaultImage"`
	// ChosenImage is one that an update has put in its place.
	ChosenImage string `json:"chosenImage,omitempty"`
	// PoolerImage and WorkerImage are fixed in the same way.
	PoolerImage string `json:"poolerImage,omitempty"`
	WorkerImage string `json:"workerImage,omitempty"`
	// Home is the namespace of the workers, which a NetworkPolicy has to admit.
	Home string `json:"home,omitempty"`
	// InstanceNames need not be numbered from 1, since scaling in keeps the primary.
	InstanceNames []string `json:"instanceNames"`
	// Grown, if set, is the size of the instances' volumes in place of the spec's.
	Grown *resource.Quantity `json:"grown,omitempty"`
	// Expandable lists the storage classes whose volumes can grow.
	Expandable []string `json:"expandable,omitempty"`
	// Hibernated says that no pod is to run.
	Hibernated bool `json:"hibernated,omitempty"`
}

// Storage is each instance's volume.
func (b Blueprint) Storage() v1alpha1.Volume {
	volume := b.Spec.Storage
	volume.Size = *cmp.Or(b.Grown, &volume.Size)
	return volume
}

// DataVolume is the name of the instances' claim template.
func (b Blueprint) DataVolume() string { return cmp.Or(b.Volume, names.DataVolume) }

// DataClaim is an instance's volume.
func (b Blueprint) DataClaim(instance string) string { return names.Claim(b.DataVolume(), instance) }

// Place is the repository with the given index.
func (b Blueprint) Place(repository int) backups.Place {
	return backups.Place{Cluster: b.Cluster, Repository: b.Spec.Backups.Repositories[repository], Epoch: b.Epoch}
}

// Manifests are a cluster's objects, without its Secrets. They are stored, so a field is never renamed.
type Manifests struct {
	Blueprint
	Shared         Objects  `json:"shared"`
	RepositoryHost *Member  `json:"repositoryHost,omitempty"`
	Instances      []Member `json:"instances"`
	Poolers        []Member `json:"poolers,omitempty"`
	Limits         Limits   `json:"limits,omitempty"`
	// ReplaysLog is as in Engine.
	ReplaysLog bool `json:"replaysLog,omitempty"`
	// DataVersion is set where the data's format is raised apart from the program, and cannot be lowered again.
	DataVersion string `json:"dataVersion,omitempty"`
	// InstancesToCommit is how many instances must run for a write to succeed.
	InstancesToCommit int `json:"instancesToCommit"`
}

// Member is a StatefulSet with one pod, and the objects that only that pod uses.
type Member struct {
	Set *appsv1.StatefulSet `json:"set"`
	Objects
}

// Objects are the kinds that need no more than an apply.
type Objects struct {
	Accounts   []*corev1.ServiceAccount        `json:"accounts,omitempty"`
	Roles      []*rbacv1.Role                  `json:"roles,omitempty"`
	Bindings   []*rbacv1.RoleBinding           `json:"bindings,omitempty"`
	ConfigMaps []*corev1.ConfigMap             `json:"configMaps,omitempty"`
	Services   []*corev1.Service               `json:"services,omitempty"`
	Budgets    []*policyv1.PodDisruptionBudget `json:"budgets,omitempty"`
	Policies   []*networkingv1.NetworkPolicy   `json:"policies,omitempty"`
	Exports    []*mcs.ServiceExport            `json:"exports,omitempty"`
}

// ObjectKinds has an empty list for each kind in Objects. A Kubernetes cluster need not know the last.
func ObjectKinds() []client.ObjectList {
	return []client.ObjectList{
		&corev1.ServiceAccountList{}, &rbacv1.RoleList{}, &rbacv1.RoleBindingList{},
		&corev1.ConfigMapList{}, &corev1.ServiceList{}, &policyv1.PodDisruptionBudgetList{}, &networkingv1.NetworkPolicyList{},
		&mcs.ServiceExportList{},
	}
}

// All lists the objects, each after those that it refers to.
func (o Objects) All() []client.Object {
	return slices.Concat(erase(o.Accounts), erase(o.Roles), erase(o.Bindings), erase(o.ConfigMaps), erase(o.Services),
		erase(o.Budgets), erase(o.Policies), erase(o.Exports))
}

func erase[T client.Object](typed []T) []client.Object {
	objects := make([]client.Object, len(typed))
	for i, object := range typed {
		objects[i] = object
	}
	return objects
}

// StatefulSet is the member's, with no pod if the member is among the fenced.
func (m Member) StatefulSet(fenced []string) *appsv1.StatefulSet {
	set := m.Set.DeepCopy()
	if names.ComponentInstance.Is(set) && slices.Contains(fenced, set.Name) {
		set.Spec.Replicas = new(int32(0))
	}
	return set
}

// Members lists the repository host, if there is one, then the instances, then the poolers.
func (m *Manifests) Members() []Member {
	if m.RepositoryHost == nil {
		return slices.Concat(m.Instances, m.Poolers)
	}
	return slices.Concat([]Member{*m.RepositoryHost}, m.Instances, m.Poolers)
}

// Names lists the members' names.
func Names(members []Member) (all []string) {
	for _, member := range members {
		all = append(all, member.Set.Name)
	}
	return all
}

// Member finds a member by its name.
func (m *Manifests) Member(name string) (Member, bool) {
	for _, member := range m.Members() {
		if member.Set.Name == name {
			return member, true
		}
	}
	return Member{}, false
}

// All lists every object.
func (m *Manifests) All() []client.Object {
	all := m.Shared.All()
	for _, member := range m.Members() {
		all = append(append(all, member.All()...), member.Set)
	}
	return all
}

// Made lists every object that comes of the manifests, by Holdfast's doing or Kubernetes'. The others have only their names.
func Made(e Engine, m *Manifests) []client.Object {
	c := m.Cluster
	objects := append(m.All(), &corev1.ConfigMap{ObjectMeta: c.Meta(c.Record())}, &corev1.ConfigMap{ObjectMeta: c.Meta(c.Catalog())})
	secrets := []string{c.CASecret(), c.OldCASecret(), c.TLSSecret(), c.ServerSecret(), c.KeysSecret()}
	for _, login := range e.Logins(m.Blueprint) {
		secrets = append(secrets, login.Secret)
	}
	for _, name := range secrets {
		objects = append(objects, &corev1.Secret{ObjectMeta: c.Meta(name)})
	}
	for _, member := range m.Members() {
		objects = append(objects, &corev1.Pod{ObjectMeta: c.Meta(names.Pod(member.Set.Name))})
		for _, template := range member.Set.Spec.VolumeClaimTemplates {
			objects = append(objects, &corev1.PersistentVolumeClaim{ObjectMeta: c.Meta(names.Claim(template.Name, member.Set.Name))})
		}
	}
	return objects
}

// Limits are the settings that a standby cannot have lower than its primary, so that they fall on the primary first.
type Limits map[string]int64

// Exceed reports whether any limit is higher than in other.
func (l Limits) Exceed(other Limits) bool {
	for name, limit := range l {
		if limit > other[name] {
			return true
		}
	}
	return false
}
