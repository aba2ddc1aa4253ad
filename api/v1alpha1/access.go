package v1alpha1

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The annotations of a DatabaseUser. Each of the first two asks again whenever its value changes.
const (
	// AnnotationRotate asks for a new login. The present one works on for the grace period.
	AnnotationRotate = "holdfast.dev/rotate"
	// AnnotationRevoke asks for a new login, and ends all earlier ones at once.
	AnnotationRevoke = "holdfast.dev/revoke"
	// AnnotationAbandon is "true" to let a deleted Database or DatabaseUser go although its server cannot be changed.
	AnnotationAbandon = "holdfast.dev/abandon"
)

// Access is a Database or a DatabaseUser: something that Holdfast keeps inside a server.
//
// +kubebuilder:object:generate=false
type Access interface {
	metav1.Object
	runtime.Object
	// ResourceKind is also the type of its workflow.
	ResourceKind() string
	Server() Server
	// NameOnServer is the database's or the role's.
	NameOnServer() string
	State() *AccessStatus
	Validate() field.ErrorList
}

// Server is where a database or a user is.
type Server struct {
	// The DatabaseCluster, in the same namespace. It cannot change.
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=40
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: create another resource"
	Cluster string `json:"cluster,omitempty"`
	// For a PostgreSQL that Holdfast does not run: a Secret with an admin's uri and, to verify the server, ca.crt. It cannot change.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: create another resource"
	AdminSecret string `json:"adminSecret,omitempty"`
}

func (s Server) String() string {
	if s.Cluster == "" {
		return "the server of Secret " + s.AdminSecret
	}
	return "cluster " + s.Cluster
}

// AccessStatus is what a Database and a DatabaseUser both report.
type AccessStatus struct {
	// The generation that the conditions are about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The value of the holdfast.dev/attempt annotation that they are about.
	// +optional
	Attempt string `json:"attempt,omitempty"`
	// A hash of all that it depends on, as last acted on.
	// +optional
	Seen string `json:"seen,omitempty"`
	// A hash of what the server had after that, by which a change by hand is noticed.
	// +optional
	Digest string `json:"digest,omitempty"`
}

// The reasons of their conditions.
const (
	ReasonReady = "Ready"
	// ReasonWaiting is for another resource or a Secret.
	ReasonWaiting     = "Waiting"
	ReasonUnreachable = "Unreachable"
	ReasonRetrying    = "Retrying"
	ReasonRefused     = "Refused"
	// ReasonRemoved is the last, just before the resource goes.
	ReasonRemoved = "Removed"
)

// Verdict is the Ready condition. Its reason is empty until a workflow has taken the resource up.
func (s *AccessStatus) Verdict() Verdict {
	ready := cmp.Or(meta.FindStatusCondition(s.Conditions, ConditionReady), &metav1.Condition{})
	return Verdict{True: ready.Status == metav1.ConditionTrue, Reason: ready.Reason, Message: ready.Message}
}

// SetVerdict sets the conditions, for the generation and the attempt of the resource as it was seen.
func (s *AccessStatus) SetVerdict(seen Access, reason, message string) {
	s.ObservedGeneration, s.Attempt = seen.GetGeneration(), seen.GetAnnotations()[AnnotationAttempt]
	setKstatus(&s.Conditions, s.ObservedGeneration, reason, message, reason == ReasonReady, reason == ReasonRefused)
}

// Current reports whether the status is about what the resource asks for now.
func Current(resource Access) bool {
	status := resource.State()
	return status.ObservedGeneration == resource.GetGeneration() && status.Attempt == resource.GetAnnotations()[AnnotationAttempt]
}

// AccessWorkflowID is the ID of every workflow of the resource. One runs at a time.
func AccessWorkflowID(resource Access) string {
	return fmt.Sprintf("%s.%s.%.8s.%s", resource.GetNamespace(), resource.GetName(), resource.GetUID(), strings.ToLower(resource.ResourceKind()))
}

// MaxIdentifier is the most bytes that a name on the server can have.
const MaxIdentifier = 63

func validateAccess(resource Access) (errs field.ErrorList) {
	name, server, path := resource.GetName(), resource.Server(), field.NewPath("spec")
	if len(name) > validation.LabelValueMaxLength || len(validation.IsDNS1123Subdomain(name)) > 0 {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), name, "must be at most 63 lower-case letters, digits, '-' and '.'; spec.name takes any other"))
	}
	if (server.Cluster == "") == (server.AdminSecret == "") {
		errs = append(errs, field.Required(path.Child("cluster"), "set either cluster or adminSecret"))
	}
	return slices.Concat(errs, objectName(path.Child("adminSecret"), server.AdminSecret), identifiers(path.Child("name"), resource.NameOnServer()))
}

// identifiers refuses what the server would silently cut short.
func identifiers(path *field.Path, names ...string) (errs field.ErrorList) {
	for _, name := range names {
		if name == "" || len(name) > MaxIdentifier || strings.ContainsRune(name, 0) {
			errs = append(errs, field.Invalid(path, name, "must have 1 to 63 bytes, and no NUL"))
		}
	}
	return errs
}
