package rig

import (
	"context"

	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// FitFor18 leaves the application's tables as 17.11 would have made them. 17.12 gives columns an option that 18.6 does not
// know, and the local cluster's sources have no later 18.
func FitFor18(ctx context.Context, kube *k8s.Client, cluster names.Cluster) error {
	live, err := inventory.Read(ctx, kube, cluster)
	if err != nil {
		return err
	}
	_, err = Kubectl(ctx, cluster.Namespace, "", "exec", names.Pod(live.Primary()), "--",
		"psql", "-h", "/tmp", "-d", "app", "-c", `UPDATE pg_attribute SET attoptions = NULL WHERE attoptions::text LIKE '{pg_attver=%'`)
	return err
}
