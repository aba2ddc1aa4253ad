package inventory

import (
	"context"
	"time"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

const catalogKey = "catalog.json.gz"

// Catalog is what is needed to find a cluster's backups, also once it has been deleted. It is stored, so a field is never renamed.
type Catalog struct {
	// Spec is nil if there is no catalog.
	Spec    *v1alpha1.ClusterSpec `json:"spec,omitempty"`
	Serving backups.Period        `json:"serving"`
	// Listings are by the repository's location, as of its last backup or expiry. The repository itself has the last word.
	Listings map[string]backups.Listing `json:"listings,omitempty"`
	// Sealed says that the cluster was stopped, and had archived all of its log by then.
	Sealed bool `json:"sealed,omitempty"`

	stored stored
}

// ReadCatalog takes a damaged one for none, as the next backup writes it again.
func ReadCatalog(ctx context.Context, kube *k8s.Client, cluster names.Cluster) (*Catalog, error) {
	catalog := &Catalog{}
	err := catalog.stored.read(ctx, kube, cluster, cluster.Catalog())
	if decode(catalog.stored, catalogKey, catalog) != nil {
		catalog = &Catalog{stored: catalog.stored}
	}
	return catalog, err
}

// Follow takes up what is applied, and drops the listings that are no longer the cluster's.
func (c *Catalog) Follow(applied engine.Blueprint, since time.Time) {
	listings := map[string]backups.Listing{}
	for _, repository := range applied.Spec.Backups.Repositories {
		if listing, known := c.Listings[repository.Location()]; known && names.SameLine(c.Serving.Epoch, applied.Epoch) {
			listings[repository.Location()] = listing
		}
	}
	c.Spec, c.Serving, c.Listings = applied.Spec, backups.Period{Epoch: applied.Epoch, Since: since}, listings
}

// Newest is the index of the repository that has the newest backup, if any is listed.
func (c *Catalog) Newest() (repository int, known bool) {
	var ended time.Time
	for i, candidate := range c.Spec.Backups.Repositories {
		for _, entry := range c.Listings[candidate.Location()] {
			if entry.Ended.After(ended) {
				repository, ended = i, entry.Ended
			}
		}
	}
	return repository, !ended.IsZero()
}

// Save fails with a conflict if the catalog has changed since it was read. One without repositories is deleted.
func (c *Catalog) Save(ctx context.Context, kube *k8s.Client) error {
	if c.Spec == nil || len(c.Spec.Backups.Repositories) == 0 {
		return c.stored.remove(ctx, kube)
	}
	return save(ctx, kube, &c.stored, catalogKey, c)
}
