package v1alpha1

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestASpecMayBeAsLargeAsItsLimitAndNoLarger(t *testing.T) {
	c := newCluster(t, "image: a")
	encoded, err := json.Marshal(c.Spec)
	require.NoError(t, err)
	c.Spec.Image += strings.Repeat("a", MaxSpecBytes-len(encoded))
	require.Empty(t, c.Validate())
	c.Spec.Image += " " // That fault's message would repeat the value.
	require.EqualError(t, c.Validate().ToAggregate(), "spec: Too long: has 262145 bytes as JSON, and may have 256 KiB")
}

func TestAPodTemplateMayBeAsLargeAsItsLimitAndNoLarger(t *testing.T) {
	for size, want := range map[int]string{MaxPodTemplateBytes: "", MaxPodTemplateBytes + 1: "spec.podTemplate: Too long: has 65537 bytes as JSON, and may have 64 KiB"} {
		c := newCluster(t, "")
		c.Spec.PodTemplate = &runtime.RawExtension{Raw: []byte(`{"a":"` + strings.Repeat("a", size-len(`{"a":""}`)) + `"}`)}
		requireVerdict(t, c.Validate().ToAggregate(), want, "podTemplate")
	}
}

func TestAnAccessSpecThatIsTooLargeGetsOneShortError(t *testing.T) {
	names := make([]string, MaxSpecBytes)
	for _, resource := range []Access{&Database{Spec: DatabaseSpec{Schemas: names}}, &DatabaseUser{Spec: UserSpec{MemberOf: names}}} {
		errs := resource.Validate()
		require.Len(t, errs, 1)
		require.ErrorContains(t, errs[0], "may have 256 KiB")
	}
}
