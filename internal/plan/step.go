// Package plan turns rendered manifests and live objects into the steps that make them agree. It is pure, so that
// `holdfast plan` prints the very steps that a workflow runs.
package plan

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// Kind is the activity that carries a step out. Histories record it, so it is never renamed.
type Kind string

// The steps that make objects agree with the manifests.
const (
	Configure           Kind = "Configure"
	UpdateMembers       Kind = "UpdateMembers"
	RestartMember       Kind = "RestartMember"
	AwaitMembers        Kind = "AwaitMembers"
	AwaitPrimary        Kind = "AwaitPrimary"
	AwaitBackups        Kind = "AwaitBackups"
	SwitchPrimary       Kind = "SwitchPrimary"
	LowerLimits         Kind = "LowerLimits"
	UnmarkPrimary       Kind = "UnmarkPrimary"
	PutUsers            Kind = "PutUsers"
	AwaitAccess         Kind = "AwaitAccess"
	ReleaseClients      Kind = "ReleaseClients"
	PrepareRepositories Kind = "PrepareRepositories"
	Verify              Kind = "Verify"
	RequestBackups      Kind = "RequestBackups"
	// Commit is the point of no return: what follows it cannot be undone.
	Commit         Kind = "Commit"
	RemoveInstance Kind = "RemoveInstance"
	RaiseData      Kind = "RaiseData"
	GrowVolumes    Kind = "GrowVolumes"
	Prune          Kind = "Prune"
)

// The steps that put another epoch in place.
const (
	RestoreData    Kind = "RestoreData"
	StopEpoch      Kind = "StopEpoch"
	AbandonRestore Kind = "AbandonRestore"
	DiscardShelved Kind = "DiscardShelved"
)

// The steps of a major upgrade.
const (
	FollowPrimary  Kind = "FollowPrimary"
	HandOver       Kind = "HandOver"
	AwaitConverted Kind = "AwaitConverted"
	Analyze        Kind = "Analyze"
)

// The steps of a hibernation.
const (
	StopHelpers Kind = "StopHelpers"
	Rouse       Kind = "Rouse"
)

// Defer is no step of an operation's own: its workflow gives the turn up, waits, and plans again.
const Defer Kind = "Defer"

// The steps that replace certificates.
const (
	MakeAuthority    Kind = "MakeAuthority"
	SpreadTrust      Kind = "SpreadTrust"
	PromoteAuthority Kind = "PromoteAuthority"
	SwapCertificates Kind = "SwapCertificates"
	DropAuthority    Kind = "DropAuthority"
)

// The steps that mend a cluster.
const (
	// Tend does the engine's chores.
	Tend          Kind = "Tend"
	DiscardData   Kind = "DiscardData"
	AwaitFenced   Kind = "AwaitFenced"
	AwaitUnfenced Kind = "AwaitUnfenced"
	Promote       Kind = "Promote"
)

// The steps that take a cluster apart.
const (
	SettleBackups  Kind = "SettleBackups"
	ShutClientsOut Kind = "ShutClientsOut"
	LetClientsIn   Kind = "LetClientsIn"
	FinalBackup    Kind = "FinalBackup"
	ArchiveLog     Kind = "ArchiveLog"
	StopStandbys   Kind = "StopStandbys"
	MarkPrimary    Kind = "MarkPrimary"
	StopMembers    Kind = "StopMembers"
	KillMembers    Kind = "KillMembers"
	RemoveServing  Kind = "RemoveServing"
	DiscardUnused  Kind = "DiscardUnused"
	PurgeBackups   Kind = "PurgeBackups"
	PurgeVolumes   Kind = "PurgeVolumes"
	PurgeSecrets   Kind = "PurgeSecrets"
	RemoveRecord   Kind = "RemoveRecord"
)

// Step is one activity.
type Step struct {
	Kind Kind `json:"kind"`
	// Summary is for people: in the CLI, the status and the Temporal UI.
	Summary string `json:"summary"`
	// Names are the members, the repositories or the volumes that the step acts on.
	Names []string `json:"names,omitempty"`
	// Pod is a pod to replace although its template has not changed.
	Pod types.UID `json:"pod,omitempty"`

	// Epoch, if set, is the one that the step acts on in place of the target's.
	Epoch string `json:"epoch,omitempty"`
	// Source is what to restore.
	Source *v1alpha1.Source `json:"source,omitempty"`
	// Version is the one to raise the data to.
	Version string `json:"version,omitempty"`
	// Closed lets no client in.
	Closed bool `json:"closed,omitempty"`
	// Holding keeps the poolers' clients waiting for as long as the step lasts.
	Holding bool `json:"holding,omitempty"`
	// Patient waits also for an instance that keeps failing, since an earlier step has removed the cause.
	Patient bool `json:"patient,omitempty"`
	// Deferral is what a Defer waits for.
	Deferral *v1alpha1.Deferral `json:"deferral,omitempty"`
	// CopyBytes, if set, is how much a standby has to copy before the primary has one again. It is 0 where that is not known.
	CopyBytes *int64 `json:"copyBytes,omitempty"`
	// Claim is the volume to discard.
	Claim types.UID `json:"claim,omitempty"`
	// Recreates lists the immutable fields for which a StatefulSet is recreated.
	Recreates []string `json:"recreates,omitempty"`
	// Disrupts says that not every instance serves during the step.
	Disrupts     bool `json:"disrupts,omitempty"`
	PausesWrites bool `json:"pausesWrites,omitempty"`
	Irreversible bool `json:"irreversible,omitempty"`
}
