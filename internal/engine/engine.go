// Package engine is the seam between the operations, which are written once, and each database system.
// It also builds the manifests that every engine needs.
package engine

import (
	"context"
	"net/url"
	"os/exec"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// Engine is what a database system supplies. Every spec that it is given has its defaults filled in.
type Engine interface {
	// Validate checks a spec, and the change to it from the applied one, which is nil before the first.
	Validate(spec, applied *v1alpha1.ClusterSpec) field.ErrorList
	// ReplaysLog reports whether a log is archived, so that any moment can be restored and a backup can be incremental.
	ReplaysLog() bool
	// Render is pure.
	Render(blueprint Blueprint) (*Manifests, error)
	// Logins lists the Secrets that publish a password.
	Logins(blueprint Blueprint) []Login
	// KeyFiles is what the pods mount to open the repository with the given index.
	KeyFiles(blueprint Blueprint, repository int, keys bucket.Keys) (map[string][]byte, error)

	// PrepareJob makes every repository ready for this epoch, and proves that the log arrives there. It needs ReplaysLog.
	PrepareJob(blueprint Blueprint, primary *corev1.Pod) (corev1.PodSpec, error)
	// Tool is called by the agent, in a pod of the database's image that runs as SystemUser.
	Tool(task backups.Task, tell func(progress string)) (backups.Tool, error)
	SystemUser() int64
	// Shell is the database's own client, logged in through a port on loopback.
	Shell(ctx context.Context, login map[string][]byte, port uint16, authorityFile string, args []string) *exec.Cmd
	// Administer connects to a server for the sake of its databases and users. One that does not answer gives a *k8s.Pending.
	Administer(ctx context.Context, server Server) (Admin, error)
	// Open connects lazily.
	Open(kube *k8s.Client, cluster names.Cluster, epoch string) Database
}

// Database has the verbs that act on a running cluster. Each is idempotent, and returns a *k8s.Pending until it is done.
type Database interface {
	Observer
	// Health waits until an instance runs its current configuration, as the primary or as a standby that has caught up
	// and can confirm commits. It does the same for a pooler.
	Health(ctx context.Context, member string) error
	// Found lets the first instances of an epoch elect a primary. No other instance runs.
	Found(ctx context.Context, blueprint Blueprint, members []string) error
	// CutShort reports whether the making of an empty database was interrupted, and will never end. It is only for an epoch that had no data.
	CutShort(ctx context.Context) (bool, error)
	// Join waits until the instances count as members, and Leave until one no longer does.
	Join(ctx context.Context, blueprint Blueprint, members []string) error
	Leave(ctx context.Context, member string) error
	// RaiseData waits until the data has the Manifests.DataVersion.
	RaiseData(ctx context.Context, version string) error
	// Reload hurries a pod's processes to read their certificates again.
	Reload(ctx context.Context, pod *corev1.Pod) error
	// Switchover waits until the primary is one of the candidates.
	Switchover(ctx context.Context, candidates []string) error
	// Hold keeps the poolers' clients waiting for a few seconds, once their transactions have ended. Each call renews that.
	Hold(ctx context.Context)
	// Release lets them go on. A pooler that it cannot reach does so by itself.
	Release(ctx context.Context)
	// Evict ends the users' connections to the poolers, which the server knows nothing of.
	Evict(ctx context.Context, users []string)
	// Failover waits until the instance is the primary, whether or not it has every acknowledged write.
	Failover(ctx context.Context, member string) error
	// LowerLimits restarts an instance's server in place if it still runs with a higher limit.
	LowerLimits(ctx context.Context, member string, limits Limits) error
	// PutUsers makes the server agree with the login Secrets.
	PutUsers(ctx context.Context, spec *v1alpha1.ClusterSpec) error
	// Login proves that the published Secret and Service lead to a primary that commits.
	Login(ctx context.Context) error

	// Disconnect keeps clients from writing, now that the Services lead nowhere. Admit undoes whatever of that lasts.
	Disconnect(ctx context.Context) error
	Admit(ctx context.Context) error
	// Flush has every commit so far sent to the repositories, and returns the log's position for backups.Task.Through.
	Flush(ctx context.Context) (string, error)
	// ArchiveLog waits until every commit is in the repositories.
	ArchiveLog(ctx context.Context) error
	// ForgetElection erases who may be elected, but not that there has been data. No instance may be running.
	ForgetElection(ctx context.Context) error
	// LastPrimary is the instance that is or was last the primary. It is empty if there has been none.
	LastPrimary(ctx context.Context) (string, error)

	Close()
}

// Login is a Secret that publishes one user's password.
type Login struct {
	Secret string
	// Data is the Secret's content. A key without a value is removed.
	Data func(password string, authority []byte) map[string][]byte
}

// The keys that every login Secret has.
const (
	KeyURI       = "uri"
	KeyHost      = "host"
	KeyPort      = "port"
	KeyUser      = "user"
	KeyPassword  = "password"
	KeyDatabase  = "database"
	KeyAuthority = "ca.crt"
)

// The keys of other forms of the URI, where an engine has them.
const (
	KeyJDBC   = "jdbc"
	KeyDotnet = "dotnet"
	// KeyVerifiedURI needs the client to be given the authority.
	KeyVerifiedURI = "verified-uri"
)

// URLEscape makes text fit any part of a URL, for drivers that take + for a space and those that do not.
func URLEscape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// PoolerPrefix starts the keys that lead through the pooler, while there is one.
const PoolerPrefix = "pooler-"
