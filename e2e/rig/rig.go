package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// Worker is the pod that the chart runs.
var Worker = client.ObjectKey{Namespace: "holdfast-system", Name: "holdfast-0"}

// LocalContext is the local cluster's. Naming it keeps everything away from whichever context is current.
const LocalContext = "holdfast-local"

// Connect reaches a kube context.
func Connect(context string) (*k8s.Client, error) {
	ctrllog.SetLogger(klog.Background())
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{CurrentContext: context}).ClientConfig()
	if err != nil {
		return nil, err
	}
	return k8s.New(config)
}

// Local runs a command of deploy/local/cluster.
func Local(ctx context.Context, args ...string) error {
	script := os.Getenv("HOLDFAST_LOCAL_CLUSTER")
	if script == "" {
		return errors.New("this needs the local cluster: run it with make")
	}
	if output, err := exec.CommandContext(ctx, script, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("cluster %v: %w: %s", args, err, output)
	}
	return nil
}

// Kubectl runs in a namespace of the local cluster, and returns all that it printed. An error has that too.
func Kubectl(ctx context.Context, namespace, stdin string, args ...string) (string, error) {
	kubectl := exec.CommandContext(ctx, "kubectl", append([]string{"--context", LocalContext, "-n", namespace}, args...)...)
	kubectl.Stdin = strings.NewReader(stdin)
	output, err := kubectl.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %v: %w: %s", args, err, output)
	}
	return string(output), err
}

// NewNamespace makes one that admits only pods that meet the given Pod Security Standard.
func NewNamespace(ctx context.Context, kube *k8s.Client, prefix, standard string) (*corev1.Namespace, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: prefix + "-", Labels: labels.Set{"pod-security.kubernetes.io/enforce": standard},
	}}
	return namespace, kube.Create(ctx, namespace)
}

// URI is what a cluster publishes for its application.
func URI(ctx context.Context, kube *k8s.Client, cluster names.Cluster) (string, error) {
	var secret corev1.Secret
	err := kube.Get(ctx, cluster.Key(cluster.AppSecret()), &secret)
	return string(secret.Data[engine.KeyURI]), err
}

// ThroughService dials a Service's address as it is now. That works from inside the local cluster's network, where its names do not resolve.
func ThroughService(ctx context.Context, kube *k8s.Client, service client.ObjectKey, uri string) (Dial, error) {
	var live corev1.Service
	if err := kube.Get(ctx, service, &live); err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(uri)
	if err != nil {
		return nil, err
	}
	config.Host = live.Spec.ClusterIP
	return func(ctx context.Context) (*pgx.Conn, error) { return pgx.ConnectConfig(ctx, config) }, nil
}
