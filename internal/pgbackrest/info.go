package pgbackrest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// The annotations of a backup. They are stored, so they are never renamed.
const (
	idAnnotation     = "holdfast-id"
	sinceAnnotation  = "holdfast-since"
	formatAnnotation = "holdfast-format"
)

// stanzaInfo is the output of `pgbackrest info --output=json`.
type stanzaInfo struct {
	Status struct {
		Code int
		Lock struct {
			Backup struct {
				Size int64
				Done int64 `json:"size-cplt"`
			}
		}
	}
	Repo   []struct{ Status struct{ Message string } }
	Backup []struct {
		Label, Type, Prior string
		Error              bool
		Annotation         map[string]string
		Archive            struct{ Stop string }
		LSN                struct{ Stop string }
		Timestamp          struct{ Start, Stop int64 }
		Info               struct {
			Size       int64
			Repository struct{ Delta int64 }
		}
	}
}

// The codes of a stanza's status.
const (
	statusOK        = 0
	statusNoPath    = 1
	statusNoBackups = 2
	statusNoData    = 3
)

var (
	undecipherable    = regexp.MustCompile(`CryptoError|FormatError`)
	errUndecipherable = fault.Final("its list of backups is damaged, or is encrypted in another way than the spec says; check the passphrase")
)

func (t *Tool) info(ctx context.Context, epoch string) (stanzaInfo, error) {
	data, err := t.output(ctx, epoch, "info", "--output=json")
	if err != nil {
		return stanzaInfo{}, err
	}
	return parseInfo(data)
}

func parseInfo(data []byte) (stanzaInfo, error) {
	var stanzas [1]*stanzaInfo
	switch err := json.Unmarshal(data, &stanzas); {
	case err != nil && undecipherable.Match(data): // Its message may quote bytes that JSON cannot hold.
		return stanzaInfo{}, errUndecipherable
	case err != nil:
		return stanzaInfo{}, err
	case stanzas[0] == nil: // It names the stanza even if that is missing.
		return stanzaInfo{}, errors.New("pgbackrest info: its answer has no stanza")
	}
	return *stanzas[0], nil
}

// List implements backups.Tool.
func (t *Tool) List(ctx context.Context, epoch string) (backups.Listing, error) {
	info, err := t.info(ctx, epoch)
	if err != nil {
		return nil, err
	}
	return info.listing(epoch)
}

func (info stanzaInfo) listing(epoch string) (listing backups.Listing, err error) {
	switch info.Status.Code {
	case statusOK, statusNoBackups:
	case statusNoPath, statusNoData:
		return nil, fmt.Errorf("epoch %s %w in the repository", epoch, backups.ErrNoList)
	default:
		return nil, info.trouble()
	}
	for _, backup := range info.Backup {
		entry := backups.Entry{
			Label: backup.Label, Damaged: backup.Error, Type: v1alpha1.Incremental, Prior: backup.Prior, ID: backup.Annotation[idAnnotation], Format: backup.Annotation[formatAnnotation],
			Ended:    time.Unix(backup.Timestamp.Stop+1, 0).UTC(), // The fraction of a second is cut off.
			Position: fmt.Sprintf("%.8s %s", backup.Archive.Stop, backup.LSN.Stop), DatabaseBytes: backup.Info.Size, StoredBytes: backup.Info.Repository.Delta,
		}
		if backup.Type == "full" {
			entry.Type = v1alpha1.Full
		}
		entry.Epoch = epoch
		if entry.Since, err = time.Parse(time.RFC3339, backup.Annotation[sinceAnnotation]); err != nil || entry.Since.IsZero() { // It was taken by hand.
			entry.Since = time.Unix(backup.Timestamp.Start, 0).UTC()
		}
		listing = append(listing, entry)
	}
	return listing, nil
}

func (info stanzaInfo) trouble() error {
	var message string
	for _, repo := range info.Repo {
		message, _, _ = strings.Cut(repo.Status.Message, "***") // What follows are a request's headers.
	}
	message = strings.Join(strings.Fields(message), " ")
	if undecipherable.MatchString(message) {
		return errUndecipherable
	}
	return fmt.Errorf("pgbackrest info: %s", message)
}
