// Package bucket reads and writes a cluster's folder in an S3 bucket.
package bucket

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
	"unicode"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
)

// The keys of a user's Secret.
const (
	KeyID        = "AWS_ACCESS_KEY_ID"
	KeySecret    = "AWS_SECRET_ACCESS_KEY"
	KeyAuthority = "ca.crt"
	// KeyPassphrase is in the Secret of an encrypted repository.
	KeyPassphrase = "passphrase"
)

// Keys open a bucket.
type Keys struct {
	ID, Secret string
	// Passphrase is empty unless the repository is encrypted.
	Passphrase string
	// Authority is empty where the system's authorities are to be trusted.
	Authority []byte
}

// ReadLine reads one key of a user's Secret. It drops the line end that echo and editors add.
func ReadLine(secret *corev1.Secret, key string) (string, error) {
	value := strings.TrimSpace(string(secret.Data[key]))
	if value == "" || strings.ContainsFunc(value, unicode.IsControl) {
		return "", fault.Final("Secret %s needs the key %s, with one line of text", secret.Name, key)
	}
	if strings.Trim(value, `"'`) != value || strings.Contains(value, "`") { // No configuration file could hold it.
		return "", fault.Final("key %s of Secret %s has quotes around it or a backtick in it; remove them", key, secret.Name)
	}
	return value, nil
}

// ReadKeys reads the user's Secret for a bucket.
func ReadKeys(secret *corev1.Secret) (Keys, error) {
	value := func(key string) string { return strings.TrimSpace(string(secret.Data[key])) }
	for _, key := range []string{KeyID, KeySecret} {
		if _, err := ReadLine(secret, key); err != nil {
			return Keys{}, err
		}
	}
	if value(KeyAuthority) != "" && !x509.NewCertPool().AppendCertsFromPEM(secret.Data[KeyAuthority]) {
		return Keys{}, fault.Final("key %s of Secret %s holds no PEM certificate", KeyAuthority, secret.Name)
	}
	return Keys{ID: value(KeyID), Secret: value(KeySecret), Authority: []byte(value(KeyAuthority))}, nil
}

// Folder is one cluster's part of a bucket.
type Folder struct {
	client *minio.Client
	s3     *v1alpha1.S3
	prefix string
}

// Open makes no request.
func Open(cluster names.Cluster, s3 *v1alpha1.S3, keys Keys) (*Folder, error) {
	config := &tls.Config{}
	if len(keys.Authority) > 0 {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(keys.Authority)
	}
	client, err := minio.New(s3.Host(), &minio.Options{
		Secure: true, Region: s3.Region, BucketLookup: minio.BucketLookupPath, MaxRetries: 2,
		Creds:     credentials.NewStaticV4(keys.ID, keys.Secret, ""),
		Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true},
	})
	return &Folder{client: client, s3: s3, prefix: cluster.BucketPrefix()}, err
}

// Epochs lists the epochs that have files, oldest first. It also shows that the bucket can be reached and opened.
func (f *Folder) Epochs(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var epochs []string
	for entry := range f.client.ListObjectsIter(ctx, f.s3.Bucket, minio.ListObjectsOptions{Prefix: f.prefix}) {
		if entry.Err != nil {
			return nil, f.describe(entry.Err)
		}
		// Some servers go on listing a folder that has been emptied.
		files, err := f.files(ctx, entry.Key, 1)
		if err != nil {
			return nil, err
		}
		if len(files) > 0 && entry.Key != f.prefix {
			epochs = append(epochs, path.Base(entry.Key))
		}
	}
	return epochs, f.describe(ctx.Err())
}

// RemoveSome deletes up to one request's worth of an epoch's files.
func (f *Folder) RemoveSome(ctx context.Context, epoch string) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	files, err := f.files(ctx, f.prefix+epoch+"/", 1000)
	if err != nil {
		return err
	}
	queue := make(chan minio.ObjectInfo, len(files))
	for _, file := range files {
		queue <- file
	}
	close(queue)
	for failure := range f.client.RemoveObjects(ctx, f.s3.Bucket, queue, minio.RemoveObjectsOptions{}) {
		err = failure.Err
	}
	return f.describe(err)
}

func (f *Folder) files(ctx context.Context, prefix string, limit int) ([]minio.ObjectInfo, error) {
	var files []minio.ObjectInfo
	for file := range f.client.ListObjectsIter(ctx, f.s3.Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true, MaxKeys: limit}) {
		if file.Err != nil {
			return nil, f.describe(file.Err)
		}
		if files = append(files, file); len(files) == limit {
			break
		}
	}
	return files, f.describe(ctx.Err()) // A listing that runs out of time just ends.
}

// describe names the bucket. Of a server's refusal it keeps the code alone, as the text may repeat a key.
func (f *Folder) describe(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[minio.ErrorResponse](err); ok {
		return fmt.Errorf("bucket %s at %s answers %s to the keys in Secret %s", f.s3.Bucket, f.s3.Host(), refusal.Code, f.s3.SecretName)
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("the certificate of %s is not trusted; put its authority in key %s of Secret %s: %w", f.s3.Host(), KeyAuthority, f.s3.SecretName, err)
	}
	return fmt.Errorf("bucket %s at %s cannot be reached: %w", f.s3.Bucket, f.s3.Host(), err)
}
