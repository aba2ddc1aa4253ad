package engine

import (
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// AtLeast refuses a quantity that is set, and is less than an engine needs.
func AtLeast(path *field.Path, given *resource.Quantity, least string) field.ErrorList {
	if !given.IsZero() && given.Cmp(resource.MustParse(least)) < 0 {
		return field.ErrorList{field.Invalid(path, given.String(), "must be at least "+least)}
	}
	return nil
}
