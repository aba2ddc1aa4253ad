package manifest_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/manifest"
)

func asList(t *testing.T, resources []client.Object) []byte {
	list, err := json.Marshal(map[string]any{"kind": "List", "items": resources})
	require.NoError(t, err)
	return list
}

// A resource that was read means the same after it has been saved and read again.
func FuzzRead(f *testing.F) {
	examples, err := filepath.Glob("../../examples/*.yaml")
	require.NoError(f, err)
	require.NotEmpty(f, examples)
	for _, example := range examples {
		text, err := os.ReadFile(example)
		require.NoError(f, err)
		f.Add(text)
	}
	f.Add([]byte(inJSON("orders")))
	f.Add([]byte("\xef\xbb\xbf---\n" + inYAML("orders") + "---\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		resources, err := manifest.Read(bytes.NewReader(file))
		if err != nil {
			require.Empty(t, resources)
			return
		}
		require.NotEmpty(t, resources)
		saved := asList(t, resources)
		again, err := manifest.Read(bytes.NewReader(saved))
		require.NoError(t, err, "%s", saved)
		require.JSONEq(t, string(saved), string(asList(t, again)))
		for i, resource := range resources {
			if cluster, ok := resource.(*v1alpha1.DatabaseCluster); ok {
				require.Len(t, again[i].(*v1alpha1.DatabaseCluster).Validate(), len(cluster.Validate()))
			}
		}
	})
}
