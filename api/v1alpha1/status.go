package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HistoryLength is how many outcomes a cluster's status keeps.
const HistoryLength = 10

// ClusterStatus is a cluster's health, and the record of its operations.
type ClusterStatus struct {
	// The last generation that an operation took up.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready, Reconciling, Stalled, Available, Replicating, Pooling, Archiving, BackedUp, Restorable, UpdatePending and Paused.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The instance that accepts writes.
	// +optional
	Primary string `json:"primary,omitempty"`
	// The major version that runs.
	// +optional
	Version string `json:"version,omitempty"`
	// The image that runs.
	// +optional
	Image string `json:"image,omitempty"`
	// The size of each instance's volume, which may have grown beyond the spec's.
	// +optional
	StorageSize string `json:"storageSize,omitempty"`
	// Set while the pods are stopped for a hibernation.
	// +optional
	Hibernated bool `json:"hibernated,omitempty"`
	// The last backup to each repository.
	// +optional
	LastBackups []RepositoryBackup `json:"lastBackups,omitempty"`
	// The line of data that the cluster serves. It is set once the cluster has been provisioned.
	// +optional
	Epoch string `json:"epoch,omitempty"`
	// When the cluster began to serve that epoch.
	// +optional
	ServingSince *metav1.Time `json:"servingSince,omitempty"`
	// The epochs whose volumes a restore, a major upgrade or a rollback has set aside, newest first.
	// +optional
	Shelved []ShelvedEpoch `json:"shelved,omitempty"`
	// The last drill of each repository.
	// +optional
	Drills []RepositoryDrill `json:"drills,omitempty"`
	// The operation that holds the turn.
	// +optional
	Operation *Operation `json:"operation,omitempty"`
	// What the spec waits for before it takes the turn.
	// +optional
	Deferred *Deferral `json:"deferred,omitempty"`
	// The newest requests that have an outcome.
	// +optional
	Settled Serial `json:"settled,omitzero"`
	// The last outcomes, newest first.
	// +optional
	History []Outcome `json:"history,omitempty"`
	// The options that came with the delete in progress.
	// +optional
	Deletion DeleteOptions `json:"deletion,omitzero"`
	// Set if the delete in progress is that of the whole namespace.
	// +optional
	NamespaceDeleted bool `json:"namespaceDeleted,omitempty"`
	// The Backups that a teardown must settle. The first runs and the others wait.
	// +optional
	Backups []string `json:"backups,omitempty"`
}

// OperationType is a kind of operation, and the name of its workflow type.
type OperationType string

// The operations.
const (
	OperationProvision  OperationType = "Provision"
	OperationUpgrade    OperationType = "Upgrade"
	OperationSwitchover OperationType = "Switchover"
	OperationRestart    OperationType = "Restart"
	OperationUpdate     OperationType = "Update"
	OperationRepair     OperationType = "Repair"
	OperationFence      OperationType = "Fence"
	OperationUnfence    OperationType = "Unfence"
	OperationFailover   OperationType = "Failover"
	OperationRebuild    OperationType = "Rebuild"
	OperationRestore    OperationType = "Restore"
	OperationRollback   OperationType = "Rollback"
	OperationDiscard    OperationType = "Discard"
	OperationRenewTLS   OperationType = "RenewTLS"
	OperationRotateCA   OperationType = "RotateCA"
	OperationHibernate  OperationType = "Hibernate"
	OperationWake       OperationType = "Wake"
	OperationGrow       OperationType = "Grow"
	OperationDrill      OperationType = "Drill"
	OperationExpire     OperationType = "Expire"
	OperationTeardown   OperationType = "Teardown"
	OperationBackup     OperationType = "Backup"
)

// OperationTypes lists them all.
var OperationTypes = []OperationType{
	OperationProvision, OperationUpgrade, OperationSwitchover, OperationRestart, OperationUpdate, OperationRepair,
	OperationFence, OperationUnfence, OperationFailover, OperationRebuild, OperationRestore, OperationRollback, OperationDiscard,
	OperationRenewTLS, OperationRotateCA, OperationHibernate, OperationWake, OperationGrow, OperationTeardown, OperationBackup, OperationDrill, OperationExpire,
}

// Run identifies one execution of an operation.
type Run struct {
	// The kind of operation.
	Type OperationType `json:"type"`
	// The Temporal workflow.
	WorkflowID string `json:"workflowID"`
	// The workflow's run.
	RunID string `json:"runID"`
	// Who asked, as their client reported it.
	// +optional
	RequestedBy string `json:"requestedBy,omitempty"`
	// What Holdfast saw, if it asked itself.
	// +optional
	Cause string `json:"cause,omitempty"`
	// When it took the turn.
	StartedAt metav1.Time `json:"startedAt"`
	// The request that it serves.
	Serial `json:",inline"`
}

// UndoPrefix starts the name of a step that is part of an undo.
const UndoPrefix = "Undo: "

// Progress says where an operation is.
type Progress struct {
	// The step in progress.
	// +optional
	Step string `json:"step,omitempty"`
	// What the step is waiting for.
	// +optional
	WaitingFor string `json:"waitingFor,omitempty"`
}

// Operation is a run in progress.
type Operation struct {
	Run      `json:",inline"`
	Progress `json:",inline"`
	// The ID of the workflow's activity that last began. An earlier one that was given up for dead then changes nothing.
	// +optional
	Activity int64 `json:"activity,omitempty"`
	// What its outcome is to say if it succeeds, such as how far a restore got.
	// +optional
	Note string `json:"note,omitempty"`
	// Set once the operation is past the point at which it can be undone.
	// +optional
	Irreversible bool `json:"irreversible,omitempty"`
}

// Result is how an operation ended.
type Result string

// The results.
const (
	// Succeeded means that everything asked for was done.
	Succeeded Result = "Succeeded"
	// Refused means that a check failed before anything changed.
	Refused Result = "Refused"
	// Undone means that a step failed and the earlier steps were undone.
	Undone Result = "Undone"
	// Failed means that a step failed and the earlier steps could not be undone.
	Failed Result = "Failed"
	// Cancelled means that a user cancelled the operation and it was undone.
	Cancelled Result = "Cancelled"
	// Superseded means that a newer request took over, or that the cluster was paused.
	Superseded Result = "Superseded"
)

// Results lists them all.
var Results = []Result{Succeeded, Refused, Undone, Failed, Cancelled, Superseded}

// Outcome is a run that has ended.
type Outcome struct {
	Run `json:",inline"`
	// Succeeded, Refused, Undone, Failed, Cancelled or Superseded.
	Result Result `json:"result"`
	// The cause and the remedy. After a success it may be a note.
	// +optional
	Message string `json:"message,omitempty"`
	// When it ended.
	FinishedAt metav1.Time `json:"finishedAt"`
}
