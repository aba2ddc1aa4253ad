package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// PostgresImage is the local cluster's.
const PostgresImage = "localhost/holdfast-postgres:17"

// Pgbench is a pod that runs pgbench's own transaction through a cluster's pooler. pgbench never connects again, so any error ends a client.
type Pgbench struct {
	kube *k8s.Client
	pod  *corev1.Pod
}

// StartPgbench returns once it commits. It stops by itself after 15 minutes.
func StartPgbench(ctx context.Context, kube *k8s.Client, cluster names.Cluster) (*Pgbench, error) {
	b := engine.Blueprint{DefaultImage: PostgresImage, Spec: &v1alpha1.ClusterSpec{}}
	container := func(name string, args ...string) []corev1.Container {
		c := b.Container(name, slices.Concat([]string{"pgbench"}, args, []string{"$(URI)"})...)
		c.Env = []corev1.EnvVar{{Name: "URI", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: cluster.AppSecret()}, Key: engine.PoolerPrefix + engine.KeyURI,
		}}}}
		return []corev1.Container{c}
	}
	p := &Pgbench{kube, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, GenerateName: "pgbench-"}, Spec: engine.Pod(26)}}
	p.pod.Spec.RestartPolicy, p.pod.Spec.InitContainers = corev1.RestartPolicyNever, container("fill", "--initialize", "--quiet")
	p.pod.Spec.Containers = container("pgbench", "--client=4", "--rate=100", "--protocol=prepared", "--no-vacuum", "--progress=1", "--time=900")
	if err := kube.Create(ctx, p.pod); err != nil {
		return nil, err
	}
	_, err := p.await(ctx, "progress: ")
	return p, err
}

func (p *Pgbench) await(ctx context.Context, text string) (log []byte, err error) {
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		log, _ = p.kube.Logs(ctx, p.pod, "pgbench", 2000) // It may not have started.
		return bytes.Contains(log, []byte(text)), nil
	})
	if err != nil {
		err = fmt.Errorf("pgbench: %w: %s", err, log)
	}
	return log, err
}

var pgbenchTotals = regexp.MustCompile(`actually processed: (\d+)\nnumber of failed transactions: (\d+)`)

// Stop counts the transactions. A client that was cut off counts as one that failed.
func (p *Pgbench) Stop(ctx context.Context) (done, failed int, err error) {
	// The signal is that of its own timer. It may have ended already.
	_, _ = Kubectl(ctx, p.pod.Namespace, "", "exec", p.pod.Name, "-c", "pgbench", "--", "sh", "-c", "kill -ALRM 1")
	log, err := p.await(ctx, "number of failed")
	if totals := pgbenchTotals.FindSubmatch(log); totals != nil {
		_, err = fmt.Sscan(string(totals[1])+" "+string(totals[2]), &done, &failed)
	}
	return done, failed + bytes.Count(log, []byte("pgbench: error: client")), errors.Join(err, p.kube.Remove(ctx, p.pod))
}
