// Command client creates a cluster in the current context's namespace, and takes a backup of it.
package main

import (
	"context"
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/starter"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
	namespace, _, err := kubeconfig.Namespace()
	if err != nil {
		return err
	}
	config, err := kubeconfig.ClientConfig()
	if err != nil {
		return err
	}
	client, err := starter.New(config)
	if err != nil {
		return err
	}

	volume := v1alpha1.Volume{Size: resource.MustParse("1Gi")}
	request, err := client.Apply(ctx, &v1alpha1.DatabaseCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "ledger"},
		Spec: v1alpha1.ClusterSpec{
			Engine: v1alpha1.EnginePostgres, Version: "17", Instances: 1, Storage: volume,
			Backups: v1alpha1.Backups{Repositories: []v1alpha1.Repository{{Name: "near", Volume: &volume}}},
		},
	})
	if err != nil {
		return err
	}
	if err := follow(ctx, client, request); err != nil {
		return err
	}
	if request, err = client.Backup(ctx, namespace, "ledger", ""); err != nil {
		return err
	}
	return follow(ctx, client, request)
}

// follow prints each step. An operation that does not succeed is an outcome, and no error of Follow's.
func follow(ctx context.Context, client *starter.Client, request v1alpha1.Request) error {
	outcome, err := client.Follow(ctx, request, func(progress v1alpha1.Progress) { fmt.Println(progress.Text()) })
	if err == nil && outcome.Result != v1alpha1.Succeeded {
		err = fmt.Errorf("%s: %s: %s", request.Type, outcome.Result, outcome.Message)
	}
	return err
}
