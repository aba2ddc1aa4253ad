package bucket

import (
	"context"
	"io"
	"path"

	"github.com/minio/minio-go/v7"
)

// partSize is held in memory. S3 takes 10,000 parts, so a file can have 1.25 TiB.
const partSize = 128 << 20

// Write stores a file, which appears whole or not at all. Size is -1 if it is not known.
func (f *Folder) Write(ctx context.Context, name string, content io.Reader, size int64) error {
	_, err := f.client.PutObject(ctx, f.s3.Bucket, f.prefix+name, content, size, minio.PutObjectOptions{PartSize: partSize})
	return f.describe(err)
}

// Read opens a file.
func (f *Folder) Read(ctx context.Context, name string) (io.ReadCloser, error) {
	object, err := f.client.GetObject(ctx, f.s3.Bucket, f.prefix+name, minio.GetObjectOptions{})
	return object, f.describe(err)
}

// Files names those of an epoch.
func (f *Folder) Files(ctx context.Context, epoch string) (found []string, err error) {
	files, err := f.files(ctx, f.prefix+epoch+"/", 0)
	for _, file := range files {
		found = append(found, path.Base(file.Key))
	}
	return found, err
}

// Remove deletes a file, if it exists.
func (f *Folder) Remove(ctx context.Context, name string) error {
	return f.describe(f.client.RemoveObject(ctx, f.s3.Bucket, f.prefix+name, minio.RemoveObjectOptions{}))
}
