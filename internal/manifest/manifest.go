// Package manifest reads DatabaseClusters from files as people save them.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	goyaml "go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// MaxFileSize is room for thousands of clusters.
const MaxFileSize = 16 << 20

// Read decodes every DatabaseCluster in a YAML or JSON file. Any fault refuses the whole file.
func Read(file io.Reader) ([]*v1alpha1.DatabaseCluster, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxFileSize {
		return nil, fault.Final("the file is larger than %d MiB", MaxFileSize>>20)
	}
	var clusters []*v1alpha1.DatabaseCluster
	documents := goyaml.NewDecoder(bytes.NewReader(text))
	documents.SetStrict(true)
	for number := 1; ; number++ {
		document, err := next(documents)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			clusters, err = decode(clusters, document)
		}
		if err != nil {
			return nil, fault.Final("document %d: %w", number, err)
		}
	}
	if len(clusters) == 0 {
		return nil, fault.Final("there is no DatabaseCluster in it")
	}
	return clusters, nil
}

// next reads a document as JSON.
func next(documents *goyaml.Decoder) ([]byte, error) {
	var document any
	if err := documents.Decode(&document); err != nil {
		return nil, err
	}
	text, err := goyaml.Marshal(document)
	if err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(text)
}

func decode(clusters []*v1alpha1.DatabaseCluster, document []byte) ([]*v1alpha1.DatabaseCluster, error) {
	var head *struct {
		metav1.TypeMeta `json:",inline"`
		Items           []json.RawMessage `json:"items"`
	}
	err := json.Unmarshal(document, &head)
	switch {
	case err != nil:
		return nil, errors.New("it is not a Kubernetes object")
	case head == nil:
		return clusters, nil
	case head.Kind == "List" || head.Kind == "DatabaseClusterList":
		for _, item := range head.Items {
			if clusters, err = decode(clusters, item); err != nil {
				break
			}
		}
		return clusters, err
	case head.Kind != "DatabaseCluster":
		return nil, fmt.Errorf("its kind is %q and not DatabaseCluster; apply other kinds with kubectl", head.Kind)
	case head.APIVersion != v1alpha1.GroupVersion.String():
		return nil, fmt.Errorf("its apiVersion is %q and not %s", head.APIVersion, v1alpha1.GroupVersion)
	}
	cluster := &v1alpha1.DatabaseCluster{}
	if err := Strict(document, cluster); err != nil {
		return nil, err
	}
	return append(clusters, cluster), nil
}

// Strict decodes JSON, and refuses a field that is unknown or given twice.
func Strict[T any](data []byte, into *T) error {
	faults, err := kjson.UnmarshalStrict(data, into)
	if err == nil {
		return errors.Join(faults...)
	}
	if path, value := badQuantity("", data); path != "" {
		return fmt.Errorf("%s: %s is not a quantity; write it as in 10Gi, 512Mi or 100m", path, value)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return fmt.Errorf("%s: must be of type %s, not a %s", mismatch.Field, mismatch.Type.Kind(), mismatch.Value)
	}
	return err
}
