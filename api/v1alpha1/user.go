package v1alpha1

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// DatabaseUser is a login with access to databases, and the Secret that publishes it. Deleting it drops the login, and keeps its tables.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=dbu,categories=holdfast
// +kubebuilder:selectablefield:JSONPath=`.spec.cluster`
// +kubebuilder:selectablefield:JSONPath=`.spec.adminSecret`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must have at most 63 characters"
type DatabaseUser struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The login that you want.
	// +kubebuilder:validation:XValidation:rule="has(self.cluster) != has(self.adminSecret)",message="set either cluster or adminSecret"
	// +kubebuilder:validation:XValidation:rule="has(self.cluster) == has(oldSelf.cluster) && has(self.name) == has(oldSelf.name)",message="cluster, adminSecret and name cannot change: create another DatabaseUser"
	Spec UserSpec `json:"spec"`
	// Whether it works.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status UserStatus `json:"status,omitzero"`
}

// DatabaseUserList is a list of DatabaseUsers.
//
// +kubebuilder:object:root=true
type DatabaseUserList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DatabaseUser `json:"items"`
}

// UserSpec is the login that its owner wants.
type UserSpec struct {
	Server `json:",inline"`
	// The role's name on the server. Default: the resource's. It cannot change.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: create another resource"
	Name string `json:"name,omitempty"`
	// What it may use. The first is the database in its Secret.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=200
	// +listType=map
	// +listMapKey=database
	Grants []Grant `json:"grants"`
	// Role options: CREATEDB, CREATEROLE, REPLICATION and BYPASSRLS.
	// +kubebuilder:validation:MaxItems=10
	// +optional
	Options []RoleOption `json:"options,omitempty"`
	// Other roles to be a member of, such as pg_monitor or rds_iam. Any that is not listed is revoked.
	// +kubebuilder:validation:MaxItems=100
	// +optional
	MemberOf []string `json:"memberOf,omitempty"`
	// How many sessions it may have at once. Default: no limit.
	// +kubebuilder:validation:Minimum=0
	// +optional
	ConnectionLimit *int32 `json:"connectionLimit,omitempty"`
	// Take the password from a Secret of yours, and follow it. Default: one is generated.
	// +optional
	PasswordSecret *PasswordSecret `json:"passwordSecret,omitempty"`
	// The Secret to publish the login in. Default: NAME-login, after the resource.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	SecretName string `json:"secretName,omitempty"`
	// More for that Secret.
	// +optional
	Secret SecretExtras `json:"secret,omitzero"`
	// When a generated password is replaced.
	// +optional
	Rotation Rotation `json:"rotation,omitzero"`
	// Take over the role if it exists. Its password and memberships are replaced.
	// +optional
	Adopt bool `json:"adopt,omitempty"`
}

// Grant is access to one database.
type Grant struct {
	// A Database in the same namespace, on the same server.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Database string `json:"database"`
	// read, write or owner.
	Access Level `json:"access"`
}

// Level is how much a user may do in a database.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:XValidation:rule="self.lowerAscii() in ['read', 'write', 'owner']",message="must be read, write or owner"
type Level string

// The levels.
const (
	Read  Level = "read"
	Write Level = "write"
	Owner Level = "owner"
)

var levels = []Level{Read, Write, Owner}

// Usual is the level in its usual case.
func (l Level) Usual() Level { return spelled(l, levels...) }

// Lower is the lesser of two levels.
func (l Level) Lower(other Level) Level {
	return slices.MinFunc([]Level{l.Usual(), other.Usual()}, func(a, b Level) int { return slices.Index(levels, a) - slices.Index(levels, b) })
}

// RoleOption is an attribute of a PostgreSQL role.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:XValidation:rule="self.upperAscii() in ['CREATEDB', 'CREATEROLE', 'REPLICATION', 'BYPASSRLS']",message="must be CREATEDB, CREATEROLE, REPLICATION or BYPASSRLS"
type RoleOption string

// RoleOptions lists them all.
var RoleOptions = []RoleOption{"CREATEDB", "CREATEROLE", "REPLICATION", "BYPASSRLS"}

// Usual is the option in its usual case.
func (o RoleOption) Usual() RoleOption { return spelled(o, RoleOptions...) }

// PasswordSecret is where a user keeps their own password.
type PasswordSecret struct {
	// The Secret, in the same namespace.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Its key. Default: password. A final line break is not part of the password.
	// +optional
	Key string `json:"key,omitempty"`
}

// SecretExtras are a user's own additions to the published Secret.
type SecretExtras struct {
	// Its labels.
	// +kubebuilder:validation:MaxProperties=100
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// Its annotations.
	// +kubebuilder:validation:MaxProperties=100
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
	// More keys, each with a Go template such as "{{.User}}:{{.Password | urlescape}}@{{.Host}}".
	// +kubebuilder:validation:MaxProperties=100
	// +optional
	Templates map[string]string `json:"templates,omitempty"`
}

// Rotation says when a login is replaced, and how long the old one works on.
type Rotation struct {
	// A cron line, such as "0 3 1 * *". Default: only on request.
	// +kubebuilder:validation:MaxLength=500
	// +optional
	Schedule string `json:"schedule,omitempty"`
	// Its time zone, such as Europe/Berlin. Default: UTC.
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
	// How long the old login works on. The next rotation waits for that. Default: 86400.
	// +kubebuilder:validation:Minimum=1
	// +optional
	GracePeriodSeconds int32 `json:"gracePeriodSeconds,omitempty"`
}

// Grace is the grace period, with its default.
func (r Rotation) Grace() time.Duration {
	return time.Duration(cmp.Or(r.GracePeriodSeconds, 86400)) * time.Second
}

// UserStatus says whether a login works.
type UserStatus struct {
	AccessStatus `json:",inline"`
	// The user name in the Secret. It alternates with each rotation.
	// +optional
	Login string `json:"login,omitempty"`
	// The access that it has.
	// +kubebuilder:validation:MaxItems=200
	// +optional
	Grants []Granted `json:"grants,omitempty"`
	// The last rotation.
	// +optional
	Rotation Rotated `json:"rotation,omitzero"`
	// When the grace period ends, or else when the next rotation is due.
	// +optional
	DueAt *metav1.Time `json:"dueAt,omitempty"`
	// The Secret that has it.
	// +optional
	SecretName string `json:"secretName,omitempty"`
	// The resource version of the Secret as it was published.
	// +optional
	SecretVersion string `json:"secretVersion,omitempty"`
}

// Granted is a grant that has been looked up.
type Granted struct {
	Grant `json:",inline"`
	// The database's name on the server.
	Name string `json:"name"`
	// Its group roles.
	Roles Roles `json:"roles"`
	// Set while the Database is missing. The user then keeps what it has there, and is given nothing.
	// +optional
	Kept bool `json:"kept,omitempty"`
}

// Rotated is the state of a user's rotations. It is stored on the Secret too, so a field is never renamed.
type Rotated struct {
	// When the present password was made.
	// +optional
	At metav1.Time `json:"at,omitzero"`
	// When the login before it stops working.
	// +optional
	GraceEndsAt *metav1.Time `json:"graceEndsAt,omitempty"`
	// The value of annotation holdfast.dev/rotate that has been served.
	// +optional
	Rotate string `json:"rotate,omitempty"`
	// The value of annotation holdfast.dev/revoke that has been served.
	// +optional
	Revoke string `json:"revoke,omitempty"`
}

// ResourceKind implements Access.
func (*DatabaseUser) ResourceKind() string { return "DatabaseUser" }

// Server implements Access.
func (u *DatabaseUser) Server() Server { return u.Spec.Server }

// NameOnServer implements Access.
func (u *DatabaseUser) NameOnServer() string { return cmp.Or(u.Spec.Name, u.Name) }

// State implements Access.
func (u *DatabaseUser) State() *AccessStatus { return &u.Status.AccessStatus }

// SecretName is that of the published Secret.
func (u *DatabaseUser) SecretName() string { return cmp.Or(u.Spec.SecretName, u.Name+"-login") }

// Validate implements Access.
func (u *DatabaseUser) Validate() field.ErrorList {
	spec, path := u.Spec, field.NewPath("spec")
	if errs := tooLarge(path, spec, MaxSpecBytes); errs != nil {
		return errs
	}
	errs := slices.Concat(validateAccess(u), objectName(path.Child("secretName"), spec.SecretName), identifiers(path.Child("memberOf"), spec.MemberOf...),
		validateExtras(path.Child("secret"), spec.Secret.Labels, spec.Secret.Annotations))
	if len(spec.Grants) == 0 {
		errs = append(errs, field.Required(path.Child("grants"), "name at least one Database"))
	}
	for i, grant := range spec.Grants {
		path := path.Child("grants").Index(i)
		errs = slices.Concat(errs, objectName(path.Child("database"), grant.Database), oneOf(path.Child("access"), cmp.Or(grant.Access, " "), levels...))
	}
	for i, option := range spec.Options {
		errs = append(errs, oneOf(path.Child("options").Index(i), cmp.Or(option, " "), RoleOptions...)...)
	}
	if own := spec.PasswordSecret; own != nil {
		if errs = append(errs, objectName(path.Child("passwordSecret", "name"), own.Name)...); own.Name == u.SecretName() {
			errs = append(errs, field.Invalid(path.Child("secretName"), own.Name, "must not be the Secret that has your password, which Holdfast never writes"))
		}
		if spec.Rotation != (Rotation{}) {
			errs = append(errs, field.Forbidden(path.Child("rotation"), "is for a generated password; change your own in its Secret"))
		}
	}
	return errs
}
