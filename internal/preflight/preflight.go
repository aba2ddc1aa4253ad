// Package preflight refuses a spec before anything changes, and otherwise renders it. It only reads.
package preflight

import (
	"context"
	"errors"
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/schedule"
	"github.com/holdfast-db/holdfast/k8s"
)

// Check is one cluster's spec, against what exists.
type Check struct {
	Kube         *k8s.Client
	Cluster      *v1alpha1.DatabaseCluster
	Live         *inventory.Inventory
	Installation engines.Installation
	// Epoch, if set, is to serve in place of the present one. Live is then as that epoch sees it.
	Epoch string
	// Program, if set, is the one that opens that epoch's data.
	Program *engine.Program
	// Grown, if set, is the least size of the instances' volumes.
	Grown *resource.Quantity
	// Update takes up whatever this installation would do in another way. Otherwise that restarts nothing by itself.
	Update bool
	// Image is as in v1alpha1.Action.
	Image string

	// outside and dataBytes are for a preview.
	outside   bool
	dataBytes int64
}

// Render makes the checks that need only the Kubernetes API, and returns the manifests that the spec asks for.
func (c Check) Render(ctx context.Context) (*engine.Manifests, error) {
	spec := c.Cluster.Spec.WithDefaults()
	e, err := engines.For(spec)
	if err != nil {
		return nil, err
	}
	if err := fault.Invalid(c.validate(e, spec)); err != nil {
		return nil, err
	}
	var available storagev1.StorageClassList
	if err := c.Kube.List(ctx, &available); err != nil {
		return nil, err
	}
	present := c
	if _, converts := e.(engine.Converter); converts && c.Epoch == "" && c.Live.Applied != nil && c.Live.Applied.Spec.Version != spec.Version {
		c.Epoch = names.NextEpoch(c.Live.Applied.Epoch, time.Now().Add(time.Second)) // The applied one may be of this very second.
		c.Live = c.Live.As(c.Epoch)
	}
	blueprint, err := c.blueprint(spec, available.Items)
	if err != nil {
		return nil, err
	}
	target, err := engine.Render(e, blueprint)
	if err != nil {
		return nil, err
	}
	if !c.Update && c.Live.Applied != nil {
		if err := engine.KeepPods(e, target, c.Live.Applied); err != nil {
			return nil, err
		}
	}
	if err := inventory.Fits(target); err != nil {
		return nil, err
	}
	return target, all(
		func() error { return c.schema(ctx) },
		func() error { return c.volumes(target, available.Items) },
		func() error { return present.copies(ctx, e, target) },
		func() error { return c.references(ctx, e, target) },
		func() error { return c.certificate(ctx, target) },
		func() error { return c.source(ctx, target) },
		func() error { return c.clashes(ctx, e, target) },
		func() error { return c.admitted(ctx, target) })
}

// all runs checks side by side, and returns their errors in order.
func all(checks ...func() error) error {
	results := make([]chan error, len(checks))
	for i, check := range checks {
		results[i] = make(chan error, 1)
		go func() { results[i] <- check() }()
	}
	errs := make([]error, len(checks))
	for i, result := range results {
		errs[i] = <-result
	}
	return errors.Join(errs...)
}

func (c Check) validate(e engine.Engine, spec *v1alpha1.ClusterSpec) field.ErrorList {
	_, badWindow := schedule.ReadWindow(spec.Maintenance)
	errs := slices.Concat(c.Cluster.Validate(), schedule.Validate(&spec.Backups), badWindow)
	if c.Live.Applied == nil {
		return append(errs, e.Validate(spec, nil)...)
	}
	applied := c.Live.Applied.Spec
	if c.Program != nil {
		applied = c.Live.Applied.With(*c.Program).Spec
	}
	if spec.Engine != applied.Engine {
		return append(errs, field.Forbidden(field.NewPath("spec", "engine"), "the cluster runs "+string(applied.Engine)+", which cannot change; put it back as it was"))
	}
	return slices.Concat(errs, e.Validate(spec, applied), encryptionKept(spec, applied))
}
