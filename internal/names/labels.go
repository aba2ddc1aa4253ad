package names

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Prefix starts every label and annotation that is Holdfast's to set.
const Prefix = "holdfast.dev/"

// Labels.
const (
	// LabelCluster is on every object of a cluster. Objects are found by it, and have no owner reference.
	LabelCluster = Prefix + "cluster"
	// LabelComponent is a Component.
	LabelComponent = Prefix + "component"
	// LabelMember is on a StatefulSet, and on its pod, volumes and ConfigMap.
	LabelMember = Prefix + "member"
	LabelEpoch  = Prefix + "epoch"
	// LabelRole is RolePrimary or RoleReplica. The instance sets it on its own pod.
	LabelRole = Prefix + "role"
	// LabelScope is on exactly the pods that may be elected, and the objects that hold the election.
	LabelScope = Prefix + "scope"
	// LabelClosed is in the selector of a Service that is to lead nowhere. No pod has it.
	LabelClosed = Prefix + "closed"
	// LabelUser is on the Secret of the DatabaseUser that it names.
	LabelUser = Prefix + "user"
	// LabelWork is a hash of the work that a Job does.
	LabelWork = Prefix + "work"
)

// The values of LabelRole.
const (
	RolePrimary = "primary"
	RoleReplica = "replica"
)

// Component is the part that a pod or a volume plays.
type Component string

// The values of LabelComponent.
const (
	ComponentInstance   Component = "instance"
	ComponentRepository Component = "repository"
	ComponentPooler     Component = "pooler"
	ComponentJob        Component = "job"
	// ComponentRestore is a Job that only reads a repository, and that nothing has to wait for.
	ComponentRestore Component = "restore"
)

// Annotations.
const (
	// AnnotationTemplate is the hash of the template that a pod was made from.
	AnnotationTemplate = Prefix + "template"
	// AnnotationRendered is the hash of a StatefulSet and the objects that belong to it.
	AnnotationRendered = Prefix + "rendered"
	// AnnotationConfig is the hash that a server reports once it has loaded the ConfigMap.
	AnnotationConfig = Prefix + "config"
	// AnnotationSettings is the hash of the settings that a server only reads when it starts.
	AnnotationSettings = Prefix + "settings"
	// AnnotationTouched is changed to make the kubelet refresh a pod's mounted files at once.
	AnnotationTouched = Prefix + "touched"
	// AnnotationFormat says how the data on a volume was created: the choices that cannot change afterwards.
	AnnotationFormat = Prefix + "format"
	// AnnotationLastPrimary is "true" on the retained volume that has every acknowledged write.
	AnnotationLastPrimary = Prefix + "last-primary"
	// AnnotationShelved is the time at which a volume's epoch stopped serving.
	AnnotationShelved = Prefix + "shelved"
	// AnnotationUnproven is "true" on a volume that a restore or a major upgrade fills, until it serves. Its epoch holds nothing but a copy.
	// It is also on the volumes of an empty database that was never finished.
	AnnotationUnproven = Prefix + "unproven"
	// AnnotationThrough is, on the pod of a major upgrade, the log file in which the old primary's clients were shut out.
	AnnotationThrough = Prefix + "through"
	// AnnotationPublished says, on a user's Secret, what Holdfast has put there and how its rotations stand.
	AnnotationPublished = Prefix + "published"
	// AnnotationLastEpoch is the newest epoch that a repository's volume holds.
	AnnotationLastEpoch = Prefix + "last-epoch"
)

// FinalizerInUse keeps an admin's Secret for as long as a Database or a DatabaseUser may need it to be deleted.
const FinalizerInUse = Prefix + "in-use"

// DatabaseContainer is the name of an instance's main container.
const DatabaseContainer = "database"

// Workers selects the pods that the chart runs.
func Workers() labels.Set { return labels.Set{"app.kubernetes.io/name": "holdfast"} }

// Labels selects every object of the cluster.
func (c Cluster) Labels() labels.Set { return labels.Set{LabelCluster: c.Name} }

// With selects the cluster's objects that also have the given label.
func (c Cluster) With(label, value string) labels.Set {
	return labels.Set{LabelCluster: c.Name, label: value}
}

// Component selects the objects of one component.
func (c Cluster) Component(component Component) labels.Set {
	return c.With(LabelComponent, string(component))
}

// Work selects the Jobs that do some work, and their pods.
func (c Cluster) Work(work string) labels.Set { return c.With(LabelWork, Hash([]byte(work))) }

// Owns reports whether an object is the cluster's.
func (c Cluster) Owns(object metav1.Object) bool { return object.GetLabels()[LabelCluster] == c.Name }

// Meta is the metadata of one of the cluster's objects.
func (c Cluster) Meta(name string, more ...labels.Set) metav1.ObjectMeta {
	all := c.Labels()
	for _, set := range more {
		all = labels.Merge(all, set)
	}
	return metav1.ObjectMeta{Namespace: c.Namespace, Name: name, Labels: all}
}

// Is reports whether an object belongs to the component.
func (c Component) Is(object metav1.Object) bool {
	return object.GetLabels()[LabelComponent] == string(c)
}

// Member is the name of the StatefulSet that an object belongs to.
func Member(object metav1.Object) string { return object.GetLabels()[LabelMember] }
