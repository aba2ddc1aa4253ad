package v1alpha1

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The limits of a cluster. The schema's markers repeat them.
const (
	// MaxNameLength leaves room for every derived name. The tightest is a StatefulSet's, at 52.
	MaxNameLength   = 40
	MaxInstances    = 9
	MaxRepositories = 4
)

// The sizes, as JSON, which a schema cannot limit.
const (
	// MaxSpecBytes is also as much as kubectl's client-side apply can save.
	MaxSpecBytes = 256 << 10
	// MaxPodTemplateBytes bounds the time to merge it, which grows with the square of a list's length.
	MaxPodTemplateBytes = 64 << 10
)

// tooLarge comes before any other check, whose time and whose messages grow with the value.
func tooLarge(path *field.Path, value any, limit int) field.ErrorList {
	encoded, err := json.Marshal(value)
	if err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	if len(encoded) > limit {
		return field.ErrorList{{Type: field.ErrorTypeTooLong, Field: path.String(), Detail: fmt.Sprintf("has %d bytes as JSON, and may have %d KiB", len(encoded), limit>>10)}}
	}
	return nil
}

func (s *ClusterSpec) tooLarge(path *field.Path) field.ErrorList {
	if errs := tooLarge(path.Child("podTemplate"), s.PodTemplate, MaxPodTemplateBytes); errs != nil {
		return errs
	}
	return tooLarge(path, s, MaxSpecBytes)
}
