package engine

import (
	"context"
	"crypto/tls"
	"time"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Server is the way into one, for an Admin.
type Server struct {
	Cluster names.Cluster
	// Login is the content of the cluster's published Secret, or else of an admin's.
	Login map[string][]byte
	// TLS has the cluster's certificate. It is nil for a server that Holdfast does not run.
	TLS *tls.Config
	// Evict is Database.Evict. It is nil along with TLS.
	Evict func(ctx context.Context, users []string)
	// Key is the content of MemberKeyFile.
	Key string
}

// Admin keeps the databases and users of one server. Each verb is idempotent. It is for one goroutine.
type Admin interface {
	// Lock keeps every other Admin from the same mark until this one is closed.
	Lock(ctx context.Context, mark string) error
	PutDatabase(ctx context.Context, claim Claim, name string, spec v1alpha1.DatabaseSpec) (v1alpha1.Roles, error)
	// DropDatabase and DropUser leave alone what does not have the mark. They say what they have had to leave.
	DropDatabase(ctx context.Context, mark, name string) (note string, err error)
	DropUser(ctx context.Context, mark string) (note string, err error)
	PutUser(ctx context.Context, claim Claim, user User) error
	// Publish is a login as its Secret has it.
	Publish(login Credential, database string) map[string][]byte
	// TryLogin is a final error if the server turns the login away.
	TryLogin(ctx context.Context, login Credential, database string) error
	// Digests sums up what has the mark, or with none each mark. A change by hand changes the sum.
	Digests(ctx context.Context, mark string) (map[string]string, error)
	// LockOut ends the logins of users whose mark is not among the given.
	LockOut(ctx context.Context, kept []string) error
	Close()
}

// The starts of the marks. A mark is stored on the server, so its form is fixed.
const (
	MarkDatabase = "Holdfast Database "
	MarkUser     = "Holdfast DatabaseUser "
)

// Claim is a resource's title to things on a server.
type Claim struct {
	// Mark is on all that is the resource's.
	Mark string
	// Take is asked about a thing that exists with another mark, or none. It says whether to mark it, or why it is not to be used.
	Take func(thing, mark string) (bool, error)
}

// Credential is a name and a password.
type Credential struct {
	User, Password string
	// Until, if set, is when it stops working.
	Until time.Time
}

// User is a DatabaseUser with everything looked up.
type User struct {
	// Names are its own and its alternate's, between which a rotation switches.
	Names [2]string
	// Logins are those that are to work. The sessions of any other end.
	Logins []Credential
	// Revoked ends all its sessions.
	Revoked bool
	Grants  []v1alpha1.Granted
	Spec    v1alpha1.UserSpec
}
