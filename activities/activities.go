// Package activities has the steps of the workflows. Each is idempotent: it looks at what exists, does what is missing,
// and waits until that has taken effect.
package activities

import (
	"context"

	"go.temporal.io/sdk/activity"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/plan"
	"github.com/holdfast-db/holdfast/internal/schedule"
	"github.com/holdfast-db/holdfast/k8s"
	"github.com/holdfast-db/holdfast/starter"
)

// Activities is what the activities share. Its exported methods are activities.
type Activities struct {
	Kube         *k8s.Client
	Temporal     temporal.Client
	Installation engines.Installation
	// DirectStarts lets a workflow save a request that is not in Kubernetes yet.
	DirectStarts bool
}

// steps has an activity for each kind of step. Each is repeated for as long as it returns a *k8s.Pending.
var steps = map[plan.Kind]func(*step, context.Context) error{
	plan.Configure:           (*step).configure,
	plan.UpdateMembers:       (*step).updateMembers,
	plan.RestartMember:       (*step).restartMember,
	plan.AwaitMembers:        (*step).awaitMembers,
	plan.AwaitPrimary:        (*step).awaitPrimary,
	plan.AwaitBackups:        (*step).awaitBackups,
	plan.SwitchPrimary:       (*step).switchPrimary,
	plan.LowerLimits:         (*step).lowerLimits,
	plan.UnmarkPrimary:       (*step).unmarkPrimary,
	plan.PutUsers:            (*step).putUsers,
	plan.PrepareRepositories: (*step).prepareRepositories,
	plan.AwaitAccess:         (*step).awaitAccess,
	plan.ReleaseClients:      (*step).releaseClients,
	plan.Verify:              (*step).verify,
	plan.RequestBackups:      (*step).requestBackups,
	plan.Commit:              (*step).commit,
	plan.RemoveInstance:      (*step).removeInstance,
	plan.GrowVolumes:         (*step).growVolumes,
	plan.RaiseData:           (*step).raiseData,
	plan.MakeAuthority:       (*step).makeAuthority,
	plan.SpreadTrust:         (*step).spreadTrust,
	plan.PromoteAuthority:    (*step).promoteAuthority,
	plan.SwapCertificates:    (*step).swapCertificates,
	plan.DropAuthority:       (*step).dropAuthority,
	plan.Prune:               (*step).prune,
	plan.Tend:                (*step).tend,
	plan.DiscardData:         (*step).discardData,
	plan.AwaitFenced:         (*step).awaitFenced,
	plan.AwaitUnfenced:       (*step).awaitUnfenced,
	plan.Promote:             (*step).promote,
	plan.RestoreData:         (*step).restoreData,
	plan.FollowPrimary:       (*step).followPrimary,
	plan.HandOver:            (*step).handOver,
	plan.AwaitConverted:      (*step).awaitConverted,
	plan.Analyze:             (*step).analyze,
	plan.StopHelpers:         (*step).stopHelpers,
	plan.Rouse:               (*step).rouse,
	plan.StopEpoch:           (*step).stopEpoch,
	plan.AbandonRestore:      (*step).abandonRestore,
	plan.DiscardShelved:      (*step).discardShelved,
	plan.LetClientsIn:        (*step).letClientsIn,
	plan.FinalBackup:         (*step).finalBackup,
	plan.SettleBackups:       (*step).settleBackups,
	plan.ShutClientsOut:      (*step).shutClientsOut,
	plan.ArchiveLog:          (*step).archiveLog,
	plan.StopStandbys:        (*step).stopStandbys,
	plan.MarkPrimary:         (*step).markPrimary,
	plan.StopMembers:         (*step).stopMembers,
	plan.KillMembers:         (*step).killMembers,
	plan.RemoveServing:       (*step).removeServing,
	plan.DiscardUnused:       (*step).discardUnused,
	plan.PurgeBackups:        (*step).purgeBackups,
	plan.PurgeVolumes:        (*step).purgeVolumes,
	plan.PurgeSecrets:        (*step).purgeSecrets,
	plan.RemoveRecord:        (*step).removeRecord,
}

// Register adds every activity to a worker.
func Register(registry worker.ActivityRegistry, a *Activities) {
	registry.RegisterActivity(a)
	for kind, check := range steps {
		run := func(ctx context.Context, in StepInput) error { return a.runStep(ctx, in, check) }
		registry.RegisterActivityWithOptions(run, activity.RegisterOptions{Name: string(kind)})
	}
}

func (a *Activities) schedules() schedule.Store {
	return schedule.Store{Client: a.Temporal.ScheduleClient(), TaskQueue: starter.TaskQueue}
}

func runID(ctx context.Context) string { return activity.GetInfo(ctx).WorkflowExecution.RunID }
