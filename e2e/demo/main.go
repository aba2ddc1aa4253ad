// Command demo takes a cluster through a change, a crash and a delete, with the holdfast program, and shows that no row is lost.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/k8s"
)

type demo struct {
	context string
	kube    *k8s.Client
	cluster *v1alpha1.DatabaseCluster
	writer  *rig.Writer
}

func main() {
	d := &demo{}
	flag.StringVar(&d.context, "context", rig.LocalContext, "the kube context")
	flag.Parse()
	log.SetFlags(0)
	if err := d.run(); err != nil {
		log.Fatal("demo: ", err)
	}
}

func (d *demo) run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if d.kube, err = rig.Connect(d.context); err != nil {
		return err
	}
	namespace, err := rig.NewNamespace(ctx, d.kube, "demo", "restricted")
	if err != nil {
		return err
	}
	d.cluster = &v1alpha1.DatabaseCluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "DatabaseCluster"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "orders"},
		Spec: v1alpha1.ClusterSpec{
			Engine: v1alpha1.EnginePostgres, Version: "17", Instances: 3, Storage: v1alpha1.Volume{Size: resource.MustParse("1Gi")},
			Resources: memory("512Mi"),
			Backups:   v1alpha1.Backups{Repositories: []v1alpha1.Repository{{Name: "near", Volume: &v1alpha1.Volume{Size: resource.MustParse("1Gi")}}}},
		},
	}
	for i, scene := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"Provision three instances, and start writing a row every 20 ms", d.provision},
		{"Grow the volumes and change the memory, and kill the worker halfway", d.change},
		{"Delete the cluster during a backup", d.deleteDuringBackup},
		{"Apply the same manifest again, and look for every row", d.count},
	} {
		fmt.Printf("\n=== %d. %s\n", i+1, scene.title)
		if err := scene.play(ctx); err != nil {
			return fmt.Errorf("%w; what it made is in namespace %s", err, namespace.Name)
		}
	}
	d.farewell()
	return nil
}

func memory(size string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(size)}}
}

func (d *demo) provision(ctx context.Context) (err error) {
	if err := errors.Join(d.holdfast(ctx, "apply", "-f", "-"), d.holdfast(ctx, "status", "orders")); err != nil {
		return err
	}
	d.writer, err = rig.Write(ctx, d.dialer(ctx).Table())
	return err
}

func (d *demo) change(ctx context.Context) error {
	if err := d.growVolumes(ctx); err != nil {
		return err
	}
	d.cluster.Spec.Resources = memory("640Mi")
	if err := d.holdfast(ctx, "plan", "-f", "-"); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	killed := make(chan error, 1)
	go func() { killed <- d.killWorkerHalfway(ctx) }()
	if err := d.holdfast(ctx, "apply", "-f", "-"); err != nil {
		return err
	}
	return errors.Join(<-killed, d.writer.More(ctx, 10))
}

func (d *demo) deleteDuringBackup(ctx context.Context) error {
	if err := d.holdfast(ctx, "backup", "create", "orders", "--wait=false"); err != nil {
		return err
	}
	if err := d.await(ctx, func(cluster *v1alpha1.DatabaseCluster) bool { return len(cluster.Status.Backups) > 0 }); err != nil {
		return err
	}
	return errors.Join(d.holdfast(ctx, "delete", "orders"), d.holdfast(ctx, "backup", "list", "orders"))
}

func (d *demo) count(ctx context.Context) error {
	rows := d.writer.Stop()
	if err := d.holdfast(ctx, "apply", "-f", "-"); err != nil {
		return err
	}
	lost, err := rows.Lost(ctx, d.dialer(ctx).Table())
	if err != nil {
		return err
	}
	fmt.Printf("\n%d rows were acknowledged, and %d of them are missing. Writes paused for %.1f s at most.\n", len(rows.Acknowledged), lost, rows.Gap.Seconds())
	if lost > 0 {
		return errors.New("rows were lost")
	}
	return nil
}

func (d *demo) farewell() {
	if d.context == rig.LocalContext {
		fmt.Printf(`
The Temporal UI is at http://127.0.0.1:8233
To look around:  eval "$(make -s env)"; holdfast -n %s status orders
To stop it all:  make down
`, d.cluster.Namespace)
		return
	}
	fmt.Printf(`
For the Temporal UI on loopback:  bin/holdfast --context %[1]s ui
To remove the demo's data:        kubectl --context %[1]s delete namespace %[2]s
`, d.context, d.cluster.Namespace)
}
