package pgbackrest

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
)

func FuzzInfo(f *testing.F) {
	for _, seed := range []string{
		`[{"status": {"code": 0}, "backup": [{"label": "F", "type": "full", "archive": {"stop": "0000000A0000000100000003"}, "lsn": {"stop": "1/3000158"},
		  "annotation": {"holdfast-since": "2026-12-30T09:15:00Z"}, "timestamp": {"start": 100, "stop": 110}}]}]`,
		`[{"status": {"code": 2}}]`, `[{"status": {"code": 99}, "repo": [{"status": {"message": "[CryptoError] no"}}]}]`, `[]`, `null`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		var listing backups.Listing
		info, err := parseInfo(output)
		if err == nil {
			listing, err = info.listing("e1")
		}
		if err != nil {
			require.Empty(t, listing)
			return
		}
		require.Contains(t, string(output), "{", "no answer was taken for an empty repository")
		require.Len(t, listing, len(info.Backup))
		for i, entry := range listing {
			require.Equal(t, []string{"e1", info.Backup[i].Label}, []string{entry.Epoch, entry.Label})
			require.NotEqual(t, info.Backup[i].Type == "full", entry.Type == v1alpha1.Incremental)
		}
	})
}

// The headers of a request name a key, and follow the cause.
func FuzzErrorsLeaveOutHeaders(f *testing.F) {
	f.Add("HTTP request failed with 403 (Forbidden):")
	f.Add("unable to load info file\nP00   WARN: again")
	f.Fuzz(func(t *testing.T, cause string) {
		const key = "hunter2"
		if strings.Contains(cause, key) {
			t.Skip("the cause is shown")
		}
		message := cause + "\n    *** Request Headers ***:\n    authorization: " + key
		var info stanzaInfo
		encoded, err := json.Marshal(message)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(`{"repo": [{"status": {"message": `+string(encoded)+`}}]}`), &info))
		for _, err := range []error{info.trouble(), failure("backup", &exec.ExitError{}, []byte("P00  ERROR: [039]: "+message))} {
			require.NotContains(t, err.Error(), key)
			require.NotContains(t, err.Error(), "\n")
		}
	})
}
