//go:build cluster

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/engine"
)

func (s *scene) clone(name string, args ...string) *scene {
	s.Helper()
	copied := s.beside(name)
	s.cli(0, "", append([]string{"clone", s.Name, name, "--instances=1"}, args...)...)
	return copied
}

const testPassphrase = "only the tests know it"

// remains is what is left after the loss of a Kubernetes cluster: a bucket's files, and what their owner remembers.
type remains struct {
	Namespace, Checksum string
	Files               map[string][]byte
}

func TestACloneStartsFromALiveClusterADeletedOneOrItsBucket(t *testing.T) {
	s := parallelScene(t, 1)
	s.withVolume()
	s.withBucket()
	s.spec.Backups.Repositories[1].Encryption, s.spec.Deletion = s.withPassphrase(testPassphrase), v1alpha1.Deletion{Policy: v1alpha1.Purge, FinalBackup: true}
	s.succeeds(s.apply())
	s.backedUp()
	early, late := s.commit(), s.commit()

	example := strings.NewReplacer("cluster: shop", "cluster: db", "name: shop-copy", "name: early", "2026-12-30T09:15:00Z", early.time).
		Replace(string(must(os.ReadFile("../examples/clone.yaml"))(s)))
	assert.Contains(t, s.cli(2, strings.Replace(example, "instances: 1", "instances: 1\n  postgres: {initdb: {database: other}}", 1), "apply", "-f", "-"), "match it")
	copied := s.beside("early")
	s.cli(0, example, "apply", "-f", "-")
	assert.Equal(t, early.checksum, copied.checksum())
	assert.NotEqual(t, s.secret(s.AppSecret())[engine.KeyPassword], copied.secret(copied.AppSecret())[engine.KeyPassword])
	copied.clean()
	copied = s.clone("latest")
	assert.Equal(t, late.checksum, copied.checksum(), "a commit that was not archived yet is missing")
	copied.clean()

	s.withPassphrase("another")
	s.shows(v1alpha1.ConditionArchiving, "False PassphraseLost")
	s.withPassphrase(testPassphrase)

	// A delete that cannot take its final backup destroys nothing, and lets the clients in again.
	keys := s.bucketKeys()
	keys.Data[bucket.KeySecret] = []byte("revoked")
	require.NoError(t, s.kube.Put(s.ctx, keys, nil))
	claims := s.claims()
	assert.Regexp(t, "nothing was deleted, since the final backup .*SignatureDoesNotMatch.*--no-final-backup", s.cli(1, "", "delete", "db", "--yes"))
	assert.Equal(t, claims, s.claims())
	final := s.commit()
	require.NoError(t, s.kube.Put(s.ctx, s.bucketKeys(), nil))
	s.cli(0, "", "retry", "db")
	left := s.leftovers()
	require.Len(t, left, 3)
	assert.Regexp(t, `^ConfigMap db-backups Secret db-bucket-keys Backup db-final-\w+$`, strings.Join(left, " "))
	assert.Len(t, s.files(`/backup\.manifest$`), 1, "the purge takes the other backups")
	assert.Regexp(t, `(?s)db-final-\w+ +far +Full +Succeeded.*Repository far can restore from`, s.cli(0, "", "backup", "list", "db"))
	assert.NotContains(t, string(s.download(s.files(`/backup\.info$`)[0])), "backrest", "it is not encrypted")

	s.kubectlIn("", "delete", "secret", keysSecret, passphraseSecret)
	copied = s.clone("again")
	assert.Equal(t, final.checksum, copied.checksum())
	copied.clean()

	lost := remains{Namespace: s.Namespace, Checksum: final.checksum, Files: map[string][]byte{}}
	if folder := os.Getenv("BUCKET_COPY"); folder != "" {
		for _, file := range s.files("") {
			lost.Files[file] = s.download(file)
		}
		require.NoError(t, os.MkdirAll(folder, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(folder, "remains.json"), must(json.Marshal(lost))(s), 0o644))
		return
	}
	newScene(t, 1).recoverFrom(lost)
}

func TestACloneGoesPastTheEndOfAnArchiveOnlyIfATeardownHasCompletedIt(t *testing.T) {
	extended(t)
	t.Parallel()
	for name, options := range map[string]v1alpha1.DeleteOptions{"completed": retain, "abandoned": {AbandonBackups: true}} {
		t.Run(name, func(t *testing.T) {
			s := parallelScene(t, 1)
			s.withBucket()
			s.succeeds(s.apply())
			s.backedUp()
			last := s.commit()
			s.succeeds(s.delete(options))
			if options.AbandonBackups {
				s.beside("copy")
				assert.Contains(t, s.cli(3, "", "clone", s.Name, "copy", "--to=now"), "the archive ends at")
			} else {
				assert.Equal(t, last.checksum, s.clone("copy", "--to=now").checksum())
			}
		})
	}
}

func TestAFreshKubernetesClusterRecoversFromTheBucketAlone(t *testing.T) {
	if os.Getenv("FRESH_CLUSTER") == "" {
		t.Skip("make test runs it, on a second cluster")
	}
	s := newScene(t, 1)
	var lost remains
	require.NoError(t, json.Unmarshal(must(os.ReadFile(filepath.Join(os.Getenv("BUCKET_COPY"), "remains.json")))(s), &lost))
	for file, content := range lost.Files {
		s.upload(file, content)
	}
	s.recoverFrom(lost)
}

func (s *scene) recoverFrom(lost remains) {
	require.NoError(s, s.kube.Put(s.ctx, s.bucketKeys(), nil))
	clone := func(code int, namespace string) string {
		return s.cli(code, "", "clone", "db", "db", "--bucket=backups", "--endpoint=https://s3.storage.svc:8333", "--keys="+keysSecret,
			"--passphrase="+passphraseSecret, "--source-namespace="+namespace, "--postgres=17", "--size=1Gi")
	}
	s.withPassphrase("a wrong one")
	assert.Contains(s, clone(2, "elsewhere"), "bucket backups has nothing under holdfast/elsewhere/db/")
	s.succeeds(s.delete(retain))
	assert.Contains(s, clone(3, lost.Namespace), "check the passphrase")
	assert.Empty(s, s.leftovers())
	s.succeeds(s.delete(retain))
	s.withPassphrase(testPassphrase)
	clone(0, lost.Namespace)
	assert.Equal(s, lost.Checksum, s.checksum())
}

func TestABucketThatCannotBeUsedIsRefusedByName(t *testing.T) {
	s := parallelScene(t, 1)
	s.withBucket()
	s3 := s.spec.Backups.Repositories[0].S3
	for cause, spoil := range map[string]func(keys map[string][]byte){
		"bucket backups .* answers InvalidAccessKeyId to the keys in Secret s3-credentials": func(keys map[string][]byte) { keys[bucket.KeyID] = []byte("nobody") },
		"bucket absent .* answers NoSuchBucket":                                             func(map[string][]byte) { s3.Bucket = "absent" },
		"certificate of s3.storage.svc:8333 is not trusted; .*ca.crt":                       func(keys map[string][]byte) { delete(keys, bucket.KeyAuthority) },
	} {
		keys := s.bucketKeys()
		s3.Bucket = "backups"
		spoil(keys.Data)
		require.NoError(t, s.kube.Put(s.ctx, keys, nil))
		assert.Regexp(t, cause, s.ends(s.apply(), v1alpha1.Refused))
		assert.Empty(t, s.leftovers())
	}
}
