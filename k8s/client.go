// Package k8s has the few things that Holdfast does to Kubernetes objects: apply, update, delete, wait, recreate, and
// explain why a pod does not run. It knows no database and no workflow.
package k8s

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// FieldManager is the name under which Holdfast owns fields.
const FieldManager = "holdfast"

// Client reads straight from the API server. There is no cache, so a step never acts on what it has just replaced.
type Client struct {
	client.WithWatch
	// Tail is what Logs reads from.
	Tail   func(ctx context.Context, pod *corev1.Pod, container string, lines int64) ([]byte, error)
	core   typedcorev1.CoreV1Interface
	config *rest.Config
	// outside says that pods' addresses cannot be reached from here.
	outside bool
}

// New connects lazily: it makes no request.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The API server's own priority and fairness does the limiting.
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	typed, typedErr := client.NewWithWatch(config, client.Options{Scheme: Scheme, HTTPClient: httpClient, FieldOwner: FieldManager})
	core, coreErr := typedcorev1.NewForConfigAndClient(config, httpClient)
	tail := func(ctx context.Context, pod *corev1.Pod, container string, lines int64) ([]byte, error) {
		return core.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: container, TailLines: &lines}).DoRaw(ctx)
	}
	return &Client{WithWatch: typed, Tail: tail, core: core, config: config}, errors.Join(typedErr, coreErr)
}

// Scheme has the kinds that Holdfast handles.
var Scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(v1alpha1.AddToScheme, corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme,
		networkingv1.AddToScheme, policyv1.AddToScheme, rbacv1.AddToScheme, storagev1.AddToScheme, authenticationv1.AddToScheme, mcs.Install)
	if err := builder.AddToScheme(scheme); err != nil {
		panic(err)
	}
	return scheme
}()

// Through is a client that leaves its requests for objects to a wrapper of this one.
func (c *Client) Through(wrapper client.WithWatch) *Client {
	wrapped := *c
	wrapped.WithWatch = wrapper
	return &wrapped
}

// DryRun is a client whose writes are checked, and not saved.
func (c *Client) DryRun() *Client {
	return c.Through(struct {
		client.Client
		watcher
	}{client.NewDryRunClient(c), c.WithWatch})
}

type watcher interface {
	Watch(context.Context, client.ObjectList, ...client.ListOption) (watch.Interface, error)
}

// Find reads an object, and reports whether it exists.
func (c *Client) Find(ctx context.Context, key client.ObjectKey, into client.Object) (bool, error) {
	err := c.Get(ctx, key, into)
	return err == nil, client.IgnoreNotFound(err)
}

// UnknownKind reports whether the error of a list or an apply says that the kind's definition is not installed, or no longer.
func UnknownKind(err error) bool { return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) }

// Labelled selects a namespace's objects by their labels.
func Labelled(namespace string, set labels.Set) *client.ListOptions {
	return &client.ListOptions{Namespace: namespace, LabelSelector: set.AsSelector()}
}

// Describe names an object as a message would: its kind, then its name.
func Describe(object client.Object) string {
	kinds, _, err := Scheme.ObjectKinds(object)
	if err != nil {
		return object.GetName()
	}
	return kinds[0].Kind + " " + object.GetName()
}

// DescribeAll describes each object.
func DescribeAll(objects []client.Object) []string {
	described := make([]string, len(objects))
	for i, object := range objects {
		described[i] = Describe(object)
	}
	return described
}

// Logs returns the last lines of a container's log.
func (c *Client) Logs(ctx context.Context, pod *corev1.Pod, container string, lines int64) ([]byte, error) {
	log, err := c.Tail(ctx, pod, container, lines)
	if err != nil {
		return nil, fmt.Errorf("read the log of pod %s: %w", pod.Name, err)
	}
	return log, nil
}

// Terminating reports whether a namespace is being deleted, so that nothing can be created in it.
func (c *Client) Terminating(ctx context.Context, name string) (bool, error) {
	var namespace corev1.Namespace
	err := c.Get(ctx, client.ObjectKey{Name: name}, &namespace)
	return namespace.DeletionTimestamp != nil, err
}
