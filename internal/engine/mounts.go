package engine

import corev1 "k8s.io/api/core/v1"

// Where every container finds the cluster's certificate.
const (
	tlsFolder     = "/etc/holdfast/tls"
	CertFile      = tlsFolder + "/" + corev1.TLSCertKey
	KeyFile       = tlsFolder + "/" + corev1.TLSPrivateKeyKey
	AuthorityFile = tlsFolder + "/" + KeyAuthority
)

// CertificateUser is the common name of the cluster's certificate.
const CertificateUser = "holdfast"

// SecretMode lets the pod's group read a file that root owns, which is the most that servers accept for a private key.
const SecretMode int32 = 0o440

// Mount adds a volume to a pod, and mounts it in all of the pod's containers.
func Mount(pod *corev1.PodSpec, name, path string, source corev1.VolumeSource) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	MountClaim(pod, name, path)
}

// MountClaim mounts the volume of a claim template in all of a pod's containers.
func MountClaim(pod *corev1.PodSpec, name, path string) {
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			containers[i].VolumeMounts = append(containers[i].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
		}
	}
}

// MountBasics gives a pod the cluster's certificate and a writable /tmp.
func (b Blueprint) MountBasics(pod *corev1.PodSpec) {
	Mount(pod, "tls", tlsFolder, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: b.Cluster.TLSSecret(), DefaultMode: new(SecretMode)}})
	Mount(pod, "tmp", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
}
