// Package archives is a repository for an engine whose backup is one stream. In the folder of its epoch, a backup is
// LABEL.archive, compressed with Zstandard and then, with a passphrase, encrypted with age; and LABEL.json, which is written last.
package archives

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/klauspost/compress/zstd"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/bucket"
)

const (
	archiveSuffix = ".archive"
	entrySuffix   = ".json"
)

// shelf is a bucket's folder or a volume. A name is an epoch, a slash and a file.
type shelf interface {
	Epochs(ctx context.Context) ([]string, error)
	Files(ctx context.Context, epoch string) ([]string, error)
	Write(ctx context.Context, name string, content io.Reader, size int64) error
	Read(ctx context.Context, name string) (io.ReadCloser, error)
	Remove(ctx context.Context, name string) error
}

// Store has the part of backups.Tool that is about files.
type Store struct {
	shelf      shelf
	passphrase string
}

// Open is for an agent's pod.
func Open(place backups.Place, keys bucket.Keys) (*Store, error) {
	if place.Repository.S3 == nil {
		return &Store{volume(backups.VolumeFolder), keys.Passphrase}, nil
	}
	folder, err := bucket.Open(place.Cluster, place.Repository.S3, keys)
	return &Store{folder, keys.Passphrase}, err
}

// Epochs implements backups.Tool.
func (s *Store) Epochs(ctx context.Context) ([]string, error) { return s.shelf.Epochs(ctx) }

// List implements backups.Tool.
func (s *Store) List(ctx context.Context, epoch string) (listing backups.Listing, err error) {
	files, err := s.shelf.Files(ctx, epoch)
	for _, file := range files {
		if label, isEntry := strings.CutSuffix(file, entrySuffix); isEntry {
			content, err := s.shelf.Read(ctx, path.Join(epoch, file))
			if err != nil {
				return nil, err
			}
			var entry backups.Entry
			if err := errors.Join(json.NewDecoder(content).Decode(&entry), content.Close()); err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			entry.Epoch, entry.Label = epoch, label
			listing = append(listing, entry)
		}
	}
	return listing, err
}

// Remove implements backups.Tool.
func (s *Store) Remove(ctx context.Context, entry backups.Entry) error {
	name := path.Join(entry.Epoch, entry.Label)
	if err := s.shelf.Remove(ctx, name+entrySuffix); err != nil {
		return err
	}
	return s.shelf.Remove(ctx, name+archiveSuffix)
}

// Keep implements backups.Tool.
func (s *Store) Keep(ctx context.Context, epoch string, fulls int) error {
	listing, err := s.List(ctx, epoch)
	for _, entry := range listing.NewestFirst()[min(fulls, len(listing)):] {
		err = cmp.Or(err, s.Remove(ctx, entry))
	}
	return cmp.Or(err, s.tidy(ctx, epoch))
}

// tidy removes what a backup that was cut short has left. One backup runs at a time.
func (s *Store) tidy(ctx context.Context, epoch string) error {
	files, err := s.shelf.Files(ctx, epoch)
	if err != nil { // A part of the list may have a good archive without its entry.
		return err
	}
	for _, file := range files {
		label, isArchive := strings.CutSuffix(file, archiveSuffix)
		if isArchive && !slices.Contains(files, label+entrySuffix) || strings.HasSuffix(file, partialSuffix) {
			err = cmp.Or(err, s.shelf.Remove(ctx, path.Join(epoch, file)))
		}
	}
	return err
}

// meter counts what is written to it.
type meter struct {
	bytes int64
	tell  func(int64)
}

func (m *meter) Write(data []byte) (int, error) {
	if m.bytes += int64(len(data)); m.tell != nil {
		m.tell(m.bytes)
	}
	return len(data), nil
}

// Write stores what dump writes, and then lists it.
func (s *Store) Write(ctx context.Context, entry backups.Entry, progress func(int64), dump func(io.Writer) error) error {
	if err := s.tidy(ctx, entry.Epoch); err != nil {
		return err
	}
	name := path.Join(entry.Epoch, time.Now().UTC().Format("20060102-150405")+"F")
	plain, stored := &meter{tell: progress}, &meter{}
	reader, writer := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		err := s.pack(io.MultiWriter(writer, stored), func(w io.Writer) error { return dump(io.MultiWriter(w, plain)) })
		packed <- err
		_ = writer.CloseWithError(err) // It never fails.
	}()
	err := s.shelf.Write(ctx, name+archiveSuffix, reader, -1)
	_ = reader.CloseWithError(err)
	if err = cmp.Or(err, <-packed); err != nil {
		return err
	}
	entry.Ended, entry.DatabaseBytes, entry.StoredBytes = time.Now().UTC(), cmp.Or(entry.DatabaseBytes, plain.bytes), stored.bytes
	encoded, err := json.Marshal(entry)
	return cmp.Or(err, s.shelf.Write(ctx, name+entrySuffix, bytes.NewReader(encoded), int64(len(encoded))))
}

// workFactor has scrypt use 32 MiB.
const workFactor = 15

func (s *Store) pack(out io.Writer, dump func(io.Writer) error) (err error) {
	if s.passphrase != "" {
		recipient, _ := age.NewScryptRecipient(s.passphrase) // Only an empty one fails.
		recipient.SetWorkFactor(workFactor)
		encrypted, err := age.Encrypt(out, recipient)
		if err != nil {
			return err
		}
		return cmp.Or((&Store{}).pack(encrypted, dump), encrypted.Close())
	}
	compressed, err := zstd.NewWriter(out, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return err
	}
	return cmp.Or(dump(compressed), compressed.Close())
}

// Read gives restore what was dumped. It reads to the end, where the checksum is, whether or not restore does.
func (s *Store) Read(ctx context.Context, entry backups.Entry, progress func(int64), restore func(io.Reader) error) error {
	file, err := s.shelf.Read(ctx, path.Join(entry.Epoch, entry.Label+archiveSuffix))
	if err != nil {
		return err
	}
	defer file.Close()
	stored := &meter{}
	content := io.TeeReader(file, stored)
	if s.passphrase != "" {
		identity, _ := age.NewScryptIdentity(s.passphrase) // Only an empty one fails.
		if content, err = age.Decrypt(content, identity); err != nil {
			return fmt.Errorf("backup %s cannot be decrypted; check the passphrase: %w", entry.Label, err)
		}
	}
	plain, err := zstd.NewReader(content)
	if err != nil {
		return err
	}
	defer plain.Close()
	err = restore(io.TeeReader(plain, &meter{tell: progress}))
	if _, damage := io.Copy(io.Discard, plain); damage != nil {
		return fmt.Errorf("backup %s is damaged, or is encrypted in another way than the spec says: %w", entry.Label, damage)
	}
	if stored.bytes != entry.StoredBytes {
		return fmt.Errorf("backup %s is damaged: it has %d bytes of %d", entry.Label, stored.bytes, entry.StoredBytes)
	}
	return err
}
