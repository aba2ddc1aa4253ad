// Package names holds every name and label that Holdfast gives to an object.
package names

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// Cluster identifies a DatabaseCluster, and derives the names of its objects.
type Cluster struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Of is the identity of a DatabaseCluster.
func Of(cluster metav1.Object) Cluster {
	return Cluster{Namespace: cluster.GetNamespace(), Name: cluster.GetName()}
}

// Key is the key of an object in the cluster's namespace.
func (c Cluster) Key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: c.Namespace, Name: name}
}

// ReadWrite is the Service of the primary.
func (c Cluster) ReadWrite() string { return c.Name + "-rw" }

// ReadOnly is the Service of the standbys.
func (c Cluster) ReadOnly() string { return c.Name + "-ro" }

// Pooler names the poolers' Service and disruption budget, and the Secret with which they look passwords up.
func (c Cluster) Pooler() string { return c.Name + "-pooler" }

// Poolers names the poolers' StatefulSets and ConfigMaps.
func (c Cluster) Poolers(count int32) (all []string) {
	for i := range int(count) {
		all = append(all, c.Pooler()+"-"+strconv.Itoa(i+1))
	}
	return all
}

// Pods is the headless Service that gives each pod a DNS name.
func (c Cluster) Pods() string { return c.Name + "-pods" }

// Host is the DNS name of one of the cluster's Services.
func (c Cluster) Host(service string) string { return service + "." + c.Namespace + ".svc" }

// Hosts lists the names in the cluster's certificate.
func (c Cluster) Hosts() []string {
	var hosts []string
	for _, service := range []string{c.ReadWrite(), c.ReadOnly(), c.Pooler(), c.RepositoryHost(), "*." + c.Pods()} {
		hosts = append(hosts, service, service+"."+c.Namespace, c.Host(service), c.Host(service)+".cluster.local")
	}
	return hosts
}

// AppSecret holds the application's login.
func (c Cluster) AppSecret() string { return c.Name + "-app" }

// SuperuserSecret holds the superuser's login, where that is switched on.
func (c Cluster) SuperuserSecret() string { return c.Name + "-superuser" }

// CASecret holds the cluster's certificate authority. No pod mounts it.
func (c Cluster) CASecret() string { return c.Name + "-ca" }

// NextCASecret holds the authority that a rotation is about to put in its place.
func (c Cluster) NextCASecret() string { return c.Name + "-ca-next" }

// OldCASecret holds the certificates of the authorities that are in their grace period.
func (c Cluster) OldCASecret() string { return c.Name + "-ca-old" }

// TLSSecret holds what the cluster's pods and the worker log in with, and whom they trust.
func (c Cluster) TLSSecret() string { return c.Name + "-tls" }

// ServerSecret holds the certificate that clients see. It logs in nowhere.
func (c Cluster) ServerSecret() string { return c.Name + "-server-tls" }

// KeysSecret holds Holdfast's copy of the buckets' keys.
func (c Cluster) KeysSecret() string { return c.Name + "-bucket-keys" }

// Copied is the key in KeysSecret for something that came from the user's Secret of the given name.
func Copied(source, key string) string { return Hash([]byte(source)) + "-" + key }

// CopiedPassphrase is the key in KeysSecret for the passphrase with which a line of epochs is encrypted in a repository.
func CopiedPassphrase(location, epoch string) string {
	return Copied(location+" "+Line(epoch), "passphrase")
}

// Catalog is the ConfigMap that lists the backups. It is kept for as long as they are.
func (c Cluster) Catalog() string { return c.Name + "-backups" }

// Record is the ConfigMap that holds the rendered manifests.
func (c Cluster) Record() string { return c.Name + "-record" }

// Account names the instances' ServiceAccount, Role, RoleBinding and disruption budget.
func (c Cluster) Account() string { return c.Name + "-instances" }

// Instance names an instance's StatefulSet, ConfigMap, Role and RoleBinding.
func (c Cluster) Instance(number int) string { return c.Name + "-" + strconv.Itoa(number) }

// FindInstance picks one by its name, its pod's or its number. The error calls the choices by the given noun.
func (c Cluster) FindInstance(given, noun string, choices []string) (string, error) {
	for _, name := range choices {
		if given == name || given == Pod(name) || c.Name+"-"+given == name {
			return name, nil
		}
	}
	return "", fault.Final("cluster %s has no %s %q (available: %s)", c.Name, noun, given, cmp.Or(strings.Join(choices, ", "), "none"))
}

// RepositoryHost names the repository host's StatefulSet and Service.
func (c Cluster) RepositoryHost() string { return c.Name + "-repo" }

// Job names the Job that does one try of the work with the given ID.
func (c Cluster) Job(id string, try int) string {
	return fmt.Sprintf("%s-job-%s-%d", c.Name, Hash([]byte(id)), try)
}

// Backup names the Backup that the request with the given token makes.
func (c Cluster) Backup(kind, token string) string {
	return fmt.Sprintf("%s-%s-%.6s", c.Name, kind, Hash([]byte(token)))
}

// Scope is the name under which the members of one epoch hold their elections.
func (c Cluster) Scope(epoch string) string { return c.Name + "-" + epoch }

// BucketPrefix is the folder of a bucket that has one folder for each of the cluster's epochs.
func (c Cluster) BucketPrefix() string { return "holdfast/" + c.Namespace + "/" + c.Name + "/" }

// DataVolume is the name of an instance's claim template, until a restore needs new volumes beside those.
const DataVolume = "data"

// RepositoryVolume is the name of a repository's claim template.
func RepositoryVolume(repository string) string { return "repo-" + repository }

// Pod is the only pod of a member's StatefulSet.
func Pod(member string) string { return member + "-0" }

// MemberOfPod is the reverse of Pod.
func MemberOfPod(pod string) string { return strings.TrimSuffix(pod, "-0") }

// Claim is the claim that a member's StatefulSet makes from a template.
func Claim(template, member string) string { return template + "-" + Pod(member) }

// RepositoryClaim is the volume of a repository.
func (c Cluster) RepositoryClaim(repository string) string {
	return Claim(RepositoryVolume(repository), c.RepositoryHost())
}

// Hash is a short digest for names and annotations.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}

// Role names one that belongs to a database or to another role. A name that is too long or reserved gets a hash.
func Role(name, suffix string) string {
	role := name + "_" + suffix
	if len(role) <= v1alpha1.MaxIdentifier && !strings.HasPrefix(role, "pg_") {
		return role
	}
	role = Hash([]byte(name)) + "_" + suffix + "_" + name
	return strings.ToValidUTF8(role[:min(len(role), v1alpha1.MaxIdentifier)], "")
}
