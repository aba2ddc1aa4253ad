package engine

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/holdfast-db/holdfast/internal/names"
)

// Shared is what every cluster has: its Services, its instances' account and their disruption budget.
func (b Blueprint) Shared(port int32) Objects {
	c, instances := b.Cluster, b.Cluster.Component(names.ComponentInstance)
	role := func(role string) labels.Set {
		return labels.Merge(instances, labels.Set{names.LabelEpoch: b.Epoch, names.LabelRole: role})
	}
	pods := b.Service(c.Pods(), port, c.Labels())
	pods.Spec.ClusterIP, pods.Spec.PublishNotReadyAddresses = corev1.ClusterIPNone, true
	objects := Objects{
		Accounts: []*corev1.ServiceAccount{{ObjectMeta: c.Meta(c.Account())}},
		Services: []*corev1.Service{
			b.Service(c.ReadWrite(), port, role(names.RolePrimary)), b.Service(c.ReadOnly(), port, role(names.RoleReplica)), pods,
		},
	}
	objects.Budgets = b.Budgets(c.Account(), names.ComponentInstance, b.Spec.Instances)
	if b.Spec.NetworkPolicy != nil {
		objects.Policies = []*networkingv1.NetworkPolicy{b.networkPolicy(port)}
	}
	return objects
}

// Budgets lets a drain take one of a component's pods at a time. A budget for a lone pod would block every drain of its node.
func (b Blueprint) Budgets(name string, component names.Component, pods int32) []*policyv1.PodDisruptionBudget {
	if pods < 2 {
		return nil
	}
	return []*policyv1.PodDisruptionBudget{{ObjectMeta: b.Cluster.Meta(name), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: b.Cluster.Component(component)}, MaxUnavailable: new(intstr.FromInt32(1)),
		UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}}}
}

func (b Blueprint) networkPolicy(port int32) *networkingv1.NetworkPolicy {
	own, clients := metav1.LabelSelector{MatchLabels: b.Cluster.Labels()}, b.Spec.NetworkPolicy.Clients
	if len(clients) == 0 {
		clients = []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}}
	}
	workers := networkingv1.NetworkPolicyPeer{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: labels.Set{corev1.LabelMetadataName: b.Home}},
		PodSelector:       &metav1.LabelSelector{MatchLabels: names.Workers()},
	}
	return &networkingv1.NetworkPolicy{ObjectMeta: b.Cluster.Meta(b.Cluster.Pods()), Spec: networkingv1.NetworkPolicySpec{
		PodSelector: own, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress: []networkingv1.NetworkPolicyIngressRule{
			{From: []networkingv1.NetworkPolicyPeer{{PodSelector: &own}, workers}},
			{From: clients, Ports: []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(port))}}},
		},
	}}
}

// Service forwards one port.
func (b Blueprint) Service(name string, port int32, selector labels.Set) *corev1.Service {
	return &corev1.Service{ObjectMeta: b.Cluster.Meta(name), Spec: corev1.ServiceSpec{
		Selector: selector,
		Ports:    []corev1.ServicePort{{Name: "tcp", Protocol: corev1.ProtocolTCP, Port: port, TargetPort: intstr.FromInt32(port)}},
	}}
}

// Grant adds a Role with the rules, bound to the instances' account.
func (o *Objects) Grant(cluster names.Cluster, meta metav1.ObjectMeta, rules ...rbacv1.PolicyRule) {
	o.Roles = append(o.Roles, &rbacv1.Role{ObjectMeta: meta, Rules: rules})
	o.Bindings = append(o.Bindings, &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name},
		Subjects:   account(cluster),
	})
}

// LabelRule lets an instance publish its role on its own pod.
func LabelRule(instance string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, ResourceNames: []string{names.Pod(instance)}, Verbs: []string{"get", "patch"}}
}
