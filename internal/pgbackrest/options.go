// Package pgbackrest has the pods and options that archive WAL and take backups.
// Options are environment variables, so a pod's template says all that it does; only the keys are in files.
// See https://pgbackrest.org/configuration.html.
package pgbackrest

import (
	"bytes"
	"fmt"
	"strings"

	"gopkg.in/ini.v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

const (
	port       = 8432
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

func volumePath(repository string) string { return "/repositories/" + repository }

// options are those that every pod has. A pod that does not mount the volumes reaches them through the repository host.
func (s Setup) options(mountsVolumes bool) options {
	var o options
	o.set("stanza", stanza)
	o.set("log-level-file", "off")
	o.set("compress-type", "zst")
	o.set("pg1-path", s.Server.DataDir)
	o.set("pg1-socket-path", s.Server.Socket)
	o.set("expire-auto", "n")
	if s.hasBucket() {
		o.set("config-include-path", keysFolder)
	}
	for i, repository := range s.Spec.Backups.Repositories {
		repo := prefix(i)
		o.set(repo+"bundle", "y")
		o.set(repo+"retention-full", "9999999") // The most there can be. Unset, it warns at every backup.
		if s3 := repository.S3; s3 != nil {
			o.set(repo+"type", "s3")
			o.set(repo+"path", "/"+s.Cluster.BucketPrefix()+s.Epoch)
			o.set(repo+"s3-endpoint", s3.Host())
			o.set(repo+"s3-bucket", s3.Bucket)
			o.set(repo+"s3-region", s3.Region)
			o.set(repo+"s3-uri-style", "path")
			continue
		}
		o.set(repo+"path", volumePath(repository.Name)+"/"+s.Epoch)
		if !mountsVolumes {
			o.remote(repo, s.Cluster.Host(s.Cluster.RepositoryHost()))
		}
	}
	return o
}

func (s Setup) hasBucket() bool {
	for _, repository := range s.Spec.Backups.Repositories {
		if repository.S3 != nil {
			return true
		}
	}
	return false
}

func (s Setup) keyFiles(repository int) (config, authority string) {
	source := s.Spec.Backups.Repositories[repository].S3.SecretName
	return names.Copied(source, prefix(repository)+"keys.conf"), names.Copied(source, bucket.KeyAuthority)
}

// KeyFiles is the configuration file with one repository's keys.
func (s Setup) KeyFiles(repository int, keys bucket.Keys) (map[string][]byte, error) {
	config, authority := s.keyFiles(repository)
	file := ini.Empty(ini.LoadOptions{IgnoreInlineComment: true}) // pgBackRest has no quoting, and no such comments.
	global, repo := file.Section("global"), prefix(repository)
	global.Key(repo + "s3-key").SetValue(keys.ID)
	global.Key(repo + "s3-key-secret").SetValue(keys.Secret)
	if len(keys.Authority) > 0 {
		global.Key(repo + "storage-ca-file").SetValue(keysFolder + "/" + authority)
	}
	var text bytes.Buffer
	_, err := file.WriteTo(&text)
	return map[string][]byte{config: text.Bytes()}, err
}

func (s Setup) mountKeys(pod *corev1.PodSpec) {
	source := &corev1.SecretVolumeSource{SecretName: s.Cluster.KeysSecret(), DefaultMode: new(engine.SecretMode)}
	mounted := map[string]bool{}
	for i, repository := range s.Spec.Backups.Repositories {
		if repository.S3 == nil {
			continue
		}
		config, authority := s.keyFiles(i)
		for _, key := range []string{config, authority} {
			if !mounted[key] {
				source.Items, mounted[key] = append(source.Items, corev1.KeyToPath{Key: key, Path: key}), true
			}
		}
	}
	if s.hasBucket() {
		engine.Mount(pod, "buckets", keysFolder, corev1.VolumeSource{Secret: source})
	}
}
