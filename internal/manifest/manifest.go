// Package manifest reads resources from files as people save them.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	goyaml "go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// MaxFileSize is room for thousands of resources.
const MaxFileSize = 16 << 20

// Read decodes every DatabaseCluster, Database and DatabaseUser in a YAML or JSON file. Any fault refuses the whole file.
func Read(file io.Reader) ([]client.Object, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxFileSize {
		return nil, fault.Final("the file is larger than %d MiB", MaxFileSize>>20)
	}
	var resources []client.Object
	documents := goyaml.NewDecoder(bytes.NewReader(text))
	documents.SetStrict(true)
	for number := 1; ; number++ {
		document, err := next(documents)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			resources, err = decode(resources, document)
		}
		if err != nil {
			return nil, fault.Final("document %d: %w", number, err)
		}
	}
	if len(resources) == 0 {
		return nil, fault.Final("there is no DatabaseCluster, Database or DatabaseUser in it")
	}
	return resources, nil
}

// next reads a document as JSON.
func next(documents *goyaml.Decoder) ([]byte, error) {
	var document any
	if err := documents.Decode(&document); err != nil {
		return nil, err
	}
	return json.Marshal(withTextKeys(document))
}

// withTextKeys is what sigs.k8s.io/yaml does to text. Going back to text for it would take several times the memory.
func withTextKeys(value any) any {
	switch value := value.(type) {
	case map[any]any:
		object := make(map[string]any, len(value))
		for key, child := range value {
			object[fmt.Sprint(key)] = withTextKeys(child)
		}
		return object
	case []any:
		for i, child := range value {
			value[i] = withTextKeys(child)
		}
	}
	return value
}

func decode(resources []client.Object, document []byte) ([]client.Object, error) {
	var head *struct {
		metav1.TypeMeta `json:",inline"`
		Items           []json.RawMessage `json:"items"`
	}
	err := json.Unmarshal(document, &head)
	switch {
	case err != nil:
		return nil, errors.New("it is not a Kubernetes object")
	case head == nil:
		return resources, nil
	case head.Kind == "List" || strings.HasSuffix(head.Kind, "List") && kinds[strings.TrimSuffix(head.Kind, "List")] != nil:
		for i, item := range head.Items {
			if resources, err = decode(resources, item); err != nil {
				return nil, fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		return resources, nil
	case kinds[head.Kind] == nil:
		return nil, fmt.Errorf("its kind is %q and not DatabaseCluster, Database or DatabaseUser; apply other kinds with kubectl", head.Kind)
	case head.APIVersion != v1alpha1.GroupVersion.String():
		return nil, fmt.Errorf("its apiVersion is %q and not %s", head.APIVersion, v1alpha1.GroupVersion)
	}
	resource := kinds[head.Kind].DeepCopyObject().(client.Object)
	if err := Strict(document, &resource); err != nil {
		return nil, err
	}
	return append(resources, resource), nil
}

var kinds = map[string]client.Object{"DatabaseCluster": &v1alpha1.DatabaseCluster{}, "Database": &v1alpha1.Database{}, "DatabaseUser": &v1alpha1.DatabaseUser{}}

// Strict decodes JSON, and refuses a field that is unknown or given twice.
func Strict[T any](data []byte, into *T) error {
	if longExponent.Match(data) {
		if err := checkQuantities(data); err != nil {
			return err
		}
	}
	faults, err := kjson.UnmarshalStrict(data, into)
	if err == nil {
		return errors.Join(faults...)
	}
	if err := checkQuantities(data); err != nil {
		return err
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return fmt.Errorf("%s: must be of type %s, not a %s", mismatch.Field, mismatch.Type.Kind(), mismatch.Value)
	}
	return err
}
