package archives

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/backups"
)

var (
	passphrases = map[string]string{"plain": "", "encrypted": "hunter2"}
	// dumped spans several blocks of both formats, and does not shrink.
	dumped = func() []byte {
		data := make([]byte, 300<<10)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
		return data
	}()
)

// folder is a store on a volume.
type folder struct {
	*Store
	t    *testing.T
	root string
}

func newFolder(t *testing.T, passphrase string) folder {
	root := t.TempDir()
	return folder{&Store{volume(root), passphrase}, t, root}
}

func dump(w io.Writer) error {
	_, err := w.Write(dumped)
	return err
}

func (f folder) list(epoch string) backups.Listing {
	listing, err := f.List(f.t.Context(), epoch)
	require.NoError(f.t, err)
	return listing.NewestFirst()
}

func (f folder) files(epoch string) []string {
	files, err := f.shelf.Files(f.t.Context(), epoch)
	require.NoError(f.t, err)
	return files
}

// backUp returns the new entry and its archive's file.
func (f folder) backUp(epoch string) (backups.Entry, string) {
	entry := backups.Entry{ID: "uid"}
	entry.Epoch = epoch
	require.NoError(f.t, f.Write(f.t.Context(), entry, nil, dump))
	entry = f.list(epoch)[0]
	return entry, filepath.Join(f.root, epoch, entry.Label+archiveSuffix)
}

func skim(io.Reader) error { return nil }

func TestWhatWasDumpedIsRestored(t *testing.T) {
	for name, passphrase := range passphrases {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, passphrase)
			entry, file := f.backUp("e1")
			stored, err := os.ReadFile(file)
			require.NoError(t, err)
			require.Equal(t, passphrase == "", bytes.Contains(stored, dumped[100:200]))
			require.Equal(t, []any{"uid", int64(len(dumped)), int64(len(stored))}, []any{entry.ID, entry.DatabaseBytes, entry.StoredBytes})

			var restored bytes.Buffer
			var progress int64
			require.NoError(t, f.Read(t.Context(), entry, func(n int64) { progress = n }, func(r io.Reader) error {
				_, err := restored.ReadFrom(r)
				return err
			}))
			require.True(t, bytes.Equal(dumped, restored.Bytes()))
			require.Equal(t, entry.DatabaseBytes, progress)
			require.ErrorIs(t, f.Read(t.Context(), entry, nil, func(io.Reader) error { return io.ErrNoProgress }), io.ErrNoProgress)
		})
	}
}

func TestAnotherPassphraseIsAnError(t *testing.T) {
	for _, c := range []struct{ written, read, want string }{
		{"one", "two", "check the passphrase"}, {"", "two", "check the passphrase"}, {"one", "", "encrypted in another way"},
	} {
		f := newFolder(t, c.written)
		entry, _ := f.backUp("e1")
		f.passphrase = c.read
		require.ErrorContains(t, f.Read(t.Context(), entry, nil, skim), c.want, c)
	}
}

func TestFailingDumpLeavesNothing(t *testing.T) {
	for name, passphrase := range passphrases {
		f, entry := newFolder(t, passphrase), backups.Entry{}
		entry.Epoch = "e1"
		err := f.Write(t.Context(), entry, nil, func(w io.Writer) error { return errors.Join(dump(w), io.ErrNoProgress) })
		require.ErrorIs(t, err, io.ErrNoProgress, name)
		require.Empty(t, f.list("e1"), name)
		require.Empty(t, f.files("e1"), name)
	}
}

func TestDamageIsAnErrorThoughTheRestoreDoesNotNotice(t *testing.T) {
	for name, passphrase := range passphrases {
		f := newFolder(t, passphrase)
		entry, file := f.backUp("e1")
		whole, err := os.ReadFile(file)
		require.NoError(t, err)
		flipped := slices.Clone(whole)
		flipped[len(whole)/2] ^= 1
		for damage, content := range map[string][]byte{
			"a bit flipped": flipped, "only two bytes": whole[:2], "only half": whole[:len(whole)/2], "a byte short": whole[:len(whole)-1], "four bytes short": whole[:len(whole)-4],
		} {
			t.Run(name+", "+damage, func(t *testing.T) {
				require.NoError(t, os.WriteFile(file, content, 0o600))
				for _, restore := range []func(io.Reader) error{skim, func(r io.Reader) error { _, _ = io.Copy(io.Discard, r); return nil }} {
					require.ErrorContains(t, f.Read(t.Context(), entry, nil, restore), "backup "+entry.Label)
				}
			})
		}
	}
}

func TestKeepRemovesTheOldestOfItsEpoch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFolder(t, "")
		f.backUp("e2")
		for range 3 {
			time.Sleep(time.Hour)
			f.backUp("e1")
		}
		all := f.list("e1")
		for _, c := range []struct{ keep, left int }{{5, 3}, {3, 3}, {1, 1}} {
			require.NoError(t, f.Keep(t.Context(), "e1", c.keep))
			require.Equal(t, all[:c.left], f.list("e1"))
			require.Len(t, f.files("e1"), 2*c.left)
		}
		require.NoError(t, f.Remove(t.Context(), all[0]))
		epochs, err := f.Epochs(t.Context())
		require.NoError(t, err)
		require.Equal(t, []string{"e2"}, epochs)
	})
}

func TestWhatWasCutShortIsTidiedAway(t *testing.T) {
	for name, tidy := range map[string]func(folder){
		"Keep":  func(f folder) { require.NoError(t, f.Keep(t.Context(), "e1", 5)) },
		"Write": func(f folder) { f.backUp("e1") },
	} {
		f := newFolder(t, "")
		kept, left := []string{"a.archive", "a.json", "notes"}, []string{"b.archive", "b.json.partial", "c.archive.partial"}
		for _, file := range slices.Concat(kept, left) {
			require.NoError(t, f.shelf.Write(t.Context(), "e1/"+file, strings.NewReader("{}"), -1))
		}
		require.Len(t, f.list("e1"), 1)
		tidy(f)
		require.Subset(t, f.files("e1"), kept, name)
		for _, file := range left {
			require.NotContains(t, f.files("e1"), file, name)
		}
	}
}

func TestArchiveThatIsTruncatedToNothingIsAnError(t *testing.T) {
	for name, passphrase := range passphrases {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, passphrase)
			entry, file := f.backUp("e1")
			require.NoError(t, os.Truncate(file, 0))
			require.ErrorContains(t, f.Read(t.Context(), entry, nil, skim), "backup "+entry.Label)
		})
	}
}

// faltering fails after the first file of a list, as reading a folder can.
type faltering struct{ shelf }

func (f faltering) Files(ctx context.Context, epoch string) ([]string, error) {
	files, err := f.shelf.Files(ctx, epoch)
	return files[:1], errors.Join(err, io.ErrUnexpectedEOF)
}

func TestAListThatBreaksOffCostsNoBackup(t *testing.T) {
	f := newFolder(t, "")
	entry, _ := f.backUp("e1")
	broken := &Store{shelf: faltering{f.shelf}}
	require.ErrorIs(t, broken.Keep(t.Context(), "e1", 1), io.ErrUnexpectedEOF)
	require.ErrorIs(t, broken.Write(t.Context(), entry, nil, dump), io.ErrUnexpectedEOF)
	require.NoError(t, f.Read(t.Context(), entry, nil, skim))
}
