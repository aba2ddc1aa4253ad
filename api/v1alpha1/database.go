package v1alpha1

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Database is one database in a server, with the roles that read, write and own it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=holdfast
// +kubebuilder:selectablefield:JSONPath=`.spec.cluster`
// +kubebuilder:selectablefield:JSONPath=`.spec.adminSecret`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must have at most 63 characters"
type Database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The database that you want.
	// +kubebuilder:validation:XValidation:rule="has(self.cluster) != has(self.adminSecret)",message="set either cluster or adminSecret"
	// +kubebuilder:validation:XValidation:rule="has(self.cluster) == has(oldSelf.cluster) && has(self.name) == has(oldSelf.name)",message="cluster, adminSecret and name cannot change: create another Database"
	Spec DatabaseSpec `json:"spec"`
	// Whether it exists.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status DatabaseStatus `json:"status,omitzero"`
}

// DatabaseList is a list of Databases.
//
// +kubebuilder:object:root=true
type DatabaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Database `json:"items"`
}

// DatabaseSpec is the database that its owner wants.
type DatabaseSpec struct {
	Server `json:",inline"`
	// Its name on the server. Default: the resource's. It cannot change.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: create another resource"
	Name string `json:"name,omitempty"`
	// The role that owns it, which users with owner access act as. Default: NAME_owner, or the present owner of one that is adopted.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Owner string `json:"owner,omitempty"`
	// Schemas to create. One that leaves the list is not dropped.
	// +kubebuilder:validation:MaxItems=1000
	// +optional
	Schemas []string `json:"schemas,omitempty"`
	// Extensions to create, with those that they need. One that leaves the list is not dropped.
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Extensions []string `json:"extensions,omitempty"`
	// Take over the database and its roles if they exist. Roles without a grant can then no longer connect to it.
	// +optional
	Adopt bool `json:"adopt,omitempty"`
	// Destroy the data when this resource is deleted.
	// +optional
	DropOnDelete bool `json:"dropOnDelete,omitempty"`
}

// DatabaseStatus says whether a database exists.
type DatabaseStatus struct {
	AccessStatus `json:",inline"`
	// The group role of each access level.
	// +optional
	Roles Roles `json:"roles,omitzero"`
	// The cluster's epoch in which they were made.
	// +optional
	Epoch string `json:"epoch,omitempty"`
}

// Roles are a database's group roles.
type Roles struct {
	// Reads every table and sequence, and calls every function.
	Read string `json:"read"`
	// Also changes rows.
	Write string `json:"write"`
	// Also creates, alters and drops.
	Owner string `json:"owner"`
}

// For lists those that an access level has. Each level has those below it, so that raising one takes nothing away.
func (r Roles) For(level Level) []string {
	return []string{r.Read, r.Write, r.Owner}[:slices.Index(levels, level.Usual())+1]
}

// ResourceKind implements Access.
func (*Database) ResourceKind() string { return "Database" }

// Server implements Access.
func (d *Database) Server() Server { return d.Spec.Server }

// NameOnServer implements Access.
func (d *Database) NameOnServer() string { return cmp.Or(d.Spec.Name, d.Name) }

// State implements Access.
func (d *Database) State() *AccessStatus { return &d.Status.AccessStatus }

// Validate implements Access.
func (d *Database) Validate() field.ErrorList {
	path := field.NewPath("spec")
	if errs := tooLarge(path, d.Spec, MaxSpecBytes); errs != nil {
		return errs
	}
	return slices.Concat(validateAccess(d), identifiers(path.Child("owner"), cmp.Or(d.Spec.Owner, "default")),
		identifiers(path.Child("schemas"), d.Spec.Schemas...), identifiers(path.Child("extensions"), d.Spec.Extensions...))
}
