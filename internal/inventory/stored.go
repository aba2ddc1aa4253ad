package inventory

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// stored is a ConfigMap that holds one value as JSON. A ConfigMap holds 1 MiB, so that is compressed.
type stored struct{ corev1.ConfigMap }

// These are more than Holdfast writes, and keep a ConfigMap that someone has edited from filling the worker's memory.
const (
	maxBytes   = 16 << 20
	maxObjects = 30000
)

// maxZipped leaves room in a ConfigMap for the rest of a record.
const maxZipped = 1<<20 - 64<<10

func tooLarge(text []byte) bool {
	return len(text) > maxBytes || bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("null")) > maxObjects
}

func zip(text []byte) ([]byte, error) {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := writer.Write(text)
	err = errors.Join(err, writer.Close())
	return zipped.Bytes(), err
}

func (s *stored) read(ctx context.Context, kube *k8s.Client, cluster names.Cluster, name string) error {
	exists, err := kube.Find(ctx, cluster.Key(name), &s.ConfigMap)
	if !exists || !cluster.Owns(s) {
		s.ConfigMap = corev1.ConfigMap{ObjectMeta: cluster.Meta(name)}
	}
	return err
}

func decode[T Record | Catalog](s stored, key string, into *T) error {
	if s.UID == "" {
		return nil
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(s.BinaryData[key]))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(unzipped, maxBytes+1))
	if err != nil {
		return err
	}
	if tooLarge(text) {
		return errors.New("it is too large")
	}
	return json.Unmarshal(text, into)
}

func save[T Record | Catalog](ctx context.Context, kube *k8s.Client, s *stored, key string, value *T) error {
	text, encodeErr := json.Marshal(value)
	zipped, err := zip(text)
	if err := errors.Join(encodeErr, err); err != nil {
		return fmt.Errorf("encode ConfigMap %s: %w", s.Name, err)
	}
	s.BinaryData = map[string][]byte{key: zipped}
	if s.UID == "" {
		return kube.Create(ctx, &s.ConfigMap)
	}
	return kube.Update(ctx, &s.ConfigMap)
}

func (s *stored) remove(ctx context.Context, kube *k8s.Client) error {
	if s.UID == "" {
		return nil
	}
	return kube.Remove(ctx, &s.ConfigMap)
}
