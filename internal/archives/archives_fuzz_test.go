package archives

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/backups"
)

// oneFile is a shelf on which every name has the same content.
type oneFile struct {
	shelf
	content []byte
}

func (o oneFile) Read(context.Context, string) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(o.content)), nil
}

func (oneFile) Files(context.Context, string) ([]string, error) {
	return []string{"F" + entrySuffix}, nil
}

// A restore gets what was dumped, or an error, whatever part of the file was overwritten or cut out.
func FuzzDamagedArchive(f *testing.F) {
	f.Add([]byte("some documents, some documents"), uint(0), uint(0), []byte{})
	f.Add([]byte("some documents"), uint(12), uint(1), []byte{0})
	f.Add([]byte("some documents"), uint(0), uint(1000), []byte{})
	f.Add([]byte{}, uint(4), uint(0), []byte("more"))
	f.Fuzz(func(t *testing.T, dumped []byte, at, cut uint, inserted []byte) {
		var packed, restored bytes.Buffer
		require.NoError(t, new(Store).pack(&packed, func(w io.Writer) error {
			_, err := w.Write(dumped)
			return err
		}))
		file := packed.Bytes()
		at %= uint(len(file) + 1)
		damaged := slices.Concat(file[:at], inserted, file[at+min(cut, uint(len(file))-at):])
		store := Store{shelf: oneFile{content: damaged}}
		err := store.Read(t.Context(), backups.Entry{StoredBytes: int64(len(file))}, nil, func(r io.Reader) error {
			_, err := restored.ReadFrom(r)
			return err
		})
		if err == nil || bytes.Equal(file, damaged) {
			require.NoError(t, err)
			require.Equal(t, string(dumped), restored.String())
		}
	})
}

// Retention deletes by an entry's epoch and label, so the file's content must not choose them.
func FuzzEntry(f *testing.F) {
	for _, seed := range []string{`{"label": "F", "ended": "2026-12-30T09:15:00Z", "storedBytes": 9}`, `{"label": "../other", "epoch": "e2"}`, `{`, ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		store := Store{shelf: oneFile{content: content}}
		listing, err := store.List(t.Context(), "e1")
		if err != nil {
			require.ErrorContains(t, err, "F"+entrySuffix)
			return
		}
		require.Len(t, listing, 1)
		require.Equal(t, []string{"e1", "F"}, []string{listing[0].Epoch, listing[0].Label})
	})
}
