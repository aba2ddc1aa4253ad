package secrets

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// RefreshKeys brings Holdfast's copy of the buckets' keys up to date, and gets a change into the pods at once. The copy exists
// because the originals are often deleted along with the cluster, so an original that is missing or unusable leaves it
// as it is. Nothing is ever taken out of it: an undo needs the old keys.
func RefreshKeys(ctx context.Context, kube *k8s.Client, e engine.Engine, blueprint engine.Blueprint, pods []corev1.Pod) error {
	changed, err := Store{Kube: kube, Cluster: blueprint.Cluster, Epoch: blueprint.Epoch}.copyKeys(ctx, e, blueprint)
	for _, pod := range pods {
		if changed && err == nil {
			err = kube.Touch(ctx, &pod, names.AnnotationTouched)
		}
	}
	return err
}

func (s Store) copyKeys(ctx context.Context, e engine.Engine, blueprint engine.Blueprint) (bool, error) {
	return s.put(ctx, s.Cluster.KeysSecret(), func(d data) error {
		for i, repository := range blueprint.Spec.Backups.Repositories {
			if repository.S3 == nil {
				continue
			}
			source := repository.S3.SecretName
			var original corev1.Secret
			if _, err := s.Kube.Find(ctx, s.Cluster.Key(source), &original); err != nil {
				return err
			}
			keys, unusable := bucket.ReadKeys(&original)
			if unusable != nil {
				keys = copied(d, source)
			}
			files, err := e.KeyFiles(blueprint, i, keys)
			if err != nil {
				return err
			}
			maps.Copy(d, files)
			d[names.Copied(source, bucket.KeyID)], d[names.Copied(source, bucket.KeySecret)] = []byte(keys.ID), []byte(keys.Secret)
			d[names.Copied(source, bucket.KeyAuthority)] = keys.Authority
		}
		return nil
	})
}

func copied(d data, source string) bucket.Keys {
	return bucket.Keys{
		ID: string(d[names.Copied(source, bucket.KeyID)]), Secret: string(d[names.Copied(source, bucket.KeySecret)]),
		Authority: d[names.Copied(source, bucket.KeyAuthority)],
	}
}

// Bucket opens a bucket with the copied keys. It is nil if they were never copied, and so nothing was written there.
func (s Store) Bucket(ctx context.Context, s3 *v1alpha1.S3) (*bucket.Folder, error) {
	var secret corev1.Secret
	_, err := s.Kube.Find(ctx, s.Cluster.Key(s.Cluster.KeysSecret()), &secret)
	if keys := copied(secret.Data, s3.SecretName); keys.ID != "" {
		return bucket.Open(s.Cluster, s3, keys)
	}
	return nil, err
}
