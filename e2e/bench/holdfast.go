package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
	"github.com/holdfast-db/holdfast/starter"
)

var showSteps = flag.Bool("steps", false, "show when each of Holdfast's steps begins, or in a tour how it spends its time")

// holdfast is a cluster with every default, driven by the Go client. An operation is complete when it says that it has succeeded.
type holdfast struct {
	site
	client  *starter.Client
	cluster *v1alpha1.DatabaseCluster
	// onStep, if set, hears of each step.
	onStep func(string)
}

func newHoldfast(s site) subject {
	return holdfast{site: s, client: starter.For(s.kube, "", ""), cluster: &v1alpha1.DatabaseCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "bench"},
		Spec:       v1alpha1.ClusterSpec{Engine: v1alpha1.EnginePostgres, Version: "17", Instances: 3, Storage: v1alpha1.Volume{Size: resource.MustParse("1Gi")}},
	}}
}

func (holdfast) String() string { return "Holdfast" }

func (h holdfast) dial(ctx context.Context) (rig.Dial, error) {
	id := names.Of(h.cluster)
	uri, err := rig.URI(ctx, h.kube, id)
	if err != nil {
		return nil, err
	}
	return rig.ThroughService(ctx, h.kube, id.Key(id.ReadWrite()), uri)
}

func (h holdfast) follow(ctx context.Context) func(v1alpha1.Request, error) error {
	return func(request v1alpha1.Request, err error) error {
		if err != nil {
			return err
		}
		began := time.Now()
		outcome, err := h.client.Follow(ctx, request, func(progress v1alpha1.Progress) {
			if h.onStep != nil {
				h.onStep(progress.Step)
			}
			if *showSteps {
				log.Printf("%15.1f s  %s", time.Since(began).Seconds(), progress.Text())
			}
		})
		if err == nil && outcome.Result != v1alpha1.Succeeded {
			return fmt.Errorf("%s: %s: %s", request.Type, outcome.Result, outcome.Message)
		}
		return err
	}
}

func (h holdfast) provision(ctx context.Context) error {
	return h.follow(ctx)(h.client.Apply(ctx, h.cluster))
}

func (h holdfast) switchover(ctx context.Context) error {
	return h.follow(ctx)(h.client.Switchover(ctx, h.namespace, h.cluster.Name, ""))
}

func (h holdfast) roll(ctx context.Context) error {
	h.cluster.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(newMemory)}
	return h.provision(ctx)
}

func (h holdfast) teardown(ctx context.Context) error {
	return h.follow(ctx)(h.client.Delete(ctx, h.namespace, h.cluster.Name, v1alpha1.DeleteOptions{Policy: v1alpha1.Purge}))
}

// cancelBackups stops the first backup of an epoch, which is not what is being timed.
func (h holdfast) cancelBackups(ctx context.Context) error {
	all, err := h.client.Backups(ctx, h.namespace, h.cluster.Name)
	for _, backup := range all {
		if request, open := backup.Next(); open && err == nil {
			if err = h.client.Cancel(ctx, request); err == nil {
				_, err = h.client.Follow(ctx, request, nil)
			}
		}
	}
	return err
}

func (h holdfast) backUp(ctx context.Context) error {
	return h.follow(ctx)(h.client.Backup(ctx, h.namespace, h.cluster.Name, ""))
}

// addBucket puts one into the spec, which it does not apply.
func (h holdfast) addBucket(ctx context.Context) error {
	var keys corev1.Secret
	if err := h.kube.Get(ctx, client.ObjectKey{Namespace: "storage", Name: "s3-credentials"}, &keys); err != nil {
		return err
	}
	if err := h.kube.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: h.namespace, Name: keys.Name}, Data: keys.Data}); err != nil {
		return err
	}
	h.cluster.Spec.Backups.Repositories = []v1alpha1.Repository{{
		Name: "far", S3: &v1alpha1.S3{Endpoint: "https://s3.storage.svc:8333", Bucket: "backups", SecretName: keys.Name},
	}}
	return nil
}

func (h holdfast) acting(kind v1alpha1.OperationType) func(context.Context) error {
	return func(ctx context.Context) error {
		return h.follow(ctx)(h.client.Act(ctx, h.namespace, h.cluster.Name, kind, ""))
	}
}

// workerMemory is what the kubelet counts against a memory limit.
func workerMemory(ctx context.Context, kube *k8s.Client) (int64, error) {
	var (
		pod     corev1.Pod
		summary struct {
			Pods []struct {
				Containers []struct {
					Name   string
					Memory struct{ WorkingSetBytes int64 }
				}
			}
		}
	)
	if err := kube.Get(ctx, rig.Worker, &pod); err != nil {
		return 0, err
	}
	output, err := rig.Kubectl(ctx, pod.Namespace, "", "get", "--raw", "/api/v1/nodes/"+pod.Spec.NodeName+"/proxy/stats/summary")
	if err := errors.Join(err, json.Unmarshal([]byte(output), &summary)); err != nil {
		return 0, err
	}
	for _, p := range summary.Pods {
		for _, container := range p.Containers {
			if container.Name == "worker" {
				return container.Memory.WorkingSetBytes, nil
			}
		}
	}
	return 0, errors.New("the kubelet has no figures for the worker")
}
