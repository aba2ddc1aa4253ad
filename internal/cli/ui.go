package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/k8s"
)

// uiPort is where the chart's embedded Temporal serves its UI, on the pod's loopback.
const uiPort = 8233

func (a *app) uiCommand() *cobra.Command {
	var (
		namespace string
		port      uint16
	)
	command := &cobra.Command{Use: "ui", Short: "Serve the Temporal UI on loopback, until Ctrl-C"}
	command.Flags().StringVar(&namespace, "holdfast-namespace", "holdfast-system", "The namespace in which Holdfast is installed")
	command.Flags().Uint16Var(&port, "port", 0, "The local port (default: any that is free)")
	return a.connected(command, func(ctx context.Context, _ []string) error {
		var pods corev1.PodList
		if err := a.kube.List(ctx, &pods, k8s.Labelled(namespace, labels.Set{"app.kubernetes.io/name": "holdfast"})); err != nil {
			return err
		}
		if len(pods.Items) == 0 {
			return fmt.Errorf("namespace %s has no Holdfast pod; name the right one with --holdfast-namespace", namespace)
		}
		local, err := a.kube.Forward(ctx, &pods.Items[0], port, uiPort)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.Out, "The Temporal UI is at http://127.0.0.1:%d until you press Ctrl-C.\n", local)
		<-ctx.Done()
		return nil
	})
}
