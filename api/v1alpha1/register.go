// Package v1alpha1 holds Holdfast's Kubernetes resources, their defaults and their validation.
//
// +kubebuilder:object:generate=true
// +groupName=holdfast.dev
package v1alpha1

//go:generate controller-gen object crd paths=. output:crd:dir=../../deploy/chart/files/crds

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of every resource in this package.
var GroupVersion = schema.GroupVersion{Group: "holdfast.dev", Version: "v1alpha1"}

// AddToScheme registers the resources.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &DatabaseCluster{}, &DatabaseClusterList{}, &Backup{}, &BackupList{},
		&Database{}, &DatabaseList{}, &DatabaseUser{}, &DatabaseUserList{}, &Rollout{}, &RolloutList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
