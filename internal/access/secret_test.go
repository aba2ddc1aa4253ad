package access

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
)

// publisher is an Admin that can only publish. It has the keys of a cluster's own Secret.
type publisher struct {
	engine.Admin
	login engine.Login
}

func publishing() publisher {
	logins := engines.Existing().Logins(engine.Blueprint{Spec: (&v1alpha1.ClusterSpec{Engine: "postgres"}).WithDefaults()})
	return publisher{login: logins[0]}
}

func (p publisher) Publish(login engine.Credential, _ string) map[string][]byte {
	return p.login.Data(login.Password, nil)
}

// secretOf has the marks of one that was published for a user under a name.
func secretOf(user, name string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: named("app-login")}
	secret.Labels, secret.Annotations[names.AnnotationPublished] = map[string]string{names.LabelUser: user}, `{"secret": "`+name+`"}`
	return secret
}

// republish does the part of a pass that needs no server.
func republish(t *testing.T, keeper Keeper, user *v1alpha1.DatabaseUser) (*corev1.Secret, logins) {
	t.Helper()
	p := &pass{Keeper: keeper, admin: publishing()}
	secret, source, err := p.published(t.Context(), user)
	require.NoError(t, err)
	l := loginsIn(user, source).next(user, "", noon)
	require.NoError(t, p.publish(t.Context(), user, secret, l, "billing"))
	user.Status.Login, user.Status.Rotation, user.Status.SecretName = l.current.User, l.Rotated, secret.Name
	return secret, l
}

func TestSecretOfAnotherIsNeitherWrittenNorRemoved(t *testing.T) {
	labelled := secretOf("app", "app-login")
	labelled.Annotations = nil
	for name, secret := range map[string]*corev1.Secret{
		"made by hand": {ObjectMeta: named("app-login")}, "only labelled": labelled,
		"another user's": secretOf("other", "app-login"), "a copy": secretOf("app", "original"),
	} {
		t.Run(name, func(t *testing.T) {
			p, user := &pass{Keeper: newKeeper(secret)}, newUser(t, "")
			_, _, err := p.published(t.Context(), user)
			require.ErrorContains(t, err, "Secret app-login exists, and Holdfast has not made it for this user")
			require.True(t, fault.IsFinal(err))
			require.NoError(t, p.unpublish(t.Context(), user, secret.Name))
			require.NoError(t, p.Kube.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
		})
	}
}

func TestSecretAloneCarriesARotationOverACrash(t *testing.T) {
	keeper, user := newKeeper(), newUser(t, "")
	_, first := republish(t, keeper, user)
	stale := user.Status
	user.Annotations[v1alpha1.AnnotationRotate] = "1"
	secret, _ := republish(t, keeper, user)
	user.Status = stale
	again, l := republish(t, keeper, user)
	require.Equal(t, secret.ResourceVersion, again.ResourceVersion)
	require.Equal(t, "app_alt", l.current.User)
	require.Equal(t, first.current, l.previous)
}

func TestRenamedSecretKeepsItsLoginAndTheOldOneGoes(t *testing.T) {
	keeper, user := newKeeper(), newUser(t, "")
	old, _ := republish(t, keeper, user)
	user.Spec.SecretName = "renamed"
	secret, _ := republish(t, keeper, user)
	require.Equal(t, old.Data, secret.Data)
	var all corev1.SecretList
	require.NoError(t, keeper.Kube.List(t.Context(), &all))
	require.Len(t, all.Items, 1)
	require.Equal(t, "renamed", all.Items[0].Name)
}

func TestDeletedSecretIsARotation(t *testing.T) {
	keeper, user := newKeeper(), newUser(t, "")
	secret, _ := republish(t, keeper, user)
	require.NoError(t, keeper.Kube.Delete(t.Context(), secret))
	_, l := republish(t, keeper, user)
	require.Equal(t, "app_alt", l.current.User)
	require.NotEmpty(t, l.current.Password)
	require.Equal(t, engine.Credential{User: "app"}, l.previous)
}

func TestSecretLosesWhatLeavesTheSpecAndKeepsWhatOthersAdd(t *testing.T) {
	keeper, user := newKeeper(), newUser(t, "secret: {labels: {mine: a}, annotations: {mine: b}, templates: {mine: c}}")
	secret, _ := republish(t, keeper, user)
	mine := func() []string {
		return []string{secret.Labels["mine"], secret.Annotations["mine"], string(secret.Data["mine"])}
	}
	require.Equal(t, []string{"a", "b", "c"}, mine())
	secret.Labels["theirs"], secret.Annotations["theirs"] = "d", "e"
	require.NoError(t, keeper.Kube.Update(t.Context(), secret))

	user.Spec.Secret = v1alpha1.SecretExtras{}
	secret, _ = republish(t, keeper, user)
	require.Equal(t, []string{"", "", ""}, mine())
	require.Equal(t, []string{"d", "e"}, []string{secret.Labels["theirs"], secret.Annotations["theirs"]})
}
