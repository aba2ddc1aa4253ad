package backups

import (
	"context"
	"errors"
	"time"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Verb is what the agent does, and the name of its container.
type Verb string

// The verbs.
const (
	Take    Verb = "backup"
	Restore Verb = "restore"
	Drill   Verb = "drill"
	Remove  Verb = "expire"
)

// Where the agent finds things in its pod.
const (
	TaskVariable = "HOLDFAST_TASK"
	// KeysFolder has the files that the Key constants name.
	KeysFolder    = "/etc/holdfast/repository"
	KeyID         = "id"
	KeySecret     = "secret"
	KeyAuthority  = "ca.crt"
	KeyPassphrase = "passphrase"
	// VolumeFolder is a repository's volume, with a folder for each epoch.
	VolumeFolder = "/repository"
	// DataFolder is the volume to restore onto, where an instance has it.
	DataFolder = "/data"
)

// Place is one repository of one cluster.
type Place struct {
	Cluster    names.Cluster       `json:"cluster"`
	Repository v1alpha1.Repository `json:"repository"`
	// Epoch, if set, limits the place to that epoch's line, and says that the cluster's copy of the keys opens it.
	// Otherwise the user's own Secrets do.
	Epoch string `json:"epoch,omitempty"`
}

// Task is all that an agent is told. It holds no secret.
type Task struct {
	Verb   Verb            `json:"verb"`
	Engine v1alpha1.Engine `json:"engine"`
	Place  Place           `json:"place"`
	// Format and VolumeBytes describe the cluster's volumes.
	Format      string `json:"format"`
	VolumeBytes int64  `json:"volumeBytes"`
	// Database and Owner are the application's.
	Database string `json:"database"`
	Owner    string `json:"owner"`
	Target   Target `json:"target"`

	// These are for Take. Spared are epochs of which nothing expires, and Host is the primary.
	ID        string              `json:"id,omitempty"`
	Type      v1alpha1.BackupType `json:"type,omitempty"`
	Retention v1alpha1.Retention  `json:"retention,omitzero"`
	Spared    []string            `json:"spared,omitempty"`
	Host      string              `json:"host,omitempty"`

	// Through, if set, is the position in the log up to which the source has committed.
	Through string `json:"through,omitempty"`
	// Sealed says that the source was torn down with its archive whole.
	Sealed bool `json:"sealed,omitempty"`
	// Query is a drill's own check.
	Query string `json:"query,omitempty"`
	// Conversion is set for the verbs of a major upgrade, which need no Place.
	Conversion *Conversion `json:"conversion,omitempty"`
}

// Report is one line of an agent's log. The last has no Progress.
type Report struct {
	Progress string `json:"progress,omitempty"`
	// Error is set if the task failed, and Final if another try would too.
	Error string `json:"error,omitempty"`
	Final bool   `json:"final,omitempty"`
	// Note is what was restored, or a trouble that did not fail the task.
	Note        string        `json:"note,omitempty"`
	RestoreTime time.Duration `json:"restoreTime,omitempty"`
	// Listing is what the repository has after a Take or a Remove.
	Listing Listing `json:"listing,omitempty"`
}

// ErrNoList is in the error about an epoch whose folder has no list of backups.
var ErrNoList = errors.New("has no list of backups")

// Tool is an engine's own backup program, as the agent runs it. A method may tell of its progress as often as it likes.
type Tool interface {
	// Epochs lists the folders of the task's place.
	Epochs(ctx context.Context) ([]string, error)
	List(ctx context.Context, epoch string) (Listing, error)
	// Take backs the primary up into the epoch that it serves.
	Take(ctx context.Context) error
	// Keep deletes all but an epoch's newest full backups, with the log that only they need. With none it deletes the epoch.
	Keep(ctx context.Context, epoch string, fulls int) error
	Remove(ctx context.Context, entry Entry) error
	// Restore fills the data volume from the best of the candidates that leads to the target. It replays the whole log
	// if toEnd is set. It calls ready while the restored server runs, stops that cleanly, and says what it restored.
	Restore(ctx context.Context, candidates Listing, toEnd bool, ready func(Restored) error) (string, error)
}

// Restored is a server that runs on restored data, and that no client can reach.
type Restored interface {
	// Check looks for damage, and runs the task's query.
	Check(ctx context.Context) error
	// Disown cuts what ties the data to the cluster that it came from, such as its passwords.
	Disown(ctx context.Context) error
}
