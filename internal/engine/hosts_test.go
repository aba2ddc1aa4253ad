package engine_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/names"
)

func TestEachPublishedServiceIsExportedAndInTheCertificate(t *testing.T) {
	db := names.Cluster{Namespace: "shop", Name: "db"}
	for text, published := range map[string][]string{
		"{engine: postgres, version: 17}":             {"db-rw", "db-ro"},
		"{engine: postgres, version: 17, pooler: {}}": {"db-rw", "db-ro", "db-pooler"},
		"{engine: mongodb, version: 8}":               {"db-rw", "db-ro", "db-1", "db-3", "db-7"},

		"{engine: postgres, version: 17, backups: {repositories: [{name: near, volume: {size: 1Gi}}]}}": {"db-rw", "db-ro"},
	} {
		t.Run(text, func(t *testing.T) {
			spec := &v1alpha1.ClusterSpec{Instances: 3}
			require.NoError(t, yaml.UnmarshalStrict([]byte(text), spec))
			render := func(export bool) *engine.Manifests {
				spec.ExportServices = export
				b := engine.Blueprint{Cluster: db, Spec: spec.WithDefaults(), Epoch: "e1", DefaultImage: "image", InstanceNames: []string{"db-1", "db-3", "db-7"}}
				e, err := engines.For(b.Spec)
				require.NoError(t, err)
				m, err := engine.Render(e, b)
				require.NoError(t, err)
				require.NoError(t, m.Confined(db))
				require.Subset(t, m.ServerHosts(), m.PublishedHosts())
				return m
			}
			off, on := render(false), render(true)
			require.Empty(t, off.Shared.Exports)
			var exported []string
			for _, export := range on.Shared.Exports {
				exported = append(exported, export.Name)
				require.Contains(t, on.All(), export)
				require.Contains(t, on.PublishedHosts(), export.Name+".shop.svc.clusterset.local")
				require.NotContains(t, off.ServerHosts(), export.Name+".shop.svc.clusterset.local")
			}
			require.ElementsMatch(t, published, exported)
		})
	}
}
