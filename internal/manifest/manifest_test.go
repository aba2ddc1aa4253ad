package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/manifest"
)

func inYAML(name string) string {
	return fmt.Sprintf(`apiVersion: holdfast.dev/v1alpha1
kind: DatabaseCluster
metadata:
  name: %s
spec:
  version: 17
`, name)
}

func inJSON(name string) string {
	return fmt.Sprintf(`{"apiVersion": "holdfast.dev/v1alpha1", "kind": "DatabaseCluster", "metadata": {"name": %q}, "spec": {"version": "17"}}`, name)
}

func ofKind(kind, spec string) string {
	return fmt.Sprintf("{apiVersion: holdfast.dev/v1alpha1, kind: %s, spec: {%s}}", kind, spec)
}

func TestReadKeepsEveryKindInOrder(t *testing.T) {
	resources, err := manifest.Read(strings.NewReader(strings.Join([]string{
		ofKind("DatabaseUser", "name: a"), ofKind("DatabaseCluster", ""),
		"{kind: DatabaseList, items: [" + ofKind("Database", "name: b") + ", " + ofKind("Database", "") + "]}",
		"{kind: DatabaseUserList, items: [" + ofKind("DatabaseUser", "name: c") + "]}",
	}, "\n---\n")))
	require.NoError(t, err)
	var got []string
	for _, resource := range resources {
		text := fmt.Sprintf("%T", resource)
		if access, ok := resource.(v1alpha1.Access); ok {
			text += " " + access.NameOnServer()
		}
		got = append(got, text)
	}
	require.Equal(t, []string{"*v1alpha1.DatabaseUser a", "*v1alpha1.DatabaseCluster", "*v1alpha1.Database b", "*v1alpha1.Database ", "*v1alpha1.DatabaseUser c"}, got)
}

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	two := inYAML("a") + "---\n" + inYAML("b")
	crlf := strings.ReplaceAll(two, "\n", "\r\n")
	for name, file := range map[string]string{
		"several documents":    two,
		"no final line end":    strings.TrimSpace(two),
		"byte order mark":      "\ufeff" + two,
		"CRLF":                 crlf,
		"UTF-16 little-endian": utf16(unicode.LittleEndian, crlf),
		"UTF-16 big-endian":    utf16(unicode.BigEndian, two),
		"comments":             "# first\n" + inYAML("a # named") + "--- # next\n" + inYAML("b") + "# end",
		"empty documents":      "---\n\n---\n" + inYAML("a") + "---\n# nothing\n---\nnull\n---\n" + inYAML("b") + "---\n",
		"JSON documents":       "\ufeff" + inJSON("a") + "\n---\n" + inJSON("b"),
		"List":                 `{"apiVersion": "v1", "kind": "List", "items": [` + inJSON("a") + ",\n\t" + inJSON("b") + "]}",
		"DatabaseClusterList":  "kind: DatabaseClusterList\nitems:\n- " + inJSON("a") + "\n- " + inJSON("b"),
		"the largest file":     two + "#" + strings.Repeat(" ", manifest.MaxFileSize-len(two)-1),
	} {
		t.Run(name, func(t *testing.T) {
			clusters, err := manifest.Read(strings.NewReader(file))
			require.NoError(t, err)
			var got []string
			for _, cluster := range clusters {
				got = append(got, cluster.GetName()+" "+string(cluster.(*v1alpha1.DatabaseCluster).Spec.Version))
			}
			require.Equal(t, []string{"a 17", "b 17"}, got)
		})
	}
}

func TestReadKeepsUnquotedParametersAsText(t *testing.T) {
	clusters, err := manifest.Read(strings.NewReader(inYAML("a") + "  parameters: {a: off, b: 1.5, c: 2147483647, d: 32MB, e: 'off', f: ''}"))
	require.NoError(t, err)
	require.Equal(t, map[string]v1alpha1.Scalar{"a": "false", "b": "1.5", "c": "2147483647", "d": "32MB", "e": "off", "f": ""}, clusters[0].(*v1alpha1.DatabaseCluster).Spec.Parameters)
}

func TestReadKeepsTextThatLooksLikeSomethingElse(t *testing.T) {
	clusters, err := manifest.Read(strings.NewReader(inYAML("a") + "  image: sha256:1e999\n  source: {time: 2026-12-30T10:15:00+01:00}\n  parameters: {1: 1e6}"))
	require.NoError(t, err)
	require.Equal(t, v1alpha1.ClusterSpec{
		Version: "17", Image: "sha256:1e999", Parameters: map[string]v1alpha1.Scalar{"1": "1000000"},
		Source: &v1alpha1.Source{RestorePoint: v1alpha1.RestorePoint{Time: "2026-12-30T10:15:00+01:00"}},
	}, clusters[0].(*v1alpha1.DatabaseCluster).Spec)
}

func TestReadRefusesTheWholeFileAndSaysWhy(t *testing.T) {
	a := inYAML("a")
	for name, c := range map[string]struct{ file, want string }{
		"empty":                  {"", "there is no DatabaseCluster, Database or DatabaseUser in it"},
		"only comments":          {"# nothing\n---\n", "there is no DatabaseCluster, Database or DatabaseUser in it"},
		"prose":                  {"hello", "document 1: it is not a Kubernetes object"},
		"bad YAML":               {a + "\tinstances: 3", "document 1: yaml: line 7"},
		"unknown field":          {a + "---\n" + a + "  instanses: 3", `document 2: unknown field "spec.instanses"`},
		"field in another case":  {a + "  Instances: 3", `unknown field "spec.Instances"`},
		"duplicate field":        {a + "  version: 18", `key "version" already set`},
		"duplicate JSON field":   {strings.Replace(inJSON("a"), `"spec"`, `"spec": {}, "spec"`, 1), `"spec"`},
		"wrong type":             {a + "  instances: three", "spec.instances: must be of type int32, not a string"},
		"bad size":               {a + "  storage: {size: 10GB}", `spec.storage.size: "10GB" is not a quantity; write it as in 10Gi`},
		"bad limit":              {a + "  resources: {limits: {cpu: 1, memory: 1 Gi}}", `spec.resources.limits.memory: "1 Gi" is not a quantity`},
		"bad repository size":    {a + "  backups: {repositories: [{name: a}, {volume: {size: big}}]}", `spec.backups.repositories[1].volume.size: "big"`},
		"bad growth limit":       {a + "  storage: {autoGrow: {limit: 500GB}}", `spec.storage.autoGrow.limit: "500GB" is not a quantity`},
		"bad device count":       {a + "  resources: {limits: {example.com/disk: one}}", `spec.resources.limits.example.com/disk: "one"`},
		"endless size":           {a + "  storage: {size: 1e999999999}", `spec.storage.size: "1e999999999" is not a quantity`},
		"another kind":           {a + "---\napiVersion: v1\nkind: Secret", `document 2: its kind is "Secret" and not DatabaseCluster, Database or DatabaseUser; apply other kinds with kubectl`},
		"another kind in a List": {"kind: List\nitems: [" + inJSON("a") + ", {kind: Secret}]", `document 1: item 2: its kind is "Secret"`},
		"another version":        {strings.Replace(a, "v1alpha1", "v2", 1), `its apiVersion is "holdfast.dev/v2" and not holdfast.dev/v1alpha1`},
		"misspelt grant":         {ofKind("DatabaseUser", "grants: [{database: a, acess: read}]"), `unknown field "spec.grants[0].acess"`},
		"another kind's field":   {ofKind("Database", "grants: []"), `unknown field "spec.grants"`},
		"misspelt pooler":        {a + "  pooler: {instanses: 3}", `unknown field "spec.pooler.instanses"`},
		"too large":              {a + strings.Repeat("#", manifest.MaxFileSize-len(a)+1), "the file is larger than 16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			clusters, err := manifest.Read(strings.NewReader(c.file))
			require.ErrorContains(t, err, c.want)
			require.True(t, fault.IsFinal(err))
			require.Empty(t, clusters)
		})
	}
}

func TestStrictRefusesAFieldThatIsGivenTwice(t *testing.T) {
	err := manifest.Strict([]byte(`{"policy": "Retain", "policy": "Purge"}`), &v1alpha1.DeleteOptions{})
	require.EqualError(t, err, `duplicate field "policy"`)
}

func TestExamplesAreValid(t *testing.T) {
	examples, err := filepath.Glob("../../examples/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, examples)
	for _, name := range examples {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		resources, err := manifest.Read(strings.NewReader(string(text)))
		require.NoError(t, err)
		for _, resource := range resources {
			require.Empty(t, resource.(interface{ Validate() field.ErrorList }).Validate(), name)
		}
	}
}

func TestNothingAfterAJSONObjectIsDropped(t *testing.T) {
	_, err := manifest.Read(strings.NewReader(inJSON("a") + "\n" + inJSON("b")))
	require.ErrorContains(t, err, "did not find expected <document start>")
}
