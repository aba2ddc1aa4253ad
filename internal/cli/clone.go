package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/starter"
)

// cloning is what the flags of clone ask for.
type cloning struct {
	source          v1alpha1.Source
	s3              v1alpha1.S3
	passphrase      string
	instances       int32
	engine, version string
	size            resource.QuantityValue
}

func (a *app) cloneCommand() *cobra.Command {
	var c cloning
	command := &cobra.Command{
		Use: "clone SOURCE NEW", Short: "Create a cluster from another's backups", Args: cobra.ExactArgs(2), ValidArgsFunction: a.completeCluster,
		Long: "Create a cluster from another's backups. The source may have been deleted. The new one gets its spec and passwords of its own. " +
			"Unless it takes the source's name, it has no repositories, pooler, TLS settings, exports or deletion settings. For anything else, apply a manifest with spec.source.",
	}
	pointFlags(command, &c.source.RestorePoint)
	flags := command.Flags()
	flags.Int32Var(&c.instances, "instances", 0, "How many instances to run (default: as the source, or 1)")
	flags.Var(&c.size, "size", "The size of each volume (default: as the source)")
	flags.StringVar(&c.s3.Bucket, "bucket", "", "Read this bucket, where nothing else is left of the source")
	flags.StringVar(&c.s3.Endpoint, "endpoint", "", "With --bucket: its service's address")
	flags.StringVar(&c.s3.Region, "region", "", "With --bucket: its region")
	flags.StringVar(&c.s3.SecretName, "keys", "", "With --bucket: the Secret that has its keys")
	flags.StringVar(&c.passphrase, "passphrase", "", "With --bucket: the Secret that has the backups' passphrase")
	flags.StringVar(&c.source.Namespace, "source-namespace", "", "With --bucket: the namespace that the source was in")
	for _, name := range []v1alpha1.Engine{v1alpha1.EnginePostgres, v1alpha1.EngineMongoDB} {
		flags.Func(string(name), "The backup's major `version`, if it is of this engine: needed with --bucket, and for one from before an upgrade", func(version string) error {
			c.engine, c.version = string(name), version
			return nil
		})
	}
	command.MarkFlagsRequiredTogether("bucket", "endpoint", "keys")
	command.MarkFlagsMutuallyExclusive("postgres", "mongodb")
	return a.waiting(a.connected(command, func(ctx context.Context, args []string) error {
		c.source.Cluster = args[0]
		if _, err := a.client.Get(ctx, a.namespace, args[1]); !errors.Is(err, starter.ErrNoCluster) {
			return cmp.Or(err, fault.Final("cluster %s exists; to take it back in time: holdfast restore %s", args[1], args[1]))
		}
		spec, err := a.cloneSpec(ctx, c, args[1])
		if err != nil {
			return err
		}
		request, err := a.client.Apply(ctx, &v1alpha1.DatabaseCluster{ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: args[1]}, Spec: *spec})
		if err != nil {
			return err
		}
		return a.follow(ctx, v1alpha1.Succeeded, clusterTask(request))
	}))
}

func (a *app) cloneSpec(ctx context.Context, c cloning, name string) (*v1alpha1.ClusterSpec, error) {
	// A manifest would not take retained volumes for a fault. This command would seem to have restored.
	live, err := inventory.Read(ctx, a.kube, names.Cluster{Namespace: a.namespace, Name: name})
	if err != nil || len(live.Data()) > 0 {
		return nil, cmp.Or(err, fault.Final("an earlier cluster %s has retained its volumes; choose another name, or apply its manifest and then restore it", name))
	}
	spec := &v1alpha1.ClusterSpec{Engine: v1alpha1.Engine(c.engine), Version: v1alpha1.Scalar(c.version), Instances: 1}
	if c.s3.Bucket != "" {
		if c.source.S3 = &c.s3; c.size.IsZero() || c.engine == "" {
			return nil, fault.Final("--bucket needs --size, and --postgres or --mongodb")
		}
	} else if spec, err = a.sourceSpec(ctx, c.source.Cluster); err != nil {
		return nil, err
	}
	if version := v1alpha1.Scalar(c.version); version != "" && version != spec.Version {
		spec.Version, spec.Image = version, ""
	}
	if c.passphrase != "" {
		c.source.Encryption = &v1alpha1.Encryption{SecretName: c.passphrase}
	}
	if name != c.source.Cluster {
		spec.Backups, spec.Deletion, spec.Pooler = v1alpha1.Backups{}, v1alpha1.Deletion{}, nil
		spec.TLS, spec.ExportServices = v1alpha1.TLS{}, false
	}
	spec.Hibernated, spec.Postgres.StrictSynchronous = false, spec.Postgres.StrictSynchronous && c.instances != 1
	if !c.size.IsZero() {
		spec.Storage.Size = c.size.Quantity
	}
	spec.Source, spec.StartAfreshAfter, spec.Instances = &c.source, "", cmp.Or(c.instances, spec.Instances)
	return spec, nil
}

func (a *app) sourceSpec(ctx context.Context, name string) (*v1alpha1.ClusterSpec, error) {
	catalog, err := inventory.ReadCatalog(ctx, a.kube, names.Cluster{Namespace: a.namespace, Name: name})
	if err != nil || catalog.Spec != nil {
		return catalog.Spec, err
	}
	source, err := a.client.Get(ctx, a.namespace, name)
	if errors.Is(err, starter.ErrNoCluster) {
		err = fault.Final("%w, and no list of its backups; to read its bucket, give --bucket", err)
	}
	return &source.Spec, err
}
