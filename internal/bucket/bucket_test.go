package bucket_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/certs"
	"github.com/holdfast-db/holdfast/internal/fault"
)

func read(id, secret, authority string) (bucket.Keys, error) {
	return bucket.ReadKeys(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "keys"}, Data: map[string][]byte{
		bucket.KeyID: []byte(id), bucket.KeySecret: []byte(secret), bucket.KeyAuthority: []byte(authority),
	}})
}

func TestReadKeysDropsLineEnds(t *testing.T) {
	authority, err := certs.NewAuthority("private")
	require.NoError(t, err)
	keys, err := read("id\n", "a/b c+=\r\n", string(authority.Cert))
	require.NoError(t, err)
	require.Equal(t, bucket.Keys{ID: "id", Secret: "a/b c+=", Authority: bytes.TrimSpace(authority.Cert)}, keys)

	keys, err = read("id", "secret", "\n")
	require.NoError(t, err)
	require.Empty(t, keys.Authority)
}

func TestReadKeysNamesTheKeyAndNeverItsValue(t *testing.T) {
	for data, want := range map[[3]string]string{
		{"", "hunter2", ""}:           "Secret keys needs the key AWS_ACCESS_KEY_ID, with one line of text",
		{"id", " \n", ""}:             "Secret keys needs the key AWS_SECRET_ACCESS_KEY, with one line of text",
		{"id", "hunter2\nmore=1", ""}: "Secret keys needs the key AWS_SECRET_ACCESS_KEY, with one line of text",
		{"id", "hunter2", "not PEM"}:  "key ca.crt of Secret keys holds no PEM certificate",
	} {
		_, err := read(data[0], data[1], data[2])
		require.EqualError(t, err, want)
		require.True(t, fault.IsFinal(err))
	}
}

func TestKeysThatNoConfigurationFileCanHoldAreRefused(t *testing.T) {
	for _, key := range []string{`"key"`, "'key'", "a`b"} {
		_, err := bucket.ReadKeys(&corev1.Secret{Data: map[string][]byte{bucket.KeyID: []byte("id"), bucket.KeySecret: []byte(key)}})
		require.ErrorContains(t, err, "key AWS_SECRET_ACCESS_KEY")
	}
}
