package access

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// world is a Ready user and all that it depends on.
type world struct {
	Sight
	user     *v1alpha1.DatabaseUser
	database *v1alpha1.Database
}

func newWorld(t *testing.T, spec string) *world {
	w := &world{user: newUser(t, spec), database: &v1alpha1.Database{ObjectMeta: named("billing")}}
	w.database.Spec.Cluster = "orders"
	w.database.Status = v1alpha1.DatabaseStatus{Epoch: "e1", Roles: v1alpha1.Roles{Read: "r", Write: "w", Owner: "o"}}
	w.Sight = Sight{
		Resource: w.user, Cluster: &v1alpha1.DatabaseCluster{ObjectMeta: named("orders")}, Databases: map[string]*v1alpha1.Database{"billing": w.database},
		Secrets: map[string]metav1.Object{"orders-app": new(named("orders-app")), "own": new(named("own")), "app-login": secretOf("app", "app-login")},
	}
	w.Cluster.Status.Epoch = "e1"
	w.user.Status.Login, w.user.Status.SecretVersion, w.user.Status.Seen = "app", "1", w.inputs()
	return w
}

func (w *world) available(status metav1.ConditionStatus) {
	w.Cluster.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionAvailable, Status: status}}
}

func TestWaitingIsQuietUntilWhatIsLackingComes(t *testing.T) {
	ctx, w := t.Context(), newWorld(t, "")
	user := newUser(t, "")
	keeper, login := newKeeper(user), &corev1.Secret{ObjectMeta: named("orders-app")}
	due := func() string {
		require.NoError(t, keeper.Kube.Get(ctx, RefOf(user).key(), user))
		sight, err := keeper.see(ctx, user)
		require.NoError(t, err)
		return sight.Due(time.Now().AddDate(1, 0, 0))
	}
	waitsFor := func(cause string) {
		t.Helper()
		require.NotEmpty(t, due())
		var versions []string
		for range 2 {
			outcome, err := keeper.Keep(ctx, RefOf(user))
			require.NoError(t, err)
			require.Equal(t, Outcome{v1alpha1.ReasonWaiting, "Waiting: " + cause}, outcome)
			require.Empty(t, due())
			versions = append(versions, user.ResourceVersion)
		}
		require.Equal(t, versions[0], versions[1], "a second pass has written")
	}
	w.Cluster.ResourceVersion, w.database.ResourceVersion, login.ResourceVersion = "", "", ""
	w.database.Status.Epoch = "e0"
	w.available(metav1.ConditionFalse)

	waitsFor("cluster orders does not exist")
	require.NoError(t, keeper.Kube.Create(ctx, w.Cluster))
	waitsFor("cluster orders is not ready")
	w.available(metav1.ConditionTrue)
	require.NoError(t, keeper.Kube.Update(ctx, w.Cluster))
	waitsFor("Secret orders-app does not exist")
	require.NoError(t, keeper.Kube.Create(ctx, login))
	waitsFor("Database billing does not exist")
	require.NoError(t, keeper.Kube.Create(ctx, w.database))
	waitsFor("Database billing is not ready")
	w.database.Status.Epoch = "e1"
	require.NoError(t, keeper.Kube.Update(ctx, w.database))
	require.NotEmpty(t, due())
}

func TestReadyUserSleepsThrough(t *testing.T) {
	for name, change := range map[string]func(*world){
		"nothing":                  func(*world) {},
		"an outage":                func(w *world) { w.available(metav1.ConditionFalse) },
		"its end":                  func(w *world) { w.available(metav1.ConditionTrue) },
		"a pause":                  func(w *world) { w.Cluster.Annotations[v1alpha1.AnnotationPaused] = "true" },
		"the cluster's new spec":   func(w *world) { w.Cluster.Generation, w.Cluster.Status.Settled.Generation = 2, 2 },
		"the database's new spec":  func(w *world) { w.database.Generation, w.database.ResourceVersion = 2, "2" },
		"another's annotation":     func(w *world) { w.user.Annotations["team"] = "a" },
		"the wait for a rotation":  func(w *world) { w.user.Status.DueAt = &metav1.Time{Time: noon.Add(time.Second)} },
		"a Secret that is not its": func(w *world) { w.Secrets["own"].SetResourceVersion("2") },
	} {
		w := newWorld(t, "")
		change(w)
		require.Empty(t, w.Due(noon), name)
	}
}

func TestReadyUserWakesOnceFor(t *testing.T) {
	for name, change := range map[string]func(*world){
		"a new spec":             func(w *world) { w.user.Generation++ },
		"its deletion":           func(w *world) { w.user.DeletionTimestamp = &metav1.Time{} },
		"another attempt":        func(w *world) { w.user.Annotations[v1alpha1.AnnotationAttempt] = "1" },
		"a request to rotate":    func(w *world) { w.user.Annotations[v1alpha1.AnnotationRotate] = "1" },
		"a request to revoke":    func(w *world) { w.user.Annotations[v1alpha1.AnnotationRevoke] = "1" },
		"a timed rotation":       func(w *world) { w.user.Status.DueAt = &metav1.Time{Time: noon} },
		"its edited Secret":      func(w *world) { w.Secrets["app-login"].SetResourceVersion("2") },
		"its deleted Secret":     func(w *world) { delete(w.Secrets, "app-login") },
		"its disowned Secret":    func(w *world) { w.Secrets["app-login"].SetLabels(nil) },
		"its own new password":   func(w *world) { w.Secrets["own"].SetResourceVersion("2") },
		"a new CA or pooler":     func(w *world) { w.Secrets["orders-app"].SetResourceVersion("2") },
		"a restore":              func(w *world) { w.Cluster.Status.Epoch, w.database.Status.Epoch = "e2", "e2" },
		"a cluster made again":   func(w *world) { w.Cluster.UID = "other" },
		"a deleted database":     func(w *world) { w.database.DeletionTimestamp = &metav1.Time{} },
		"a database made again":  func(w *world) { w.database.UID = "other" },
		"a database's new owner": func(w *world) { w.database.Status.Roles.Owner = "other" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "passwordSecret: {name: own}")
			change(w)
			require.NotEmpty(t, w.Due(noon))
			require.Equal(t, w.Due(noon), w.Due(noon.Add(time.Hour)))

			status := &w.user.Status
			status.Seen, status.SecretVersion, status.DueAt = w.inputs(), version(w.Secrets["app-login"]), nil
			require.Empty(t, w.Due(noon))
		})
	}
}

func TestRotationThatMeetsAnOutageWaitsForItsEnd(t *testing.T) {
	w := newWorld(t, "")
	w.user.Status.DueAt = &metav1.Time{Time: noon}
	w.available(metav1.ConditionFalse)
	w.user.Status.Seen = w.circumstances()
	require.Empty(t, w.Due(noon.Add(time.Hour)))
	w.available(metav1.ConditionTrue)
	require.NotEmpty(t, w.Due(noon.Add(time.Hour)))
}

func TestUserThatWaitsForADatabaseLosesAccessButGainsNone(t *testing.T) {
	for asked, want := range map[string]v1alpha1.Level{"READ": v1alpha1.Read, "write": v1alpha1.Write, "owner": v1alpha1.Write} {
		w := newWorld(t, "")
		w.user.Status.Grants, _ = w.grants(w.user)
		w.user.Spec.Grants[0].Access, w.database.Spec.Cluster = v1alpha1.Level(asked), "other"
		granted, lack := w.grants(w.user)
		require.Equal(t, "Database billing is on cluster other", lack)
		require.Len(t, granted, 1)
		require.Equal(t, want, granted[0].Access, asked)
	}
}
