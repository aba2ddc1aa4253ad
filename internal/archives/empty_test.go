package archives

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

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
