package matrix_test

import (
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
)

// row is an operation. Its steps are whichever a clean run takes.
type row struct {
	name string
	// given are carried out first, each to its end.
	given []request
	// during, if set, is still running when the operation is asked for.
	during request
	ask    request
	// starts is how many instances' pods a clean run starts, and promotions how many primaries it makes.
	starts, promotions int
	// keeps is how many instances stay ready throughout, and through an undo.
	keeps int
	// forward says that the operation has no undo, or no whole one, so that it is finished by asking again.
	forward bool
	// movesVolumes says that an undo copies the data back to new ones.
	movesVolumes bool
}

const (
	postgres = `{engine: postgres, version: "17", instances: 3, storage: {size: 1Gi}}`
	mongoDB  = `{engine: mongodb, version: "7.0", instances: 3, storage: {size: 1Gi}}`
	backedUp = `{backups: {repositories: [{name: near, volume: {size: 1Gi}}]}}`
	two      = `{instances: 2}`
)

// A trial begins at midnight, so the window opens a minute into it. Volumes grow last if anything else changes too, so
// that the recreate can be undone.
var rows = []row{
	{name: "provision", ask: apply(postgres, backedUp), starts: 3, promotions: 1},
	{name: "adopt", given: given(apply(postgres, two), remove(retain)), ask: apply(postgres, two), starts: 2, promotions: 1},
	{name: "rolling change", given: given(apply(postgres)), ask: apply(`{parameters: {shared_buffers: 64MB}}`), starts: 3, promotions: 1, keeps: 2},
	{name: "scale out", given: given(apply(postgres, `{instances: 1}`)), ask: apply(`{instances: 3}`), starts: 2, keeps: 1},
	{name: "scale in", given: given(apply(postgres)), ask: apply(`{instances: 1}`), keeps: 1},
	{name: "recreate", given: given(apply(postgres, two)), ask: apply(`{storage: {size: 2Gi}, progressDeadlineSeconds: 700}`), keeps: 2},
	{name: "growth", given: given(apply(postgres, `{instances: 1}`)), ask: apply(`{storage: {size: 2Gi}}`), keeps: 1, forward: true},
	{name: "switchover", given: given(apply(postgres)), ask: act(v1alpha1.OperationSwitchover), promotions: 1, keeps: 3},
	{name: "restart", given: given(apply(postgres, two)), ask: act(v1alpha1.OperationRestart), starts: 2, promotions: 1, keeps: 1},
	{name: "backup", given: given(apply(postgres, two, backedUp)), ask: backUp, keeps: 2},
	{name: "drill", given: given(apply(postgres, two, backedUp)), ask: drill, keeps: 2},
	{name: "restore", given: given(apply(postgres, two, backedUp)), ask: restore, starts: 2, promotions: 1},
	{name: "rollback", given: given(apply(postgres, two, backedUp), restore), ask: act(v1alpha1.OperationRollback), starts: 2, promotions: 1},
	{name: "CA rotation", given: given(apply(postgres, two)), ask: rotateCA, keeps: 2, forward: true},
	{name: "teardown", given: given(apply(postgres, backedUp)), during: backUp, ask: remove(retain), forward: true},
	{name: "purge", given: given(apply(postgres, two, backedUp)), during: backUp, ask: remove(purge), forward: true},
	{name: "final backup", given: given(apply(postgres, two, backedUp)), ask: remove(v1alpha1.DeleteOptions{Policy: v1alpha1.Purge, FinalBackup: true}), forward: true},
	{name: "storage move", given: given(apply(postgres, two, `{storage: {class: standard}}`)), ask: apply(`{storage: {class: fast}}`), starts: 2, promotions: 1, keeps: 1, movesVolumes: true},
	{name: "hibernate", given: given(apply(postgres, two)), ask: apply(`{hibernated: true}`)},
	{name: "wake", given: given(apply(postgres, two), apply(`{hibernated: true}`)), ask: apply(`{hibernated: false}`), starts: 2, promotions: 1, forward: true},
	{name: "window", given: given(apply(postgres, `{instances: 1, maintenance: {schedule: "1 0 * * *"}}`)), ask: apply(`{parameters: {shared_buffers: 64MB}}`), starts: 1, promotions: 1},
	{name: "major upgrade", given: given(apply(postgres, two)), ask: apply(`{version: "18"}`), starts: 2, promotions: 1},
	{name: "MongoDB provision", ask: apply(mongoDB), starts: 3, promotions: 1},
	{name: "MongoDB upgrade", given: given(apply(mongoDB)), ask: apply(`{version: "8.0"}`), starts: 3, promotions: 1, keeps: 2},
	{name: "MongoDB restore", given: given(apply(mongoDB, backedUp)), ask: restore, starts: 3, promotions: 1},
}

var (
	orders = names.Cluster{Namespace: "shop", Name: "orders"}
	retain = v1alpha1.DeleteOptions{}
	purge  = v1alpha1.DeleteOptions{Policy: v1alpha1.Purge}
)

// request is something that a user asks for.
type request func(*trial) (v1alpha1.Request, error)

func given(requests ...request) []request { return requests }

// apply lays each piece of YAML over the last spec.
func apply(changes ...string) request {
	return func(t *trial) (v1alpha1.Request, error) {
		cluster := &v1alpha1.DatabaseCluster{Spec: *t.last.Spec.DeepCopy()}
		cluster.Namespace, cluster.Name = orders.Namespace, orders.Name
		for _, change := range changes {
			require.NoError(t, yaml.UnmarshalStrict([]byte(change), &cluster.Spec))
		}
		return t.user.Apply(t.Context(), cluster)
	}
}

func act(kind v1alpha1.OperationType) request {
	return func(t *trial) (v1alpha1.Request, error) {
		return t.user.Act(t.Context(), orders.Namespace, orders.Name, kind, "")
	}
}

func remove(options v1alpha1.DeleteOptions) request {
	return func(t *trial) (v1alpha1.Request, error) {
		return t.user.Delete(t.Context(), orders.Namespace, orders.Name, options)
	}
}

func backUp(t *trial) (v1alpha1.Request, error) {
	return t.user.Backup(t.Context(), orders.Namespace, orders.Name, "")
}

func drill(t *trial) (v1alpha1.Request, error) {
	return t.user.Drill(t.Context(), orders.Namespace, orders.Name, "")
}

func restore(t *trial) (v1alpha1.Request, error) {
	return t.user.Restore(t.Context(), orders.Namespace, orders.Name, v1alpha1.RestorePoint{})
}

func rotateCA(t *trial) (v1alpha1.Request, error) {
	return t.user.RotateCA(t.Context(), orders.Namespace, orders.Name, true)
}

func retry(t *trial) (v1alpha1.Request, error) {
	return t.user.Retry(t.Context(), orders.Namespace, orders.Name)
}
