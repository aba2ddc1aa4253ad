// Package pgbackrest has the pods and options that archive WAL and take backups.
// Options are environment variables, so a pod's template says all that it does; only the keys are in files.
// See https://pgbackrest.org/configuration.html.
package pgbackrest

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
)

const (
	// Port is that of the TLS server.
	Port       = 8432
	stanza     = "db"
	keysFolder = "/etc/holdfast/buckets"
)

// Server says where PostgreSQL is in an instance's pod.
type Server struct {
	User            int64
	DataDir, Socket string
	// Spool is a folder on the data volume.
	Spool string
}

// Setup is pgBackRest for one cluster.
type Setup struct {
	engine.Blueprint
	Server Server
}

type options []corev1.EnvVar

func (o *options) set(option, value string) {
	*o = append(*o, corev1.EnvVar{Name: "PGBACKREST_" + strings.ToUpper(strings.ReplaceAll(option, "-", "_")), Value: value})
}

// remote points the options with the given prefix at another pod's TLS server.
func (o *options) remote(prefix, host string) {
	o.set(prefix+"host", host)
	o.set(prefix+"host-type", "tls")
	o.set(prefix+"host-ca-file", engine.AuthorityFile)
	o.set(prefix+"host-cert-file", engine.CertFile)
	o.set(prefix+"host-key-file", engine.KeyFile)
}

func (o *options) serve() {
	o.set("tls-server-address", "0.0.0.0")
	o.set("tls-server-auth", engine.CertificateUser+"="+stanza)
	o.set("tls-server-ca-file", engine.AuthorityFile)
	o.set("tls-server-cert-file", engine.CertFile)
	o.set("tls-server-key-file", engine.KeyFile)
}

func prefix(repository int) string { return fmt.Sprintf("repo%d-", repository+1) }

// ArchiveFolder is where a repository keeps WAL.
const ArchiveFolder = "archive/" + stanza

// common are the options that every pod has. docs/performance.md says how the compression was chosen.
func common(server Server) options {
	var o options
	o.set("stanza", stanza)
	o.set("log-level-file", "off")
	o.set("compress-type", "zst")
	o.set("compress-level", "1")
	o.set("pg1-path", server.DataDir)
	o.set("pg1-socket-path", server.Socket)
	o.set("expire-auto", "n") // Retention spans epochs, which pgBackRest sees one at a time.
	return o
}

// repository sets all of a repository's options but its path and its keys.
func (o *options) repository(repo string, repository v1alpha1.Repository) {
	o.set(repo+"bundle", "y")
	o.set(repo+"block", "y")                // An incremental backup then holds the changed parts of a file, not all of it.
	o.set(repo+"retention-full", "9999999") // The most there can be. Unset, it warns at every backup.
	if repository.Encryption != nil {
		o.set(repo+"cipher-type", "aes-256-cbc")
	}
	if s3 := repository.S3; s3 != nil {
		o.set(repo+"type", "s3")
		o.set(repo+"s3-endpoint", s3.Host())
		o.set(repo+"s3-bucket", s3.Bucket)
		o.set(repo+"s3-region", s3.Region)
		o.set(repo+"s3-uri-style", "path")
	}
}

// options are for a pod that uses every repository. One that does not mount the volumes reaches them through the repository host.
func (s Setup) options(mountsVolumes bool) options {
	o := common(s.Server)
	if len(s.keyNames()) > 0 {
		o.set("config-include-path", keysFolder)
	}
	for i, repository := range s.Spec.Backups.Repositories {
		repo := prefix(i)
		if o.repository(repo, repository); repository.S3 != nil {
			o.set(repo+"path", "/"+s.Cluster.BucketPrefix()+s.Epoch)
			continue
		}
		o.set(repo+"path", engine.RepositoryPath(repository.Name)+"/"+s.Epoch)
		if !mountsVolumes {
			o.remote(repo, s.Cluster.Host(s.Cluster.RepositoryHost()))
		}
	}
	return o
}
