package doctor

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// policyNames are those of the chart's admission policies, and of their bindings.
func policyNames(listedNamespaces bool) []string {
	names := []string{"holdfast-protected", "holdfast-quantities", "holdfast-rollout-rights"}
	if listedNamespaces {
		names = append(names, "holdfast-keep-rights-databasecluster", "holdfast-keep-rights-database", "holdfast-keep-rights-databaseuser")
	}
	return names
}

func (d Doctor) policies(ctx context.Context, listedNamespaces bool) (Finding, error) {
	names := policyNames(listedNamespaces)
	for _, name := range names {
		var binding admissionv1.ValidatingAdmissionPolicyBinding
		for _, object := range []client.Object{&admissionv1.ValidatingAdmissionPolicy{}, &binding} {
			if err := d.Kube.Get(ctx, client.ObjectKey{Name: name}, object); apierrors.IsNotFound(err) {
				return failed(reinstall, "ValidatingAdmissionPolicy %s or its binding does not exist", name), nil
			} else if err != nil {
				return Finding{}, err
			}
		}
		if binding.Spec.PolicyName != name || !slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny) {
			return failed(reinstall, "the binding of ValidatingAdmissionPolicy %s does not enforce it", name), nil
		}
	}
	return passed("enforced: %s", strings.Join(names, ", ")), nil
}
