package pgbackrest

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/supervisor"
)

// ArchiveCommand is PostgreSQL's archive_command.
const ArchiveCommand = `pgbackrest archive-push "%p"`

func (s Setup) container(name string, env options, args ...string) corev1.Container {
	container := s.Container(name, append([]string{"pgbackrest"}, args...)...)
	container.Env = env
	container.Resources.Requests = engine.HelperRequests()
	return container
}

// AddToInstance lets the pod's only container archive, and adds the server through which Jobs read the data.
func (s Setup) AddToInstance(pod *corev1.PodSpec) {
	env := s.options(false)
	env.set("archive-async", "y") // Otherwise one repository that is down holds up the others.
	env.set("spool-path", s.Server.Spool)
	agent := s.server("backup-agent", slices.Clone(env))
	// If stanza-create took the archiver's lock just as that forks, it would wait a minute for a process that has given up.
	env.set("lock-path", "/tmp/archiver")
	env.set("io-timeout", "20") // A shutdown waits for the archiver, which may be calling a repository host that has just gone.
	pod.Containers[0].Env = append(pod.Containers[0].Env, env...)
	pod.Containers = append(pod.Containers, agent)
	s.InstallAgent(pod, s.WorkerImage)
	s.mountKeys(pod)
}

var serverArgs = []string{engine.AgentProgram, "agent", "pgbackrest"}

// server reads its certificates only when it is told to, so it has a supervisor.
func (s Setup) server(name string, env options) corev1.Container {
	env.serve()
	container := s.container(name, env)
	container.Args = serverArgs
	return container
}

// Serves reports whether a pod has the TLS server.
func Serves(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return slices.Equal(c.Args, serverArgs) })
}

// Supervise runs the TLS server until ctx ends.
func Supervise(ctx context.Context, _ []string) error {
	var loaded string
	return supervisor.Run(ctx, exec.Command("pgbackrest", "server"), syscall.SIGTERM, func(process *os.Process) {
		if files, err := supervisor.Read(engine.CertFile, engine.AuthorityFile); err == nil && (loaded == "" || loaded == files.Hash() || process.Signal(syscall.SIGHUP) == nil) {
			loaded = files.Hash()
		}
	})
}

// RepositoryHost is the pod that receives WAL for the repositories on volumes. It is nil if there are none.
func (s Setup) RepositoryHost() (*engine.Member, error) {
	if len(s.Volumes()) == 0 {
		return nil, nil
	}
	pod, err := s.Helper(s.Server.User)
	if err != nil {
		return nil, err
	}
	// Each client names the epoch's folder itself, so the host runs on through a restore.
	s.Epoch = names.Line(s.Epoch)
	env := slices.DeleteFunc(s.options(true), func(option corev1.EnvVar) bool { return strings.HasSuffix(option.Value, "/"+s.Epoch) })
	pod.Containers = []corev1.Container{s.server("repository", env)}
	s.InstallAgent(&pod, s.WorkerImage)
	s.MountBasics(&pod)
	s.mountKeys(&pod)
	service := s.Service(s.Cluster.RepositoryHost(), Port, s.Cluster.Component(names.ComponentRepository))
	return s.HostRepositories(pod, engine.Objects{Services: []*corev1.Service{service}})
}

// PrepareJob creates the stanza in every repository, and checks that WAL arrives in each.
func (s Setup) PrepareJob(primary *corev1.Pod) (corev1.PodSpec, error) {
	pod, err := s.Helper(s.Server.User)
	s.Reach(&pod, primary)
	env := s.options(true)
	env.remote("pg1-", s.PrimaryHost())
	pod.InitContainers = []corev1.Container{s.container("stanza-create", env, "stanza-create")}
	pod.Containers = []corev1.Container{s.container("check", env, "check")}
	s.MountBasics(&pod)
	s.mountKeys(&pod)
	for _, repository := range s.Volumes() {
		engine.Mount(&pod, names.RepositoryVolume(repository.Name), engine.RepositoryPath(repository.Name), corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: s.Cluster.RepositoryClaim(repository.Name)},
		})
		engine.BesideHost(&pod, s.Cluster)
	}
	return pod, err
}
