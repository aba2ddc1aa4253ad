package postgres

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/holdfast-db/holdfast/internal/fault"
)

func FuzzPodTemplate(f *testing.F) {
	for _, seed := range []string{
		`{"metadata": {"labels": {"team": "shop"}}, "spec": {"nodeSelector": {"disk": "fast"}, "tolerations": [{"operator": "Exists"}]}}`,
		`{"spec": {"containers": [{"name": "database", "env": [{"name": "A", "value": "b"}]}, {"name": "exporter", "image": "exporter"}]}}`,
		`{"spec": {"containers": [{"name": "database", "$patch": "delete"}], "volumes": null}}`,
		`{"spec": {"serviceAccountName": "other", "hostPID": true}}`,
		`{"spec": {"containers": [null]}}`,
		`{"spec": {"containers": [{"name": {}}, {"name": []}]}}`,
		`{"spec": {"volumes": null}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, overlay []byte) {
		if json.Unmarshal(overlay, &map[string]any{}) != nil {
			t.Skip("the schema admits only an object")
		}
		spec := newSpec(t, "")
		base := render(t, spec).Instances[0].Set.Spec.Template
		spec.PodTemplate = &runtime.RawExtension{Raw: overlay}
		manifests, err := Engine{}.Render(newBlueprint(spec))
		if err != nil {
			require.True(t, fault.IsFinal(err), "%v", err)
			return
		}
		pod := manifests.Instances[0].Set.Spec.Template
		require.Subset(t, pod.Labels, base.Labels)
		require.Subset(t, pod.Spec.Volumes, base.Spec.Volumes)
		require.Equal(t, base.Spec.ServiceAccountName, pod.Spec.ServiceAccountName)
		require.False(t, pod.Spec.HostPID || pod.Spec.HostIPC || pod.Spec.HostNetwork)
	})
}
