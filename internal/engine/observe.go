package engine

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
)

// Observer looks at a running cluster, and changes nothing. The pods that it is given are the instances'.
type Observer interface {
	// Pulse is cheap enough to take every second. Without a primary it returns a *k8s.Pending that says why.
	Pulse(ctx context.Context, pods []corev1.Pod) (Pulse, error)
	// Usage asks one instance.
	Usage(ctx context.Context, pod *corev1.Pod) (Usage, error)
	// DataSize is how many bytes a new standby would copy.
	DataSize(ctx context.Context) (int64, error)
	// TryLogin checks that a published Secret leads, through one of the published Services, to a primary.
	TryLogin(ctx context.Context, secret, service string) error
	// Trouble says why a standby whose pod runs does not replicate. It is stranded if the log that it needs is gone,
	// which also shows that it has nothing that the primary lacks.
	Trouble(ctx context.Context, pod *corev1.Pod) (reason string, stranded bool)
	// Serves waits until every process in a member's pod has loaded the certificates.
	Serves(ctx context.Context, pod *corev1.Pod, want Certificates) error
	// Chores lists what the database's own tools leave undone.
	Chores(ctx context.Context, pods []corev1.Pod) ([]Chore, error)
}

// ErrWrongPassword is in the error of a login that PutUsers would mend.
var ErrWrongPassword = errors.New("its password is not the server's")

// Pulse is what the primary knows.
type Pulse struct {
	Primary string
	// Standbys has those that replicate.
	Standbys map[string]Standby
	// InstancesToCommit, if set, is how many a write needs now, in place of what the manifests say.
	InstancesToCommit int
	// Unarchived is how many log files wait to be archived.
	Unarchived     int64
	ArchiveFailing bool
}

// Standby is one instance as the primary sees it.
type Standby struct {
	// Confirms says that it is among those for which commits wait.
	Confirms   bool    `json:"confirms"`
	LagBytes   int64   `json:"lagBytes"`
	LagSeconds float64 `json:"lagSeconds"`
}

// Usage is how much of its resources an instance uses. The disk's figures are zero if they are not known.
type Usage struct {
	Connections    int64 `json:"connections"`
	MaxConnections int64 `json:"maxConnections"`
	DiskUsed       int64 `json:"diskUsed"`
	DiskSize       int64 `json:"diskSize"`
}

// Chore is a small repair that is safe at any time.
type Chore struct {
	Cause string
	Do    func(context.Context) error
}
