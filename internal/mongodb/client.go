package mongodb

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// silence is how long a member may take to answer.
const silence = 3 * time.Second

// member is a connection to one mongod, whatever its state.
type member struct{ *mongo.Client }

// system is how the members log in to each other. It works before the set has a primary or a user.
func system(key string) *options.Credential {
	return &options.Credential{AuthMechanism: "SCRAM-SHA-256", AuthSource: "local", Username: "__system", Password: key}
}

type dialer func(context.Context) (net.Conn, error)

func (d dialer) DialContext(ctx context.Context, _, _ string) (net.Conn, error) { return d(ctx) }

// connect makes no request. Dial is nil for the host's own address.
func connect(host string, trust *tls.Config, login *options.Credential, dial dialer) (member, error) {
	settings := options.Client().SetHosts([]string{host}).SetDirect(true).SetAppName("holdfast").SetServerMonitoringMode(options.ServerMonitoringModePoll).
		SetConnectTimeout(silence).SetServerSelectionTimeout(silence).SetRetryReads(false)
	if settings.TLSConfig, settings.Auth = trust, login; dial != nil {
		settings.SetDialer(dial)
	}
	client, err := mongo.Connect(settings)
	return member{client}, err
}

func (m member) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_ = m.Disconnect(ctx) // The server may be gone.
}

// doc builds a document from keys and values in turn, since a command's first key is its name.
func doc(pairs ...any) (d bson.D) {
	for pair := range slices.Chunk(pairs, 2) {
		d = append(d, bson.E{Key: pair[0].(string), Value: pair[1]})
	}
	return d
}

// durable waits until a failover cannot undo a command.
var durable = doc("w", "majority", "wtimeout", 10000)

// run sends a command to the admin database.
func (m member) run(ctx context.Context, command ...any) error {
	return m.Database("admin").RunCommand(ctx, doc(command...)).Err()
}

// ask is run for a command whose answer counts.
func ask[T any](ctx context.Context, m member, command ...any) (answer T, err error) {
	err = m.Database("admin").RunCommand(ctx, doc(command...)).Decode(&answer)
	return answer, err
}

// The error codes that Holdfast acts on. See https://www.mongodb.com/docs/manual/reference/error-codes/.
const (
	userNotFound         = 11
	authenticationFailed = 18
	roleNotFound         = 31
	invalidSetConfig     = 93
	notYetInitialized    = 94
)

func is(err error, code int) bool {
	if refusal, ok := errors.AsType[mongo.ServerError](err); ok && refusal.HasErrorCode(code) {
		return true
	}
	return code == authenticationFailed && err != nil && strings.Contains(err.Error(), "(AuthenticationFailed)") // A handshake's has no type.
}

var lastError = regexp.MustCompile(`Last error: (.*?) }`)

// cause is the part of an error that says what happened.
func cause(err error) string {
	if match := lastError.FindStringSubmatch(err.Error()); match != nil {
		return match[1]
	}
	text, _, _ := strings.Cut(err.Error(), ", current topology")
	return text
}

// hello is what a member says of itself.
type hello struct {
	Primary    bool          `bson:"isWritablePrimary"`
	Secondary  bool          `bson:"secondary"`
	ElectionID bson.ObjectID `bson:"electionId"`
	// Leader is the host that it takes for the primary.
	Leader string `bson:"primary"`
	// Voters and Version are those of its configuration.
	Voters  []string `bson:"hosts"`
	Version int64    `bson:"setVersion"`
}

// term is the primary's. Its election ID ends with it.
func (h hello) term() int64 { return int64(binary.BigEndian.Uint64(h.ElectionID[4:])) }
