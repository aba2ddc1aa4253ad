package pgbackrest

import (
	"bytes"
	"slices"
	"strings"

	"gopkg.in/ini.v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

// keyFiles names a repository's files in the cluster's copy of the keys. Either may be empty.
// A change of what a file holds gives it another name, so that running pods and an undo keep the old one.
func (s Setup) keyFiles(i int) (config, authority string) {
	repository := s.Spec.Backups.Repositories[i]
	source := strings.Join(repository.Secrets(), " ")
	if repository.Encryption != nil {
		source += " " + repository.Location()
	}
	if source != "" {
		config = names.Copied(source, prefix(i)+"keys.conf")
	}
	if repository.S3 != nil {
		authority = names.Copied(repository.S3.SecretName, bucket.KeyAuthority)
	}
	return config, authority
}

func (s Setup) keyNames() (all []string) {
	for i := range s.Spec.Backups.Repositories {
		config, authority := s.keyFiles(i)
		for _, name := range []string{config, authority} {
			if name != "" && !slices.Contains(all, name) {
				all = append(all, name)
			}
		}
	}
	return all
}

// KeyFiles is the configuration file with one repository's keys.
func (s Setup) KeyFiles(repository int, keys bucket.Keys) (map[string][]byte, error) {
	config, authority := s.keyFiles(repository)
	file := ini.Empty(ini.LoadOptions{IgnoreInlineComment: true}) // pgBackRest has no quoting, and no such comments.
	set := func(option, value string) {
		if value != "" {
			file.Section("global").Key(prefix(repository) + option).SetValue(value)
		}
	}
	set("s3-key", keys.ID)
	set("s3-key-secret", keys.Secret)
	set("cipher-pass", keys.Passphrase)
	if len(keys.Authority) > 0 {
		set("storage-ca-file", keysFolder+"/"+authority)
	}
	var text bytes.Buffer
	_, err := file.WriteTo(&text)
	return map[string][]byte{config: text.Bytes()}, err
}

func (s Setup) mountKeys(pod *corev1.PodSpec) {
	if keys := s.keyNames(); len(keys) > 0 {
		engine.MountSecret(pod, "buckets", keysFolder, s.Cluster.KeysSecret(), keys...)
	}
}
