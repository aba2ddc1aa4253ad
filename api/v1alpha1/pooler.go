package v1alpha1

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Pooler is PgBouncer in front of the primary. Clients that use it are held, not cut off, during a planned restart.
type Pooler struct {
	// How many run. Default: 2.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=9
	// +optional
	Instances int32 `json:"instances,omitempty"`
	// transaction (the default), statement or session. In session mode a switchover ends the open sessions.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="self.lowerAscii() in ['transaction', 'statement', 'session']",message="must be transaction, statement or session"
	// +optional
	Mode string `json:"mode,omitempty"`
	// An image with pgbouncer 1.24 or later on its PATH. Default: the installation's when the cluster was provisioned.
	// +optional
	Image string `json:"image,omitempty"`
	// Its container's requests and limits.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
	// PgBouncer's settings, such as default_pool_size. A change of all but a few is reloaded.
	// +kubebuilder:validation:MaxProperties=100
	// +optional
	Parameters map[string]Scalar `json:"parameters,omitempty"`
	// Service NAME-pooler.
	// +optional
	Service PoolerService `json:"service,omitzero"`
}

// The pool modes.
const (
	PoolTransaction = "transaction"
	PoolStatement   = "statement"
	PoolSession     = "session"
)

// PoolerService says how the pooler is reached.
type PoolerService struct {
	// ClusterIP (the default), NodePort or LoadBalancer.
	// +optional
	Type corev1.ServiceType `json:"type,omitempty"`
	// For a LoadBalancer: the networks that may connect, such as 192.0.2.0/24. Default: all.
	// +kubebuilder:validation:MaxItems=1000
	// +optional
	SourceRanges []string `json:"sourceRanges,omitempty"`
	// Its annotations, such as those that make a load balancer internal.
	// +kubebuilder:validation:MaxProperties=100
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

var serviceTypes = []corev1.ServiceType{corev1.ServiceTypeClusterIP, corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer}

func (p *Pooler) fillDefaults() {
	if p != nil {
		p.Instances, p.Mode = cmp.Or(p.Instances, 2), cmp.Or(strings.ToLower(p.Mode), PoolTransaction)
		p.Service.Type = cmp.Or(spelled(p.Service.Type, serviceTypes...), corev1.ServiceTypeClusterIP)
	}
}

func (p *Pooler) validate(path *field.Path) field.ErrorList {
	if p == nil {
		return nil
	}
	service := path.Child("service")
	errs := slices.Concat(validateRuntime(path, p.Instances, p.Image, p.Parameters), oneOf(path.Child("mode"), p.Mode, PoolTransaction, PoolStatement, PoolSession),
		oneOf(service.Child("type"), p.Service.Type, serviceTypes...), validateExtras(service, nil, p.Service.Annotations))
	for i, network := range p.Service.SourceRanges {
		errs = append(errs, validation.IsValidCIDR(service.Child("sourceRanges").Index(i), network)...)
	}
	if len(p.Service.SourceRanges) > 0 && p.Service.Type != corev1.ServiceTypeLoadBalancer {
		errs = append(errs, field.Forbidden(service.Child("sourceRanges"), "only a LoadBalancer enforces them; set the type, or use spec.networkPolicy"))
	}
	return errs
}
