package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

var (
	quantityField = regexp.MustCompile(`(\.(storage|volume)\.size|\.autoGrow\.limit|\.resources\.(requests|limits)\..+)$`)
	// longExponent parses, but a number such as 1e999999999 then takes minutes to compare.
	longExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)
)

// checkQuantities finds one that cannot be used, since the decoder's error names neither the field nor the value.
func checkQuantities(data []byte) error {
	if path, value := badQuantity("", data); path != "" {
		return fmt.Errorf("%s: %s is not a quantity; write it as in 10Gi, 512Mi or 100m", path, value)
	}
	return nil
}

func badQuantity(path string, data json.RawMessage) (field string, value json.RawMessage) {
	if quantityField.MatchString(path) && (longExponent.Match(data) || json.Unmarshal(data, &resource.Quantity{}) != nil) {
		return strings.TrimPrefix(path, "."), data
	}
	var (
		object   map[string]json.RawMessage
		list     []json.RawMessage
		children = map[string]json.RawMessage{}
	)
	_, _ = json.Unmarshal(data, &object), json.Unmarshal(data, &list) // It is one of them, or has no children.
	for key, child := range object {
		children[path+"."+key] = child
	}
	for i, child := range list {
		children[fmt.Sprintf("%s[%d]", path, i)] = child
	}
	for _, child := range slices.Sorted(maps.Keys(children)) {
		if field, value = badQuantity(child, children[child]); field != "" {
			break
		}
	}
	return field, value
}
