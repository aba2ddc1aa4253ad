package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/postgres"
)

// holdfast runs the program, with the manifest on its standard input.
func (d *demo) holdfast(ctx context.Context, args ...string) error {
	manifest, err := yaml.Marshal(d.cluster)
	if err != nil {
		return err
	}
	fmt.Printf("\n$ holdfast %s\n", strings.Join(args, " "))
	program := exec.CommandContext(ctx, "holdfast", append([]string{"--context", d.context, "-n", d.cluster.Namespace}, args...)...)
	program.Stdin, program.Stdout, program.Stderr = bytes.NewReader(manifest), os.Stdout, os.Stderr
	return program.Run()
}

func (d *demo) await(ctx context.Context, done func(*v1alpha1.DatabaseCluster) bool) error {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 10*time.Minute, true, func(ctx context.Context) (bool, error) {
		var cluster v1alpha1.DatabaseCluster
		err := d.kube.Get(ctx, client.ObjectKeyFromObject(d.cluster), &cluster)
		return err == nil && done(&cluster), err
	})
}

// dialer reaches the primary through a port-forward, which works from outside any cluster. Each connection ends the last one's.
func (d *demo) dialer(lasting context.Context) rig.Dial {
	id, hangUp := names.Of(d.cluster), func() {}
	return func(ctx context.Context) (*pgx.Conn, error) {
		hangUp()
		uri, uriErr := rig.URI(ctx, d.kube, id)
		live, liveErr := inventory.Read(ctx, d.kube, id)
		config, configErr := pgx.ParseConfig(uri)
		if err := errors.Join(uriErr, liveErr, configErr); err != nil || live.Primary() == "" {
			return nil, errors.Join(err, errors.New("there is no primary"))
		}
		var forwarding context.Context
		forwarding, hangUp = context.WithCancel(lasting)
		port, err := d.kube.Forward(forwarding, live.Pod(live.Primary()), 0, postgres.Port)
		if err != nil {
			return nil, err
		}
		config.Host, config.Port = "127.0.0.1", port
		return pgx.ConnectConfig(ctx, config)
	}
}

// growVolumes has to do without on kind and minikube, whose default classes cannot expand.
func (d *demo) growVolumes(ctx context.Context) error {
	live, err := inventory.Read(ctx, d.kube, names.Of(d.cluster))
	if err != nil {
		return err
	}
	var class storagev1.StorageClass
	if err := d.kube.Get(ctx, client.ObjectKey{Name: ptr.Deref(live.Data()[0].Spec.StorageClassName, "")}, &class); err != nil {
		return err
	}
	if ptr.Deref(class.AllowVolumeExpansion, false) {
		d.cluster.Spec.Storage.Size = resource.MustParse("2Gi")
		return nil
	}
	fmt.Printf("Storage class %s cannot expand, so the volumes keep their size. Naming the class also takes a StatefulSet recreate.\n", class.Name)
	d.cluster.Spec.Storage.Class = class.Name
	return nil
}

// killWorkerHalfway strikes when the second of the three restarts begins. The pod takes Temporal with it.
func (d *demo) killWorkerHalfway(ctx context.Context) error {
	restarts := map[string]bool{}
	err := d.await(ctx, func(cluster *v1alpha1.DatabaseCluster) bool {
		if op := cluster.Status.Operation; op != nil && strings.HasPrefix(op.Step, "Restart") {
			restarts[op.Step] = true
		}
		return len(restarts) == 2
	})
	var worker corev1.Pod
	if err := errors.Join(err, d.kube.Get(ctx, rig.Worker, &worker)); err != nil {
		return err
	}
	fmt.Printf("\n*** Killing pod %s, which runs the worker and Temporal\n\n\n", worker.Name)
	return d.kube.Remove(ctx, &worker, client.GracePeriodSeconds(1))
}
