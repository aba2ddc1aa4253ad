package secrets_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/certs"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/postgres"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

var (
	db     = names.Cluster{Namespace: "shop", Name: "db"}
	plain  = engine.Blueprint{Cluster: db, Spec: &v1alpha1.ClusterSpec{}}
	logins = postgres.Engine{}.Logins(plain)
)

// provisioned is a store that has all its Secrets.
type provisioned struct {
	secrets.Store
	t *testing.T
}

func provision(t *testing.T) provisioned {
	p := provisioned{secrets.Store{Kube: &k8s.Client{WithWatch: fake.NewClientBuilder().WithScheme(k8s.Scheme).Build()}, Cluster: db, Epoch: "e0000001aaa"}, t}
	p.repair("Secret db-app is missing")
	return p
}

// repair checks the drift, and that one Put ends it.
func (p provisioned) repair(drift string) {
	p.t.Helper()
	for _, want := range []string{drift, ""} {
		found, err := p.Drift(p.t.Context(), plain, logins)
		require.NoError(p.t, err)
		require.Equal(p.t, want, found)
		require.NoError(p.t, p.Put(p.t.Context(), plain, logins, secrets.Renewal{Swap: true}))
	}
}

func (p provisioned) read(name string) map[string][]byte {
	data, err := p.Read(p.t.Context(), name)
	require.NoError(p.t, err)
	return data
}

// replace deletes a Secret, and makes another if it is given data.
func (p provisioned) replace(meta metav1.ObjectMeta, data map[string][]byte) {
	require.NoError(p.t, client.IgnoreNotFound(p.Kube.Delete(p.t.Context(), &corev1.Secret{ObjectMeta: meta})))
	if data != nil {
		require.NoError(p.t, p.Kube.Create(p.t.Context(), &corev1.Secret{ObjectMeta: meta, Data: data}))
	}
}

func TestDeletedLoginComesBackWithItsLastPassword(t *testing.T) {
	p := provision(t)
	p.replace(db.Meta("db-app"), map[string][]byte{engine.KeyPassword: []byte("rotated")})
	p.repair("Secret db-app was edited")
	want := p.read("db-app")
	require.Contains(t, string(want[engine.KeyURI]), ":rotated@")
	p.replace(db.Meta("db-app"), nil)
	p.repair("Secret db-app is missing")
	require.Equal(t, want, p.read("db-app"))
}

func TestDeletedAuthorityChangesNothingThatPodsAndClientsHold(t *testing.T) {
	p := provision(t)
	leaf, login := p.read("db-tls"), p.read("db-app")
	p.replace(db.Meta("db-ca"), nil)
	p.repair("Secret db-ca is missing")
	require.Equal(t, leaf, p.read("db-tls"))
	require.Equal(t, login, p.read("db-app"))

	p.replace(db.Meta("db-tls"), nil) // Only a new authority can now sign another.
	p.repair("Secret db-app was edited")
	leaf = p.read("db-tls")
	require.True(t, certs.Pair{Cert: p.read("db-app")[engine.KeyAuthority]}.Issued(certs.Pair{Cert: leaf[corev1.TLSCertKey], Key: leaf[corev1.TLSPrivateKeyKey]}, db.Hosts()))
	require.Equal(t, login[engine.KeyPassword], p.read("db-app")[engine.KeyPassword])
}

func TestSomeoneElsesSecretIsNotWritten(t *testing.T) {
	p := provision(t)
	p.replace(metav1.ObjectMeta{Namespace: "shop", Name: "db-app"}, map[string][]byte{"theirs": {1}})
	require.ErrorContains(t, p.Put(t.Context(), plain, logins, secrets.Renewal{Swap: true}), "Secret db-app is not Holdfast's")
	require.Len(t, p.read("db-app"), 1)
}

func TestPassphraseIsCopiedOnceForALineOfEpochs(t *testing.T) {
	p, own := provision(t), metav1.ObjectMeta{Namespace: "shop", Name: "own"}
	repository := v1alpha1.Repository{Name: "near", Volume: &v1alpha1.Volume{}, Encryption: &v1alpha1.Encryption{SecretName: own.Name}}
	copied := func(epoch string) string {
		spec := &v1alpha1.ClusterSpec{Backups: v1alpha1.Backups{Repositories: []v1alpha1.Repository{repository}}}
		require.NoError(t, secrets.RefreshKeys(t.Context(), p.Kube, postgres.Engine{}, engine.Blueprint{Cluster: db, Spec: spec, Epoch: epoch}, nil))
		return string(p.read(db.KeysSecret())[names.CopiedPassphrase("near", epoch)])
	}
	p.replace(own, map[string][]byte{bucket.KeyPassphrase: []byte("first\n")})
	require.Equal(t, "first", copied(p.Epoch))
	require.NoError(t, p.CheckPassphrase(t.Context(), repository))

	p.replace(own, nil)
	require.Equal(t, "first", copied(p.Epoch))
	require.True(t, fault.IsFinal(p.CheckPassphrase(t.Context(), repository)))

	p.replace(own, map[string][]byte{bucket.KeyPassphrase: []byte("second")})
	require.Equal(t, "first", copied("e0000002aaa"), "a restore in place")
	err := p.CheckPassphrase(t.Context(), repository)
	require.ErrorContains(t, err, "Secret own does not have the passphrase with which repository near is encrypted")
	require.NotRegexp(t, "first|second", err.Error())
	require.Equal(t, "second", copied("e0000003zzz"), "a new cluster of the same name")
	require.Equal(t, "first", copied(p.Epoch))
}
