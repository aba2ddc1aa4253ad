package engine

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Task starts one for the agent, with what it has to know of the cluster.
func (m *Manifests) Task(verb backups.Verb, place backups.Place, target backups.Target) backups.Task {
	return backups.Task{
		Verb: verb, Engine: m.Spec.Engine, Place: place, Target: target, Format: m.Format(), VolumeBytes: m.VolumeBytes(),
		Database: m.Spec.Postgres.Initdb.Database, Owner: m.Spec.Postgres.Initdb.Owner,
	}
}

// VolumeBytes is the size of each instance's volume.
func (b Blueprint) VolumeBytes() int64 { return new(b.Storage().Size).Value() }

// Format says how the instances' data is created.
func (m *Manifests) Format() string {
	return m.Instances[0].Set.Spec.VolumeClaimTemplates[0].Annotations[names.AnnotationFormat]
}

// Agent is a pod that runs the worker's own program in the database's image. Hosted says that the place's repository host runs.
func (b Blueprint) Agent(e Engine, workerImage string, task backups.Task, hosted bool) (corev1.PodSpec, error) {
	pod, err := b.Helper(e.SystemUser())
	if err != nil {
		return pod, err
	}
	encoded, err := json.Marshal(task)
	work := b.Container(string(task.Verb), AgentProgram, "agent")
	work.Env = []corev1.EnvVar{{Name: backups.TaskVariable, Value: strings.ReplaceAll(string(encoded), "$", `\u0024`)}} // The kubelet would expand it.
	work.Resources.Requests = HelperRequests()
	pod.Containers = []corev1.Container{work}
	b.InstallAgent(&pod, workerImage)
	b.MountBasics(&pod)
	if keys := keysOf(task.Place); len(keys) > 0 {
		Mount(&pod, "keys", backups.KeysFolder, corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: keys, DefaultMode: new(SecretMode)}})
	}
	if place := task.Place; place.Repository.Volume != nil {
		reads := task.Verb == backups.Restore || task.Verb == backups.Drill
		Mount(&pod, "repository", backups.VolumeFolder, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{
			ClaimName: place.Cluster.RepositoryClaim(place.Repository.Name),
		}})
		mounts := pod.Containers[0].VolumeMounts
		if mounts[len(mounts)-1].ReadOnly = reads; hosted {
			BesideHost(&pod, place.Cluster)
		}
	}
	return pod, err
}

// AgentProgram is where InstallAgent puts the worker's program.
const AgentProgram = "/agent/holdfast"

// InstallAgent lets a pod's containers run the worker's program, whatever their image.
func (b Blueprint) InstallAgent(pod *corev1.PodSpec, workerImage string) {
	install := b.Container("install", "agent", "install", AgentProgram)
	install.Image, install.Resources = workerImage, pod.Containers[0].Resources // A quota may want limits, and the larger counts.
	pod.InitContainers = append(pod.InitContainers, install)
	Mount(pod, "agent", path.Dir(AgentProgram), corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
}

// HelperRequests are those of a container that is no database.
func HelperRequests() corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")}
}

// BesideHost puts a pod on the node of a cluster's repository host, since a volume is mounted on one node at a time.
func BesideHost(pod *corev1.PodSpec, cluster names.Cluster) {
	if pod.Affinity == nil {
		pod.Affinity = &corev1.Affinity{}
	}
	pod.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
		TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: cluster.Component(names.ComponentRepository)},
	}}}
}

// Reach makes a name in the cluster's certificate lead straight to the primary's pod, as a teardown closes the Service.
func (b Blueprint) Reach(pod *corev1.PodSpec, primary *corev1.Pod) {
	pod.HostAliases = []corev1.HostAlias{{IP: primary.Status.PodIP, Hostnames: []string{b.PrimaryHost()}}}
}

// PrimaryHost is the name that Reach sets.
func (b Blueprint) PrimaryHost() string { return b.Cluster.Host(b.Cluster.ReadWrite()) }

func keysOf(place backups.Place) (sources []corev1.VolumeProjection) {
	add := func(secret, key, copied, path string) {
		if place.Epoch != "" {
			secret, key = place.Cluster.KeysSecret(), copied
		}
		sources = append(sources, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: secret},
			Items:                []corev1.KeyToPath{{Key: key, Path: path}}, Optional: new(path == backups.KeyAuthority),
		}})
	}
	if s3 := place.Repository.S3; s3 != nil {
		add(s3.SecretName, bucket.KeyID, names.Copied(s3.SecretName, bucket.KeyID), backups.KeyID)
		add(s3.SecretName, bucket.KeySecret, names.Copied(s3.SecretName, bucket.KeySecret), backups.KeySecret)
		add(s3.SecretName, bucket.KeyAuthority, names.Copied(s3.SecretName, bucket.KeyAuthority), backups.KeyAuthority)
	}
	if encryption := place.Repository.Encryption; encryption != nil {
		add(encryption.SecretName, bucket.KeyPassphrase, names.CopiedPassphrase(place.Repository.Location(), place.Epoch), backups.KeyPassphrase)
	}
	return sources
}

// RunsAgent reports whether a pod was made by Agent.
func RunsAgent(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Containers[0].Env, func(v corev1.EnvVar) bool { return v.Name == backups.TaskVariable })
}

// MountedKeys reads a repository's keys in an agent's pod.
func MountedKeys(repository v1alpha1.Repository) (keys bucket.Keys, failure error) {
	read := func(name string) string {
		text, err := os.ReadFile(path.Join(backups.KeysFolder, name))
		if name != backups.KeyAuthority || !errors.Is(err, fs.ErrNotExist) {
			failure = errors.Join(failure, err)
		}
		return strings.TrimSpace(string(text))
	}
	if repository.S3 != nil {
		keys = bucket.Keys{ID: read(backups.KeyID), Secret: read(backups.KeySecret), Authority: []byte(read(backups.KeyAuthority))}
	}
	if repository.Encryption != nil {
		keys.Passphrase = read(backups.KeyPassphrase)
	}
	return keys, failure
}
