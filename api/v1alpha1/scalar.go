package v1alpha1

import "encoding/json"

// Scalar is text that YAML may also spell as a number or a boolean, as in `version: 17` or `jit: off`.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:pruning:PreserveUnknownFields
type Scalar string

// UnmarshalJSON keeps anything but a string as it is spelled. It leaves lists and objects for validation to refuse,
// because an error here would make every list that contains the resource unreadable.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = Scalar(data)
	return nil
}

// single reports whether the value was one string, number or boolean.
func (s Scalar) single() bool {
	nested := len(s) > 0 && (s[0] == '[' || s[0] == '{') && json.Valid([]byte(s))
	return !nested && s != "null"
}
