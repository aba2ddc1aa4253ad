package monitor

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/simulation"
)

func TestOnlyOwnSecretsAreKeptAndOnlyUntilOneChanges(t *testing.T) {
	db, kube, m := names.Cluster{Namespace: "shop", Name: "db"}, simulation.New("shop").Client(), &monitor{}
	fleet := &Fleet{monitors: map[string]map[string]*monitor{db.Namespace: {db.Name: m}}}
	keeping := keepingSecrets(kube, db, func() bool { return m.heard(ownSecrets) })
	password := func(name string) string {
		var secret corev1.Secret
		require.NoError(t, keeping.Get(t.Context(), db.Key(name), &secret))
		return string(secret.Data["password"])
	}
	for _, meta := range []metav1.ObjectMeta{db.Meta("own"), {Namespace: db.Namespace, Name: "other"}} {
		secret := &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"password": []byte("old")}}
		require.NoError(t, kube.Create(t.Context(), secret))
		require.Equal(t, "old", password(meta.Name))
		secret.Data["password"] = []byte("new")
		require.NoError(t, kube.Update(t.Context(), secret))
	}
	require.Equal(t, "old", password("own"))
	require.Equal(t, "new", password("other"), "no news would come of it")

	changed := &metav1.PartialObjectMetadata{ObjectMeta: db.Meta("own")}
	changed.CreationTimestamp = metav1.Now()
	shrink(changed)
	fleet.objectChanged(nil, changed)
	require.Equal(t, "new", password("own"))
}
