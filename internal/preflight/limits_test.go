package preflight_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
)

func items(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format+", ", i)
	}
	return text.String()
}

func TestEveryCountAtItsLimitFitsInTheRecordDuringAChange(t *testing.T) {
	check := fresh(t, fmt.Sprintf("{instances: 9, pooler: {instances: 9}, parameters: {%s}, postgres: {hba: [%s]}, "+
		"backups: {repositories: [%s]}, podTemplate: {spec: {containers: [{name: database, env: [%s]}]}}}",
		items(500, "extension.setting_%d: 1"), items(500, "hostssl tenant_%[1]d user_%[1]d 10.0.0.0/8 scram-sha-256"),
		items(4, "{name: r%d, volume: {size: 1Gi}}"), items(200, "{name: V%d, value: a}")))
	target, err := check.Render(t.Context())
	require.NoError(t, err)
	check.Kube.WithWatch = interceptor.NewClient(check.Kube.WithWatch, interceptor.Funcs{
		Create: func(ctx context.Context, kube client.WithWatch, object client.Object, _ ...client.CreateOption) error {
			object.SetUID("1") // A record without one counts as absent.
			return kube.Create(ctx, object)
		},
	})
	record, err := inventory.ReadRecord(t.Context(), check.Kube, names.Of(check.Cluster))
	require.NoError(t, err)
	record.Applied, record.Target = target, target
	require.NoError(t, record.Save(t.Context(), check.Kube))
	record, err = inventory.ReadRecord(t.Context(), check.Kube, names.Of(check.Cluster))
	require.NoError(t, err)
	require.Len(t, record.Target.Instances, 9)
}

func TestASpecThatTheRecordCouldNotHoldIsRefused(t *testing.T) {
	noise := make([]byte, 100<<10)
	_, err := rand.NewChaCha8([32]byte{}).Read(noise)
	require.NoError(t, err)
	for _, large := range []string{
		"podTemplate: {spec: {tolerations: [" + items(2000, "{key: k%d}") + "]}}",
		"parameters: {extension.key: '" + base64.StdEncoding.EncodeToString(noise) + "'}",
	} {
		requireAccepted(t, fresh(t, "{instances: 3, "+large+"}"))
		requireRefusal(t, fresh(t, "{instances: 9, "+large+"}"), "spec: is too large for ConfigMap db-record, which has a copy for each of 9 instances")
	}
}

func TestAPreviewRefusesWhatTheSchemaWouldAndNoMore(t *testing.T) {
	tooMany := apierrors.NewInvalid(schema.GroupKind{}, "db", field.ErrorList{field.TooMany(field.NewPath("spec", "parameters"), 501, 500)})
	for answer, want := range map[error]error{
		tooMany: tooMany,
		apierrors.NewAlreadyExists(schema.GroupResource{}, "db"):  nil,
		apierrors.NewForbidden(schema.GroupResource{}, "db", nil): nil,
	} {
		check := fresh(t, "")
		check.Kube.WithWatch = interceptor.NewClient(check.Kube.WithWatch, interceptor.Funcs{
			Create: func(_ context.Context, _ client.WithWatch, object client.Object, options ...client.CreateOption) error {
				if _, cluster := object.(*v1alpha1.DatabaseCluster); cluster && len(new(client.CreateOptions).ApplyOptions(options).DryRun) > 0 {
					return answer
				}
				return nil
			},
		})
		_, err := check.Preview(t.Context())
		require.ErrorIs(t, err, want)
		requireAccepted(t, check) // A worker's spec has passed the schema.
	}
}
