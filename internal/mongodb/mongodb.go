// Package mongodb is the MongoDB engine: a replica set, backed up with mongodump.
package mongodb

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Port is MongoDB's.
const Port = 27017

const (
	systemUser = 999
	dataFolder = backups.DataFolder + "/mongodb"
	// app is the user and the database of the cluster's own Secret.
	app = "app"
	// format has no version, since the data's changes in place.
	format = "mongodb"
)

// Engine implements engine.Engine.
type Engine struct{}

// ReplaysLog implements engine.Engine.
func (Engine) ReplaysLog() bool { return false }

// KeyFiles implements engine.Engine. Only the agent opens a repository.
func (Engine) KeyFiles(engine.Blueprint, int, bucket.Keys) (map[string][]byte, error) {
	return nil, nil
}

// PrepareJob implements engine.Engine.
func (Engine) PrepareJob(engine.Blueprint, *corev1.Pod) (corev1.PodSpec, error) {
	return corev1.PodSpec{}, errors.ErrUnsupported
}

// SystemUser implements engine.Engine.
func (Engine) SystemUser() int64 { return systemUser }

// Logins implements engine.Engine.
func (Engine) Logins(b engine.Blueprint) []engine.Login {
	return []engine.Login{{Secret: b.Cluster.AppSecret(), Data: func(password string, authority []byte) map[string][]byte {
		return address{b.Cluster, authority}.Publish(engine.Credential{User: app, Password: password}, app)
	}}}
}

// address is how clients reach a set.
type address struct {
	cluster   names.Cluster
	authority []byte
}

func hostPort(host string) string { return net.JoinHostPort(host, strconv.Itoa(Port)) }

// Publish implements engine.Admin. The Services are only where a driver starts, so scaling changes no Secret.
// A URI cannot hold an authority, so the one that works unchanged encrypts without verifying, as PostgreSQL's does.
func (a address) Publish(login engine.Credential, database string) map[string][]byte {
	c := a.cluster
	uri := fmt.Sprintf("mongodb://%s:%s@%s,%s/%s?replicaSet=%s&authSource=admin&w=majority&retryWrites=true&tls=true", engine.URLEscape(login.User),
		engine.URLEscape(login.Password), hostPort(c.Host(c.ReadWrite())), hostPort(c.Host(c.ReadOnly())), engine.URLEscape(database), c.Name)
	return map[string][]byte{
		engine.KeyURI: []byte(uri + "&tlsInsecure=true"), engine.KeyVerifiedURI: []byte(uri), engine.KeyAuthority: a.authority,
		engine.KeyHost: []byte(c.Host(c.ReadWrite())), engine.KeyPort: []byte(strconv.Itoa(Port)),
		engine.KeyUser: []byte(login.User), engine.KeyPassword: []byte(login.Password), engine.KeyDatabase: []byte(database),
	}
}

// Shell implements engine.Engine. The login goes in the environment, which other users cannot read as they can a command line.
func (Engine) Shell(ctx context.Context, login map[string][]byte, port uint16, authorityFile string, args []string) *exec.Cmd {
	if len(args) == 0 {
		args = []string{"--shell"}
	}
	text := func(key string) string { return engine.URLEscape(string(login[key])) }
	mongosh := exec.CommandContext(ctx, "mongosh", append([]string{"--nodb", "--quiet", "--eval", "void (db = connect(process.env.HOLDFAST_URI))"}, args...)...)
	mongosh.Env = append(os.Environ(), fmt.Sprintf("HOLDFAST_URI=mongodb://%s:%s@127.0.0.1:%d/%s?directConnection=true&authSource=admin&tls=true&tlsAllowInvalidHostnames=true&tlsCAFile=%s",
		text(engine.KeyUser), text(engine.KeyPassword), port, text(engine.KeyDatabase), engine.URLEscape(authorityFile)))
	return mongosh
}
