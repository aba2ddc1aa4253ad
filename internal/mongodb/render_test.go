package mongodb

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"pgregory.net/rapid"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

var db = names.Cluster{Namespace: "shop", Name: "db"}

func render(t *testing.T, changes string) *engine.Manifests {
	b := engine.Blueprint{Cluster: db, Spec: newSpec(t, changes), Epoch: "e1", DefaultImage: "mongodb:8.0", WorkerImage: "holdfast", Home: "home"}
	for i := range int(b.Spec.Instances) {
		b.InstanceNames = append(b.InstanceNames, db.Instance(i+1))
	}
	manifests, err := engine.Render(Engine{}, b)
	require.NoError(t, err)
	return manifests
}

func TestManifestsAreConfinedAndTheirPodsRestricted(t *testing.T) {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	require.NoError(t, err)
	restricted := api.LevelVersion{Level: api.LevelRestricted, Version: api.LatestVersion()}
	for spec, want := range map[string]struct{ members, toCommit int }{
		"instances: 1": {1, 1},
		"instances: 4": {4, 3},
		"{exportServices: true, networkPolicy: {}, tls: {secretName: theirs}}": {3, 2},
		"backups: {repositories: [{name: near, volume: {size: 1Gi}}]}":         {4, 2},
	} {
		manifests := render(t, spec)
		require.NoError(t, manifests.Confined(db), spec)
		require.Len(t, manifests.Members(), want.members, spec)
		require.Equal(t, want.toCommit, manifests.InstancesToCommit, spec)
		for _, member := range manifests.Members() {
			pod := member.Set.Spec.Template
			result := policy.AggregateCheckResults(evaluator.EvaluatePod(restricted, &pod.ObjectMeta, &pod.Spec))
			require.True(t, result.Allowed, "%s with %s: %s", member.Set.Name, spec, result.ForbiddenDetail())
		}
	}
}

func TestParametersAreSortedAndEscapedForTheKubelet(t *testing.T) {
	pod := render(t, "parameters: {b: $(HOME), a: 1}").Instances[0].Set.Spec.Template.Spec
	require.Equal(t, []string{"--replSet=db", "--setParameter=a=1", "--setParameter=b=$$(HOME)"}, pod.Containers[0].Args)
}

func TestAnyLoginSurvivesItsURIs(t *testing.T) {
	text := rapid.OneOf(rapid.StringOfN(rapid.RuneFrom([]rune(`a2F/:@?#%&=+ '"\,;[]$é`)), 1, -1, 63), rapid.StringN(1, -1, 63))
	rapid.Check(t, func(t *rapid.T) {
		user, password, database := text.Draw(t, "user"), text.Draw(t, "password"), text.Draw(t, "database")
		data := address{cluster: db}.Publish(engine.Credential{User: user, Password: password}, database)
		for key, insecure := range map[string]bool{engine.KeyURI: true, engine.KeyVerifiedURI: false} {
			uri, err := connstring.ParseAndValidate(string(data[key]))
			require.NoError(t, err)
			require.Equal(t,
				[]string{user, password, database, "admin", "db", "majority"},
				[]string{uri.Username, uri.Password, uri.Database, uri.AuthSource, uri.ReplicaSet, uri.WString})
			require.Equal(t, []string{"db-rw.shop.svc:27017", "db-ro.shop.svc:27017"}, uri.Hosts)
			require.Equal(t, []bool{true, true, insecure}, []bool{uri.RetryWrites, uri.SSL, uri.SSLInsecure})
		}
	})
}
