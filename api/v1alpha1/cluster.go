package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// DatabaseCluster is a database server with its standbys, Services, Secrets and backup repositories.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=dbc,categories=holdfast
// +kubebuilder:printcolumn:name="Engine",type=string,JSONPath=`.spec.engine`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Instances",type=integer,JSONPath=`.spec.instances`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Primary",type=string,JSONPath=`.status.primary`
// +kubebuilder:printcolumn:name="Stalled",type=string,JSONPath=`.status.conditions[?(@.type=="Stalled")].reason`
// +kubebuilder:printcolumn:name="Operation",type=string,JSONPath=`.status.operation.type`
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.status.operation.step`
// +kubebuilder:printcolumn:name="Waiting for",type=string,JSONPath=`.status.operation.waitingFor`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')",message="metadata.name must be at most 40 lower-case letters, digits and '-', starting with a letter and not ending with '-'"
type DatabaseCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The cluster that you want. Holdfast never edits it.
	Spec ClusterSpec `json:"spec"`
	// How the cluster is, and what Holdfast has done and is doing.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status ClusterStatus `json:"status,omitzero"`
}

// DatabaseClusterList is a list of DatabaseClusters.
//
// +kubebuilder:object:root=true
type DatabaseClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DatabaseCluster `json:"items"`
}

// Engine names a database system.
type Engine string

// The engines.
const (
	// EnginePostgres is PostgreSQL under Patroni.
	EnginePostgres Engine = "postgres"
	// EngineMongoDB is a MongoDB replica set.
	EngineMongoDB Engine = "mongodb"
)

// ClusterSpec is the cluster that its owner wants.
type ClusterSpec struct {
	// The database system: postgres or mongodb. It cannot change.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.lowerAscii() in ['postgres', 'postgresql', 'mongodb', 'mongo']",message="must be postgres or mongodb"
	Engine Engine `json:"engine"`
	// The major version, such as "17" or "8.0". It can be raised: PostgreSQL's after a rehearsal and an approval, MongoDB's one release at a time.
	Version Scalar `json:"version"`
	// How many instances run: one primary, and the rest as standbys. MongoDB takes 1, or 3 to 7.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=9
	Instances int32 `json:"instances"`
	// The container image. Default: the installation's image for this version when the cluster was provisioned.
	// +optional
	Image string `json:"image,omitempty"`
	// Each instance's data volume.
	Storage Volume `json:"storage"`
	// The database container's requests and limits. Memory settings are derived from the memory limit.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
	// Server parameters; for MongoDB, those of setParameter. A change is reloaded where PostgreSQL can do that, and otherwise restarts the instances one at a time.
	// +kubebuilder:validation:MaxProperties=500
	// +optional
	Parameters map[string]Scalar `json:"parameters,omitempty"`
	// Options that only PostgreSQL has.
	// +optional
	Postgres PostgresOptions `json:"postgres,omitzero"`
	// A pod template merged into each instance's as a strategic merge patch: scheduling, sidecars, pull secrets.
	// The database's container is named "database". The pooler, the repository host and backup Jobs take its nodeSelector, nodeAffinity,
	// tolerations, priorityClassName and imagePullSecrets.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	PodTemplate *runtime.RawExtension `json:"podTemplate,omitempty"`
	// Runs PgBouncer behind Service NAME-pooler.
	// +optional
	Pooler *Pooler `json:"pooler,omitempty"`
	// Where backups and the write-ahead log are kept. Without a repository there are no backups.
	// +optional
	Backups Backups `json:"backups,omitzero"`
	// Start from another cluster's backups. It is read only while the cluster has no data of its own.
	// +optional
	Source *Source `json:"source,omitempty"`
	// The certificate that clients see. Default: one from the cluster's own authority.
	// +optional
	TLS TLS `json:"tls,omitzero"`
	// Makes a ServiceExport (multicluster.x-k8s.io) for each Service that clients use.
	// +optional
	ExportServices bool `json:"exportServices,omitempty"`
	// Makes a NetworkPolicy for the cluster's pods. Without it, any pod can connect to them.
	// +optional
	NetworkPolicy *NetworkPolicy `json:"networkPolicy,omitempty"`
	// Stops every pod, and keeps the data. `holdfast hibernate` and `holdfast wake` take precedence until this field changes.
	// +optional
	Hibernated bool `json:"hibernated,omitempty"`
	// When a change that restarts anything may start, and pending updates are taken up. Default: changes start at once, and updates on request.
	// +optional
	Maintenance *Maintenance `json:"maintenance,omitempty"`
	// What deleting this resource does.
	// +optional
	Deletion Deletion `json:"deletion,omitzero"`
	// How long a step may wait without progress before its operation fails and is undone. Default: 600.
	// +kubebuilder:validation:Minimum=5
	// +optional
	ProgressDeadlineSeconds int32 `json:"progressDeadlineSeconds,omitempty"`
	// Start empty although an earlier cluster of this name left backups. The value is the last epoch of those backups,
	// which the refusal names, so a line left in Git does not permit the same for later data.
	// +optional
	StartAfreshAfter string `json:"startAfreshAfter,omitempty"`
}

// NetworkPolicy admits the cluster's own pods, the workers and the clients, and nothing else.
type NetworkPolicy struct {
	// Who may connect to the database's port, as in a NetworkPolicy's ingress.from. Default: the pods of this namespace.
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Clients []networkingv1.NetworkPolicyPeer `json:"clients,omitempty"`
}

// DeletionPolicy says what happens to a deleted cluster's data.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:XValidation:rule="self.lowerAscii() in ['retain', 'purge']",message="must be Retain or Purge"
type DeletionPolicy string

// The deletion policies.
const (
	Retain DeletionPolicy = "Retain"
	Purge  DeletionPolicy = "Purge"
)

// RunningBackups says what a teardown does about backups in progress.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:XValidation:rule="self.lowerAscii() in ['wait', 'cancel']",message="must be Wait or Cancel"
type RunningBackups string

// The ways to settle running backups.
const (
	WaitForBackups RunningBackups = "Wait"
	CancelBackups  RunningBackups = "Cancel"
)

// Deletion says what deleting a cluster does.
type Deletion struct {
	// Retain (the default) keeps volumes, backups and Secrets for the next cluster of this name. Purge destroys them.
	// +optional
	Policy DeletionPolicy `json:"policy,omitempty"`
	// Wait (the default) lets running backups finish. Cancel stops them.
	// +optional
	RunningBackups RunningBackups `json:"runningBackups,omitempty"`
	// How long after the delete a running backup is cancelled under Wait. Default: 3600.
	// +kubebuilder:validation:Minimum=1
	// +optional
	BackupDeadlineSeconds int32 `json:"backupDeadlineSeconds,omitempty"`
	// Take a last backup first, to the first bucket or else the first repository. Purge keeps it.
	// +optional
	FinalBackup bool `json:"finalBackup,omitempty"`
	// Refuse to delete this resource.
	// +optional
	Protected bool `json:"protected,omitempty"`
}
