package v1alpha1

import (
	"cmp"
	"net"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// TLS says which certificate clients see.
type TLS struct {
	// A Secret of yours with tls.crt, tls.key and ca.crt, as cert-manager writes it. It is followed when it changes.
	// +optional
	SecretName string `json:"secretName,omitempty"`
	// More DNS names or addresses for the cluster's own certificate, such as a load balancer's.
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Hosts []string `json:"hosts,omitempty"`
	// How long an authority is still trusted after another has taken its place, and never for less than 20 s. Default: 604800, a week.
	// +kubebuilder:validation:Minimum=1
	// +optional
	GracePeriodSeconds int32 `json:"gracePeriodSeconds,omitempty"`
}

// Grace is the grace period, with its default.
func (t TLS) Grace() time.Duration {
	return time.Duration(cmp.Or(t.GracePeriodSeconds, 604800)) * time.Second
}

func (t TLS) validate(path *field.Path) field.ErrorList {
	errs := objectName(path.Child("secretName"), t.SecretName)
	if t.SecretName != "" && len(t.Hosts) > 0 {
		errs = append(errs, field.Forbidden(path.Child("hosts"), "your own certificate has its own names; put them there"))
	}
	for i, host := range t.Hosts {
		if net.ParseIP(host) == nil && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(strings.ToLower(host), "*."))) > 0 {
			errs = append(errs, field.Invalid(path.Child("hosts").Index(i), host, "must be a DNS name or an address, with no port"))
		}
	}
	return errs
}
