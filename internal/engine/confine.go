package engine

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// Confined checks that manifests reach no further than their cluster. The worker applies them with its own rights, and
// they come from a ConfigMap that anyone with rights in the namespace can edit.
func (m *Manifests) Confined(cluster names.Cluster) error {
	if !m.whole() {
		return errors.New("it is incomplete")
	}
	for _, object := range m.All() {
		if reflect.ValueOf(object).IsNil() {
			return errors.New("it has an empty object")
		}
		err := confinedObject(cluster, object)
		if object.GetNamespace() != cluster.Namespace || !cluster.Owns(object) {
			err = errors.New("it is not the cluster's")
		}
		if err != nil {
			return fmt.Errorf("%s: %w", k8s.Describe(object), err)
		}
	}
	return nil
}

func (m *Manifests) whole() bool {
	for _, member := range m.Members() {
		if member.Set == nil || member.Set.Spec.Selector == nil {
			return false
		}
	}
	instances := Names(m.Instances)
	return m.Spec != nil && len(instances) > 0 && slices.Equal(slices.Compact(slices.Sorted(slices.Values(instances))), m.InstanceNames)
}

func confinedObject(cluster names.Cluster, object client.Object) error {
	switch o := object.(type) {
	case *appsv1.StatefulSet:
		return confinedPod(cluster, o.Spec.Template)
	case *corev1.Service:
		if o.Spec.Type != "" && o.Name != cluster.Pooler() || o.Spec.ExternalName != "" || len(o.Spec.ExternalIPs) > 0 {
			return errors.New("it takes an address outside the cluster's own")
		}
	case *networkingv1.NetworkPolicy:
		if o.Spec.PodSelector.MatchLabels[names.LabelCluster] != cluster.Name {
			return errors.New("it applies to more than the cluster's pods")
		}
	case *rbacv1.RoleBinding:
		if o.RoleRef.Kind != "Role" || o.RoleRef.Name != o.Name || !slices.Equal(o.Subjects, account(cluster)) {
			return errors.New("it binds more than the instances' own Role")
		}
	case *rbacv1.Role:
		for _, rule := range o.Rules {
			foreign := func(resource string) bool { return resource != "pods" && resource != "configmaps" }
			writes := func(verb string) bool { return verb != "list" && verb != "watch" }
			another := func(name string) bool { return !strings.HasPrefix(name, cluster.Name+"-") }
			if slices.ContainsFunc(rule.Resources, foreign) || slices.ContainsFunc(rule.ResourceNames, another) ||
				len(rule.ResourceNames) == 0 && slices.ContainsFunc(rule.Verbs, writes) {
				return errors.New("it grants more than the instances need")
			}
		}
	}
	return nil
}

func account(cluster names.Cluster) []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: cluster.Account(), Namespace: cluster.Namespace}}
}

// podSecurity is built once, since that takes far longer than to judge a pod, and every step reads the record.
var podSecurity = sync.OnceValues(func() (policy.Evaluator, error) { return policy.NewEvaluator(policy.DefaultChecks(), nil) })

// confinedPod keeps the right to edit a cluster from being a right to a node, or to another account.
func confinedPod(cluster names.Cluster, template corev1.PodTemplateSpec) error {
	if name := cmp.Or(template.Spec.ServiceAccountName, template.Spec.DeprecatedServiceAccount); name != "" && name != cluster.Account() {
		return errors.New("the pod's service account cannot change")
	}
	evaluator, err := podSecurity()
	if err != nil {
		return err
	}
	// The version is fixed, so that a stored record stays acceptable.
	baseline := api.LevelVersion{Level: api.LevelBaseline, Version: api.MajorMinorVersion(1, 34)}
	if result := policy.AggregateCheckResults(evaluator.EvaluatePod(baseline, &template.ObjectMeta, &template.Spec)); !result.Allowed {
		return errors.New("the pod must meet the baseline Pod Security Standard: " + result.ForbiddenDetail())
	}
	return nil
}
