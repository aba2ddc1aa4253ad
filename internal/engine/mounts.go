package engine

import corev1 "k8s.io/api/core/v1"

// Where every container finds the cluster's certificate.
const (
	tlsFolder     = "/etc/holdfast/tls"
	CertFile      = tlsFolder + "/" + corev1.TLSCertKey
	KeyFile       = tlsFolder + "/" + corev1.TLSPrivateKeyKey
	AuthorityFile = tlsFolder + "/" + KeyAuthority
)

// Where a server finds the certificate that its clients see.
const (
	serverFolder   = "/etc/holdfast/server"
	ServerCertFile = serverFolder + "/" + corev1.TLSCertKey
	ServerKeyFile  = serverFolder + "/" + corev1.TLSPrivateKeyKey
	// ServerAuthorityFile verifies it. AuthorityFile verifies a client.
	ServerAuthorityFile = tlsFolder + "/" + KeyServerAuthority
)

// KeyServerAuthority is the key of ServerAuthorityFile.
const KeyServerAuthority = "server-ca.crt"

// MemberKeyFile has the secret that members know each other by, where an engine does not use the certificate for that.
const MemberKeyFile = tlsFolder + "/" + KeyPassword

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

// MountSecret mounts a Secret, or only the given keys of it.
func MountSecret(pod *corev1.PodSpec, name, path, secret string, keys ...string) {
	source := &corev1.SecretVolumeSource{SecretName: secret, DefaultMode: new(SecretMode)}
	for _, key := range keys {
		source.Items = append(source.Items, corev1.KeyToPath{Key: key, Path: key})
	}
	Mount(pod, name, path, corev1.VolumeSource{Secret: source})
}

// MountConfig mounts a ConfigMap.
func MountConfig(pod *corev1.PodSpec, name, path, configMap string) {
	Mount(pod, name, path, corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}})
}

// MountBasics gives a pod a writable /tmp and the cluster's certificate, or only the given keys of that.
func (b Blueprint) MountBasics(pod *corev1.PodSpec, keys ...string) {
	MountSecret(pod, "tls", tlsFolder, b.Cluster.TLSSecret(), keys...)
	Mount(pod, "tmp", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
}

// MountServerCertificate gives a pod the certificate that clients see.
func (b Blueprint) MountServerCertificate(pod *corev1.PodSpec) {
	MountSecret(pod, "server-tls", serverFolder, b.Cluster.ServerSecret(), corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
}
