package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// installation has the chart's defaults.
var installation = engines.Installation{
	Home: rig.Worker.Namespace, Worker: "localhost/holdfast:dev", Pooler: "localhost/holdfast-pgbouncer:1",
	Postgres: "localhost/holdfast-postgres", MongoDB: "localhost/holdfast-mongodb",
}

// processes runs what the chart's pod would, since no node can: Temporal, and the workers with their own account's rights.
type processes struct {
	// folder has their files and logs.
	folder            string
	temporal, workers group
}

// group is processes that are stopped together.
type group []*exec.Cmd

func (p *processes) start(into *group, log string, command *exec.Cmd) error {
	file, err := os.OpenFile(filepath.Join(p.folder, "log", log+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	command.Stdout, command.Stderr = file, file
	if err = command.Start(); err == nil {
		*into = append(*into, command)
	}
	return err
}

func (g *group) stop() {
	for _, command := range *g {
		_, _ = command.Process.Kill(), command.Wait() // Either only says that it has ended.
	}
	*g = nil
}

// startTemporal gives it the chart's arguments, but for the place of its database.
func (p *processes) startTemporal(ctx context.Context, kube *k8s.Client) error {
	var set appsv1.StatefulSet
	if err := kube.Get(ctx, client.ObjectKey{Namespace: rig.Worker.Namespace, Name: names.MemberOfPod(rig.Worker.Name)}, &set); err != nil {
		return err
	}
	containers := set.Spec.Template.Spec.Containers
	args := append(containers[len(containers)-1].Args, "--db-filename="+filepath.Join(p.folder, "temporal.db"))
	return p.start(&p.temporal, "temporal", exec.Command("temporal", args...))
}

func workerAddress(number int) string { return fmt.Sprintf("127.0.0.1:%d", 8081+number) }

func (p *processes) startWorkers(ctx context.Context) error {
	kubeconfig, err := p.workersKubeconfig(ctx)
	for number := 0; number < *workers && err == nil; number++ {
		worker := exec.Command("holdfast", "worker")
		worker.Env = []string{
			"KUBECONFIG=" + kubeconfig, "TEMPORAL_ADDRESS=127.0.0.1:7233", "HOME=" + p.folder, "HOLDFAST_HEALTH_ADDRESS=" + workerAddress(number),
			"HOLDFAST_HOME_NAMESPACE=" + installation.Home, "HOLDFAST_WORKER_IMAGE=" + installation.Worker, "HOLDFAST_POOLER_IMAGE=" + installation.Pooler,
			"HOLDFAST_POSTGRES_IMAGE=" + installation.Postgres, "HOLDFAST_MONGODB_IMAGE=" + installation.MongoDB,
		}
		err = p.start(&p.workers, fmt.Sprint("worker", number), worker)
	}
	return err
}

func (p *processes) workersKubeconfig(ctx context.Context) (string, error) {
	token, tokenErr := exec.CommandContext(ctx, "kubectl", "--context", rig.LocalContext, "-n", rig.Worker.Namespace, "create", "token", "holdfast", "--duration=24h").Output()
	config, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	if err := errors.Join(tokenErr, err); err != nil {
		return "", fmt.Errorf("get the workers' rights: %w", err)
	}
	config.CurrentContext, config.AuthInfos = rig.LocalContext, map[string]*api.AuthInfo{rig.LocalContext: {Token: string(token)}}
	path := filepath.Join(p.folder, "pki", "worker.kubeconfig")
	return path, clientcmd.WriteToFile(*config, path)
}
