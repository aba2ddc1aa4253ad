package k8s

import (
	"context"
	"encoding/json"
	"reflect"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var onConflict = wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1, Steps: 10}

// Change is compare-and-swap. It reads the object at key, lets edit change it, and sends the difference unless someone
// else wrote in between, in which case it starts again. An edit that changes nothing writes nothing.
func (c *Client) Change(ctx context.Context, key client.ObjectKey, object client.Object, edit func() error) error {
	return c.swap(ctx, key, object, edit, func(patch client.Patch) error { return c.Patch(ctx, object, patch) })
}

// ChangeStatus is Change for the status subresource.
func (c *Client) ChangeStatus(ctx context.Context, key client.ObjectKey, object client.Object, edit func() error) error {
	return c.swap(ctx, key, object, edit, func(patch client.Patch) error { return c.Status().Patch(ctx, object, patch) })
}

// PutStatus replaces the status of that very object, whatever else has changed in it since it was read.
func (c *Client) PutStatus(ctx context.Context, object client.Object) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	patch, err := json.Marshal([]jsonpatch.Operation{
		jsonpatch.NewOperation("test", "/metadata/uid", object.GetUID()), jsonpatch.NewOperation("add", "/status", content["status"]),
	})
	if err != nil {
		return err
	}
	return c.Status().Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch))
}

func (c *Client) swap(ctx context.Context, key client.ObjectKey, object client.Object, edit func() error, send func(client.Patch) error) error {
	return retry.RetryOnConflict(onConflict, func() error {
		reflect.ValueOf(object).Elem().SetZero() // Decoding merges into what is there, such as the last try's edit.
		if err := c.Get(ctx, key, object); err != nil {
			return err
		}
		before := object.DeepCopyObject().(client.Object)
		if err := edit(); err != nil || equality.Semantic.DeepEqual(before, object) {
			return err
		}
		return send(client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}

// Annotate sets one annotation, or removes it if the value is empty.
func (c *Client) Annotate(ctx context.Context, object client.Object, key, value string) error {
	return c.Change(ctx, client.ObjectKeyFromObject(object), object, func() error {
		annotations := object.GetAnnotations()
		if annotations == nil {
			annotations = map[string]string{}
		}
		if annotations[key] = value; value == "" {
			delete(annotations, key)
		}
		object.SetAnnotations(annotations)
		return nil
	})
}

// Touch changes an annotation of a pod, which makes its kubelet refresh the mounted files now rather than within a minute.
func (c *Client) Touch(ctx context.Context, pod *corev1.Pod, annotation string) error {
	touched := pod.DeepCopy()
	metav1.SetMetaDataAnnotation(&touched.ObjectMeta, annotation, time.Now().UTC().Format(time.RFC3339Nano))
	return client.IgnoreNotFound(c.Patch(ctx, touched, client.MergeFrom(pod)))
}
