package backups

import "github.com/holdfast-db/holdfast/api/v1alpha1"

// The verbs of a major upgrade.
const (
	// Lend copies the old image's programs to LentFolder.
	Lend Verb = "lend"
	// Rehearse converts a copy of the primary's data.
	Rehearse Verb = "rehearse"
	// Convert does so once the copy has followed the primary to its shutdown.
	Convert Verb = "upgrade"
	// Analyze gathers the statistics of the primary.
	Analyze Verb = "analyze"
)

const (
	// LentFolder is the root of the old image's files.
	LentFolder = "/lent"
	// CueFile is empty until the worker has shut the clients out. It then has a Task.Through.
	CueFile = "/etc/holdfast/cue/through"
	// Following is the progress of a Convert that has caught up, and waits for its cue.
	Following = "the copy has caught up with the primary"
	// Uncued is that of one whose primary has gone, and that has no cue.
	Uncued = "the copy has lost the primary, and waits for word of its last write"
)

// Conversion is what an agent has to know of a major upgrade.
type Conversion struct {
	From    v1alpha1.Scalar `json:"from"`
	To      v1alpha1.Scalar `json:"to"`
	Initdb  v1alpha1.Initdb `json:"initdb"`
	Preload []string        `json:"preload,omitempty"`
}
