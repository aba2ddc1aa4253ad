package preflight

import (
	"cmp"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/plan"
)

// images stay as they are until an update, the database's even if the record of it has been deleted.
func (c Check) images(b *engine.Blueprint) {
	if applied := c.Live.Applied; applied != nil && !c.Update {
		b.DefaultImage, b.PoolerImage, b.WorkerImage = applied.DefaultImageOf(b.Spec.Version), applied.PoolerImage, applied.WorkerImage
	}
	if applied := c.Live.Applied; applied != nil && b.Spec.Version == applied.Spec.Version && b.Spec.Image == "" && c.Image != v1alpha1.DefaultImage {
		b.ChosenImage = cmp.Or(c.Image, applied.ChosenImage)
	}
	for _, set := range c.Live.Sets {
		for _, container := range set.Spec.Template.Spec.Containers {
			if container.Name == names.DatabaseContainer && c.Live.Applied == nil && c.Cluster.Status.Epoch != "" {
				b.DefaultImage = cmp.Or(b.DefaultImage, container.Image)
			}
		}
	}
	if c.Program != nil {
		*b = b.With(*c.Program)
	}
	c.Installation.Fill(b)
}

func (c Check) blueprint(spec *v1alpha1.ClusterSpec, available classes) (engine.Blueprint, error) {
	cluster := names.Of(c.Cluster)
	b := engine.Blueprint{
		Cluster: cluster, Spec: spec,
		Epoch: cmp.Or(c.Epoch, c.Live.Epoch(), c.Cluster.Status.Epoch, names.NewEpoch(time.Now())),
		Grown: c.grown(spec), Expandable: available.expandable(), Hibernated: spec.Hibernated,
		Seeded: c.Epoch != "" || c.Live.Applied != nil && c.Live.Applied.Seeded,
	}
	if applied := c.Live.Applied; applied != nil && applied.Spec.Hibernated == spec.Hibernated { // An action may have had the last word.
		b.Hibernated = applied.Hibernated
	} else if applied == nil && c.Cluster.Status.Epoch != "" && c.Cluster.Status.Operation != nil && c.Cluster.Status.Operation.Action > 0 { // The record is being made again.
		b.Hibernated = c.Cluster.Status.Hibernated
	}
	c.images(&b)
	b.InstanceNames = plan.Instances(cluster, spec.Instances, c.Live, c.replaced(b)...)
	data, provisioned := c.Live.Data(), c.Live.Provisioned(c.Cluster)
	if len(data) > 0 {
		b.Volume = strings.TrimSuffix(data[0].Name, "-"+names.Pod(names.Member(&data[0])))
	} else if len(c.Live.Aside) > 0 || c.Epoch != "" {
		b.Volume = names.DataVolume + "-" + b.Epoch
	}
	if b.Volume == names.DataVolume {
		b.Volume = ""
	}
	switch {
	case c.Epoch != "":
	case !provisioned && len(data) == 0 && len(c.Live.Aside) > 0 && spec.Source == nil:
		return b, fault.Final("an earlier cluster of this name left only volumes that a restore had set aside, such as %s. "+
			"To start from those, remove their annotation %s. Otherwise set spec.source, or delete them", c.Live.Aside[0].Name, names.AnnotationShelved)
	case !provisioned && len(data) > 0 && c.Live.LastPrimary() == nil:
		return b, fault.Final("volumes of an earlier cluster of this name exist, such as %s, and none is marked as its last primary's. "+
			"Mark the one with the newest data (kubectl annotate pvc NAME %s=true), or delete them all", data[0].Name, names.AnnotationLastPrimary)
	case provisioned && len(data) == 0:
		return b, fault.Final("every data volume of the cluster is gone, and it will not start empty in their place; see: holdfast restore %s", cluster.Name)
	case c.Live.Primary() == "" && len(b.InstanceNames) < len(data) && c.Live.LastPrimary() == nil:
		return b, fault.Final("spec.instances: cannot be lowered while there is no primary, since any volume may have the newest data")
	}
	return b, nil
}
