package pgbackrest

import (
	"encoding/json"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
)

const idAnnotation = "holdfast-id"

type stanzaInfo struct {
	Backups []struct {
		Label       string            `json:"label"`
		Annotations map[string]string `json:"annotation"`
		Info        struct {
			Size       int64 `json:"size"`
			Repository struct {
				Delta int64 `json:"delta"`
			} `json:"repository"`
		} `json:"info"`
	} `json:"backup"`
}

// ReadBackup finds the newest backup with the given ID in the output of `pgbackrest info --output=json`.
func ReadBackup(info []byte, id string) (v1alpha1.StoredBackup, error) {
	var (
		stanzas []stanzaInfo
		stored  v1alpha1.StoredBackup
	)
	if err := json.Unmarshal(info, &stanzas); err != nil {
		return stored, fault.Final("the repository's list of backups cannot be read: %w", err)
	}
	for _, stanza := range stanzas {
		for _, backup := range stanza.Backups {
			if backup.Annotations[idAnnotation] == id {
				stored = v1alpha1.StoredBackup{Label: backup.Label, DatabaseBytes: backup.Info.Size, StoredBytes: backup.Info.Repository.Delta}
			}
		}
	}
	if stored.Label == "" {
		return stored, fault.Final("the repository does not list the backup that was just taken")
	}
	return stored, nil
}
