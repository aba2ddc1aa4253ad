package k8s

import storagev1 "k8s.io/api/storage/v1"

// AnnotationDefaultClass is "true" on a storage class that serves the claims that name none.
const AnnotationDefaultClass = "storageclass.kubernetes.io/is-default-class"

// DefaultClass is nil if there is none. Of several, Kubernetes takes the newest.
func DefaultClass(classes []storagev1.StorageClass) (chosen *storagev1.StorageClass) {
	for _, class := range classes {
		if class.Annotations[AnnotationDefaultClass] == "true" && (chosen == nil || class.CreationTimestamp.After(chosen.CreationTimestamp.Time)) {
			chosen = &class
		}
	}
	return chosen
}
