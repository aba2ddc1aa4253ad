package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Rollout updates many DatabaseClusters: a canary, then waves. Creating it starts it, and it halts at the first failure.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=holdfast
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Updated",type=integer,JSONPath=`.status.updated`
// +kubebuilder:printcolumn:name="Selected",type=integer,JSONPath=`.status.selected`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Rollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Which clusters to update, and how. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: cancel this Rollout, and create another"
	Spec RolloutSpec `json:"spec"`
	// How far it is.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status RolloutStatus `json:"status,omitzero"`
}

// RolloutList is a list of Rollouts.
//
// +kubebuilder:object:root=true
type RolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Rollout `json:"items"`
}

// The sizes of a wave.
const (
	DefaultWaveSize = 5
	MaxWaveSize     = 50
)

// RolloutSpec says which clusters to update, and how.
type RolloutSpec struct {
	// A label selector, as kubectl takes it. The clusters that match at the start are the rollout's. Default: all.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Selector string `json:"selector,omitempty"`
	// Selects in every namespace that Holdfast serves, and not in the Rollout's own. That must then be Holdfast's.
	// +optional
	AllNamespaces bool `json:"allNamespaces,omitempty"`
	// The image for clusters of one engine and major version, or "default" for the installation's. Default: take up pending updates.
	// +kubebuilder:validation:Pattern=`^\S*$`
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Image string `json:"image,omitempty"`
	// The cluster that goes first, as NAME or NAMESPACE/NAME. Default: the first whose window opens.
	// +kubebuilder:validation:MaxLength=104
	// +optional
	Canary string `json:"canary,omitempty"`
	// How many clusters are updated at once after the canary. Default: 5.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=50
	// +optional
	WaveSize int32 `json:"waveSize,omitempty"`
	// Does not wait for maintenance windows.
	// +optional
	Now bool `json:"now,omitempty"`
}

// RolloutStatus has counts and one wave, so its size does not follow the number of clusters. Those that are still to do
// are known by their annotation holdfast.dev/rollout.
type RolloutStatus struct {
	// The generation that the status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Running, Waiting, Paused, Halted, Succeeded, Cancelled or Refused.
	// +optional
	Phase RolloutPhase `json:"phase,omitempty"`
	// What it does or waits for, or how it ended.
	// +optional
	Message string `json:"message,omitempty"`
	// When the window opens that it waits for.
	// +optional
	WaitsUntil *metav1.Time `json:"waitsUntil,omitempty"`
	// The engine and major version that the image is for.
	// +optional
	Engine string `json:"engine,omitempty"`
	// How many clusters matched at the start.
	// +optional
	Selected int32 `json:"selected,omitempty"`
	// How many it has updated.
	// +optional
	Updated int32 `json:"updated,omitempty"`
	// How many needed no update. It is complete once the rollout has succeeded.
	// +optional
	UpToDate int32 `json:"upToDate,omitempty"`
	// How many could not be updated, or had left the rollout. It is set once the rollout has succeeded.
	// +optional
	Skipped int32 `json:"skipped,omitempty"`
	// How many waves have begun, the canary included.
	// +optional
	Waves int32 `json:"waves,omitempty"`
	// The clusters of the wave that runs or has halted it. After a success, the first 50 that were skipped.
	// +optional
	Clusters []RolloutCluster `json:"clusters,omitempty"`
	// The value of the holdfast.dev/attempt annotation when it last halted. A higher one resumes it.
	// +optional
	Attempt int64 `json:"attempt,omitempty"`
}

// RolloutPhase is where a rollout is.
type RolloutPhase string

// The phases. The last three are for good.
const (
	RolloutRunning   RolloutPhase = "Running"
	RolloutWaiting   RolloutPhase = "Waiting"
	RolloutPaused    RolloutPhase = "Paused"
	RolloutHalted    RolloutPhase = "Halted"
	RolloutSucceeded RolloutPhase = "Succeeded"
	RolloutCancelled RolloutPhase = "Cancelled"
	RolloutRefused   RolloutPhase = "Refused"
)

// RolloutCluster is where one cluster is in a rollout.
type RolloutCluster struct {
	// The cluster's namespace.
	Namespace string `json:"namespace"`
	// The cluster's name.
	Name string `json:"name"`
	// The cluster's UID.
	UID types.UID `json:"uid"`
	// Queued, Updating, Updated, UpToDate, Failed or Skipped.
	State RolloutState `json:"state"`
	// The cause of a failure or a skip.
	// +optional
	Message string `json:"message,omitempty"`
	// The number of its wave.
	// +optional
	Wave int32 `json:"wave,omitempty"`
	// The number of its Update action, once that has been asked for.
	// +optional
	Action int64 `json:"action,omitempty"`
	// The image that it ran before.
	// +optional
	From string `json:"from,omitempty"`
}

// RolloutState is where a cluster is in a rollout.
type RolloutState string

// The states.
const (
	StateQueued   RolloutState = "Queued"
	StateUpdating RolloutState = "Updating"
	StateUpdated  RolloutState = "Updated"
	StateUpToDate RolloutState = "UpToDate"
	StateFailed   RolloutState = "Failed"
	StateSkipped  RolloutState = "Skipped"
)
