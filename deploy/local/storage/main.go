// Command storage is the local cluster's volume provisioner. It backs each claim with a
// directory, whose size is recorded and grows, but is enforced only in the class "sized".
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
)

const (
	provisionerName = "holdfast.dev/local"

	// Kubernetes sets the first two on a claim when it is ready to be provisioned. The third, on a
	// volume, tells Kubernetes to leave the volume's deletion to its provisioner.
	wantedProvisioner = "volume.kubernetes.io/storage-provisioner"
	selectedNode      = "volume.kubernetes.io/selected-node"
	provisionedBy     = "pv.kubernetes.io/provisioned-by"
)

func main() {
	dir := flag.String("dir", "", "absolute path of the folder that holds the volumes")
	flag.Parse()
	if !filepath.IsAbs(*dir) {
		log.Fatal("-dir must be an absolute path")
	}
	if err := run(context.Background(), *dir); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string) error {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	events := record.NewBroadcaster()
	events.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: client.CoreV1().Events("")})
	p := provisioner{client: client, dir: dir, events: events.NewRecorder(scheme.Scheme, corev1.EventSource{Component: provisionerName})}

	factory := informers.NewSharedInformerFactory(client, 0)
	if err := onChange(ctx, factory.Core().V1().PersistentVolumeClaims().Informer(), p.serve); err != nil {
		return err
	}
	if err := onChange(ctx, factory.Core().V1().PersistentVolumes().Informer(), p.reclaim); err != nil {
		return err
	}
	factory.Start(ctx.Done())
	<-ctx.Done()
	return nil
}

// onChange calls handle with each object that is added or changed, and again until it succeeds.
func onChange[T any](ctx context.Context, informer cache.SharedIndexInformer, handle func(context.Context, T) error) error {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())
	enqueue := func(object any) {
		if key, err := cache.MetaNamespaceKeyFunc(object); err == nil {
			queue.Add(key)
		}
	}
	go func() {
		for {
			key, _ := queue.Get()
			object, exists, err := informer.GetStore().GetByKey(key)
			if exists {
				err = handle(ctx, object.(T))
			}
			if err != nil {
				log.Printf("%s: %v", key, err)
				queue.AddRateLimited(key)
			} else {
				queue.Forget(key)
			}
			queue.Done(key)
		}
	}()
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    enqueue,
		UpdateFunc: func(_, object any) { enqueue(object) },
	})
	return err
}

type provisioner struct {
	client kubernetes.Interface
	dir    string
	events record.EventRecorder
}

func (p provisioner) serve(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if claim.Annotations[wantedProvisioner] != provisionerName || claim.DeletionTimestamp != nil {
		return nil
	}
	switch {
	case claim.Spec.VolumeName == "" && claim.Annotations[selectedNode] != "":
		return p.create(ctx, claim)
	case claim.Status.Phase == corev1.ClaimBound && claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
		return p.grow(ctx, claim)
	}
	return nil
}

func (p provisioner) create(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if err := checkSize(claim); err != nil {
		p.events.Event(claim, corev1.EventTypeWarning, "ProvisioningFailed", err.Error())
		return nil
	}
	name := "pvc-" + string(claim.UID)
	path := filepath.Join(p.dir, name)
	// Owned by root, like a new disk: a pod that is not root needs an fsGroup to write to it.
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	if err := enforceSize(ctx, claim, path); err != nil {
		return err
	}
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{provisionedBy: provisionerName}},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName:              *claim.Spec.StorageClassName,
			AccessModes:                   claim.Spec.AccessModes,
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			PersistentVolumeSource:        corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: path}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{
					Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{claim.Annotations[selectedNode]},
				}}}},
			}},
		},
	}
	_, err := p.client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (p provisioner) grow(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if err := checkSize(claim); err != nil {
		p.events.Event(claim, corev1.EventTypeWarning, "VolumeResizeFailed", err.Error())
		return nil
	}
	if err := enforceSize(ctx, claim, filepath.Join(p.dir, claim.Spec.VolumeName)); err != nil {
		return err
	}
	capacity := func(section string) []byte {
		return fmt.Appendf(nil, `{%q: {"capacity": {"storage": %q}}}`, section, claim.Spec.Resources.Requests.Storage())
	}
	core := p.client.CoreV1()
	if _, err := core.PersistentVolumes().Patch(ctx, claim.Spec.VolumeName, types.MergePatchType, capacity("spec"), metav1.PatchOptions{}); err != nil {
		return err
	}
	_, err := core.PersistentVolumeClaims(claim.Namespace).Patch(ctx, claim.Name, types.MergePatchType, capacity("status"), metav1.PatchOptions{}, "status")
	return err
}

func (p provisioner) reclaim(ctx context.Context, volume *corev1.PersistentVolume) error {
	if volume.Annotations[provisionedBy] != provisionerName ||
		volume.Status.Phase != corev1.VolumeReleased ||
		volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return nil
	}
	path := filepath.Join(p.dir, volume.Name)
	if err := unmount(ctx, path); err != nil {
		return err
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	err := p.client.CoreV1().PersistentVolumes().Delete(ctx, volume.Name, metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
