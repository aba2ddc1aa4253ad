package postgres

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

func renderWithOverlay(overlay string) (*engine.Manifests, error) {
	spec := v1alpha1.ClusterSpec{
		Engine: "postgres", Version: "17", Instances: 1, Storage: v1alpha1.Volume{Size: resource.MustParse("1Gi")},
		Backups:     v1alpha1.Backups{Repositories: []v1alpha1.Repository{{Name: "near", Volume: &v1alpha1.Volume{Size: resource.MustParse("1Gi")}}}},
		PodTemplate: &runtime.RawExtension{Raw: []byte(`{"spec": {` + overlay + `}}`)},
	}
	return Engine{}.Render(engine.Blueprint{
		Cluster: names.Cluster{Namespace: "shop", Name: "db"}, Spec: spec.WithDefaults(), Epoch: "e1", DefaultImage: "image", InstanceNames: []string{"db-1"},
	})
}

func TestAnOverlayCanNeitherMoveTheDataNorLeaveThePod(t *testing.T) {
	mount := func(path string) string {
		return `"volumes": [{"name": "x", "emptyDir": {}}], "containers": [{"name": "database", "volumeMounts": [{"name": "x", "mountPath": "` + path + `"}]}]`
	}
	for overlay, cause := range map[string]string{
		mount("/data"):          "needs /data as it is",
		mount("data/postgres/"): "needs /data as it is",
		`"volumes": [{"name": "data", "emptyDir": {}}]`:               `volume name "data" is taken`,
		`"volumes": [{"name": "tls", "secret": {"secretName": "x"}}]`: `volume name "tls" is taken`,
		`"volumes": [{"name": "x", "hostPath": {"path": "/"}}]`:       "hostPath",
		`"hostPID": true`:                  "host namespaces",
		`"serviceAccountName": "holdfast"`: "service account",
	} {
		_, err := renderWithOverlay(overlay)
		require.ErrorContains(t, err, cause, overlay)
	}
	_, err := renderWithOverlay(mount("/database"))
	require.NoError(t, err)
}

func TestAnEditedRecordReachesNoFurtherThanItsCluster(t *testing.T) {
	for cause, edit := range map[string]func(*engine.Manifests){
		"not the cluster's": func(m *engine.Manifests) { m.Shared.Services[0].Namespace = "kube-system" },
		"binds more":        func(m *engine.Manifests) { m.Shared.Bindings[0].RoleRef.Kind = "ClusterRole" },
		"grants more":       func(m *engine.Manifests) { m.Shared.Roles[0].Rules[0].Resources = []string{"secrets"} },
		"host namespaces":   func(m *engine.Manifests) { m.RepositoryHost.Set.Spec.Template.Spec.HostPID = true },
		"incomplete":        func(m *engine.Manifests) { m.Instances[0].Set = nil },
		"empty object":      func(m *engine.Manifests) { m.Shared.Services[0] = nil },
	} {
		manifests, err := renderWithOverlay("")
		require.NoError(t, err)
		require.NoError(t, manifests.Confined(manifests.Cluster))
		edit(manifests)
		require.ErrorContains(t, manifests.Confined(manifests.Cluster), cause)
	}
}
