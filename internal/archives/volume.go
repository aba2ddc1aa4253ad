package archives

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const partialSuffix = ".partial"

// volume is a folder. It implements shelf.
type volume string

func (v volume) Epochs(ctx context.Context) ([]string, error) { return v.Files(ctx, "") }

func (v volume) Files(_ context.Context, epoch string) (found []string, err error) {
	entries, err := os.ReadDir(filepath.Join(string(v), epoch))
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return found, err
}

// Write returns once the file would outlast a crash.
func (v volume) Write(_ context.Context, name string, content io.Reader, _ int64) error {
	name = filepath.Join(string(v), name)
	if err := os.MkdirAll(filepath.Dir(name), 0o750); err != nil {
		return err
	}
	file, err := os.Create(name + partialSuffix)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	folder, err := os.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(file.Name(), name), folder.Sync(), folder.Close())
}

func (v volume) Read(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(filepath.Join(string(v), name))
}

func (v volume) Remove(_ context.Context, name string) error {
	name = filepath.Join(string(v), name)
	err := os.RemoveAll(name)
	_ = os.Remove(filepath.Dir(name)) // That works once it is empty.
	return err
}
