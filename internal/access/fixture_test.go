package access

import (
	"context"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	_ "github.com/holdfast-db/holdfast/internal/fixture"
	"github.com/holdfast-db/holdfast/k8s"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "shop", Name: name, UID: "uid", Generation: 1, ResourceVersion: "1", Annotations: map[string]string{}}
}

// newUser is a valid one, with the YAML laid over its spec.
func newUser(t require.TestingT, spec string) *v1alpha1.DatabaseUser {
	user := &v1alpha1.DatabaseUser{ObjectMeta: named("app")}
	for _, text := range []string{`{cluster: orders, grants: [{database: billing, access: write}]}`, spec} {
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), &user.Spec))
	}
	return user
}

// newKeeper has an API server that gives UIDs, as a real one does.
func newKeeper(objects ...client.Object) Keeper {
	create := func(ctx context.Context, kube client.WithWatch, object client.Object, options ...client.CreateOption) error {
		object.SetUID("uid")
		return kube.Create(ctx, object, options...)
	}
	return Keeper{Kube: &k8s.Client{WithWatch: fake.NewClientBuilder().WithScheme(k8s.Scheme).WithObjects(objects...).
		WithStatusSubresource(&v1alpha1.DatabaseUser{}).WithInterceptorFuncs(interceptor.Funcs{Create: create}).Build()}}
}
