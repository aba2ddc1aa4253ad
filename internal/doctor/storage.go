package doctor

import (
	"context"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-db/holdfast/k8s"
)

func (d Doctor) storage(ctx context.Context) (Finding, error) {
	var classes storagev1.StorageClassList
	if err := d.Kube.List(ctx, &classes); err != nil {
		return Finding{}, err
	}
	var names []string
	for _, class := range classes.Items {
		names = append(names, class.Name)
	}
	chosen := k8s.DefaultClass(classes.Items)
	switch {
	case len(names) == 0:
		return failed("install a storage provisioner and its class", "there is no storage class"), nil
	case chosen == nil:
		return warning("set spec.storage.class in each cluster, or annotate a class with "+k8s.AnnotationDefaultClass+"=true",
			"there is no default class (available: %s)", strings.Join(names, ", ")), nil
	case !ptr.Deref(chosen.AllowVolumeExpansion, false):
		return warning("set its allowVolumeExpansion if the provisioner can, or name another in spec.storage.class",
			"volumes of the default class %s cannot grow", chosen.Name), nil
	}
	return passed("the default is %s, and its volumes can grow", chosen.Name), nil
}
