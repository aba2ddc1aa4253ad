package names_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	_ "github.com/holdfast-db/holdfast/internal/fixture"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/postgres"
)

// maxStatefulSetName leaves room for the hash in a pod's controller-revision-hash label.
const maxStatefulSetName = 52

func TestEveryAcceptedNameDerivesValidNamesAndLabels(t *testing.T) {
	anyName := rapid.OneOf(rapid.StringMatching(`[a-z][-a-z0-9]{37,40}`), rapid.StringMatching(`[-a-z0-9]{1,20}`), rapid.StringMatching(`[a-c0-9A._-]{1,3}`))
	anyRepository := rapid.OneOf(rapid.StringMatching(`[a-z][a-z0-9]{18,20}`), rapid.StringMatching(`[a-z][-a-z0-9]{0,5}`))
	rapid.Check(t, func(t *rapid.T) {
		repository, volume := anyRepository.Draw(t, "repository"), v1alpha1.Volume{Size: resource.MustParse("1Gi")}
		cluster := &v1alpha1.DatabaseCluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: strings.Repeat("n", 63), Name: anyName.Draw(t, "name")},
			Spec: v1alpha1.ClusterSpec{
				Engine: v1alpha1.EnginePostgres, Version: "17", Instances: v1alpha1.MaxInstances, Storage: volume,
				Backups: v1alpha1.Backups{Repositories: []v1alpha1.Repository{{Name: repository, Volume: &volume}}},
			},
		}
		if len(cluster.Validate()) > 0 {
			t.Skip("refused")
		}
		c := names.Of(cluster)
		epoch := names.NewEpoch(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC))
		manifests, err := postgres.Engine{}.Render(engine.Blueprint{
			Cluster: c, Spec: cluster.Spec.WithDefaults(), InstanceNames: []string{c.Instance(1), c.Instance(v1alpha1.MaxInstances)},
			Epoch: epoch, Volume: names.DataVolume + "-" + epoch,
		})
		require.NoError(t, err)
		valid := func(check func(string) []string, all ...string) {
			for _, name := range all {
				require.Empty(t, check(name), name)
			}
		}

		job := manifests.Job(names.ComponentRestore, "any work", "any ID", 999, manifests.Instances[0].Set.Spec.Template.Spec)
		for _, object := range append(manifests.All(), job) {
			valid(validation.IsDNS1123Subdomain, object.GetName())
			require.Empty(t, metavalidation.ValidateLabels(object.GetLabels(), nil))
			require.True(t, c.Owns(object), object.GetName())
		}
		for _, member := range manifests.Members() {
			set := member.Set
			require.LessOrEqual(t, len(set.Name), maxStatefulSetName)
			require.Equal(t, set.Name, names.MemberOfPod(names.Pod(set.Name)))
			require.Empty(t, metavalidation.ValidateLabels(set.Spec.Template.Labels, nil))
			valid(validation.IsDNS1123Label, names.Pod(set.Name))
			for _, claim := range set.Spec.VolumeClaimTemplates {
				valid(validation.IsDNS1123Label, claim.Name)
				valid(validation.IsDNS1123Subdomain, names.Claim(claim.Name, set.Name))
			}
		}
		valid(validation.IsDNS1035Label, c.ReadWrite(), c.ReadOnly(), c.Pods(), c.RepositoryHost())
		valid(validation.IsDNS1123Label, job.Name)
		valid(validation.IsDNS1123Subdomain, c.AppSecret(), c.SuperuserSecret(), c.CASecret(), c.TLSSecret(), c.KeysSecret(), c.Record(), c.Catalog(),
			c.Backup(repository+"-first", "any token"))
		valid(validation.IsConfigMapKey, names.Copied(strings.Repeat("s", 253), "AWS_SECRET_ACCESS_KEY"))
		for _, host := range c.Hosts() {
			valid(validation.IsDNS1123Subdomain, strings.TrimPrefix(host, "*."))
		}
	})
}

func TestLaterEpochsSortAfterEarlierOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The years 2026 to 2100.
		earlier := time.Unix(rapid.Int64Range(1767225600, 4102444800).Draw(t, "earlier"), 0)
		later := earlier.Add(time.Duration(rapid.Int64Range(1, 9e7).Draw(t, "seconds")) * time.Second)
		first := names.NewEpoch(earlier)
		next := names.NextEpoch(first, later)
		require.Less(t, first, names.NewEpoch(later))
		require.Less(t, first, next)
		require.True(t, names.IsEpoch(first) && names.IsEpoch(next) && names.SameLine(first, next))
	})
}

func TestPublishedNamesAreFixed(t *testing.T) {
	c := names.Cluster{Namespace: "shop", Name: "orders"}
	require.Equal(t,
		[]string{"orders-rw.shop.svc", "orders-ro", "orders-app", "data-orders-2-0", "holdfast/shop/orders/", "holdfast.dev/cluster=orders"},
		[]string{c.Host(c.ReadWrite()), c.ReadOnly(), c.AppSecret(), names.Claim(names.DataVolume, c.Instance(2)), c.BucketPrefix(), c.Labels().String()})
}

func TestRolesAreValidAndDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Names that start alike are the ones that a cut could make the same.
		start := rapid.SampledFrom([]string{"a", "pg", "pg_", strings.Repeat("a", 55), strings.Repeat("é", 27), strings.Repeat("語", 18)}).Draw(t, "start")
		seen := map[string]bool{}
		for _, end := range rapid.SliceOfNDistinct(rapid.StringN(0, -1, v1alpha1.MaxIdentifier-len(start)), 2, 4, rapid.ID).Draw(t, "ends") {
			for _, suffix := range []string{"read", "write", "owner", "alt"} {
				role := names.Role(start+end, suffix)
				require.LessOrEqual(t, len(role), v1alpha1.MaxIdentifier)
				require.True(t, utf8.ValidString(role), role)
				require.False(t, strings.HasPrefix(role, "pg_") || role == start+end || seen[role], role)
				seen[role] = true
			}
		}
	})
}

func TestRoleNamesAreFixed(t *testing.T) {
	require.Equal(t, []string{"billing_read", "d80dc0a202c8_read_pg"}, []string{names.Role("billing", "read"), names.Role("pg", "read")})
}
