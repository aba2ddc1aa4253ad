package access

import (
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// Ref identifies a resource.
type Ref struct {
	Kind      string    `json:"kind"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
}

// RefOf is a resource's.
func RefOf(resource v1alpha1.Access) Ref {
	return Ref{Kind: resource.ResourceKind(), Namespace: resource.GetNamespace(), Name: resource.GetName(), UID: resource.GetUID()}
}

func (r Ref) key() client.ObjectKey { return client.ObjectKey{Namespace: r.Namespace, Name: r.Name} }

// Empty is a resource of its kind, to read into.
func (r Ref) Empty() v1alpha1.Access {
	if r.Kind == aDatabase {
		return &v1alpha1.Database{}
	}
	return &v1alpha1.DatabaseUser{}
}

// List is a list of its kind, to read into.
func (r Ref) List() client.ObjectList {
	if r.Kind == aDatabase {
		return &v1alpha1.DatabaseList{}
	}
	return &v1alpha1.DatabaseUserList{}
}
