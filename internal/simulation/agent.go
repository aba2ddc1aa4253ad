package simulation

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
)

// jobTicks is how long a Job works: long enough for something to be taken from it meanwhile.
const jobTicks = 5

var errNotPrimary = errors.New("the instance is not the primary")

// Backup is one on a repository's volume.
type Backup struct {
	backups.Entry
	Data
}

// taskOf is empty for a pod that runs no agent.
func taskOf(pod *corev1.Pod) (task backups.Task) {
	for _, variable := range pod.Spec.Containers[0].Env {
		if variable.Name == backups.TaskVariable {
			_ = json.Unmarshal([]byte(variable.Value), &task) // Holdfast has encoded it.
		}
	}
	return task
}

// work takes a Job's pod a tick further. All that it does, it does at its end.
func (w *World) work(pod *corev1.Pod) {
	process, task := w.processes[pod.UID], taskOf(pod)
	if task.Verb == backups.Convert && w.follow(pod, &process) {
		w.processes[pod.UID] = process
		return
	}
	if process.ticks++; process.ticks >= jobTicks {
		report, err := w.carryOut(pod, task)
		status := corev1.PodStatus{Phase: corev1.PodSucceeded}
		if err != nil {
			report = backups.Report{Error: err.Error(), Final: fault.IsFinal(err)}
			exited := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}}
			status = corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: []corev1.ContainerStatus{{State: exited}}}
		}
		process.log, _ = json.Marshal(report) // It always encodes.
		edit(w, pod, func(pod *corev1.Pod) { pod.Status = status })
	}
	w.processes[pod.UID], w.busy = process, true
}

// carryOut expires nothing, and lets every check pass.
func (w *World) carryOut(pod *corev1.Pod, task backups.Task) (report backups.Report, err error) {
	repository := w.volume(pod, names.ComponentRepository)
	stored := slices.Clone(w.disks[repository].Backups)
	switch task.Verb {
	case backups.Take:
		stored, err = w.take(pod, task, stored)
	case backups.Restore:
		return report, w.restore(pod, task, stored)
	case backups.Convert:
		return w.convert(pod)
	default:
		return backups.Report{Note: "it has passed"}, nil
	}
	w.disks[repository] = Disk{Backups: stored}
	return backups.Report{Listing: listing(stored)}, err
}

func listing(stored []Backup) (entries backups.Listing) {
	for _, backup := range stored {
		entries = append(entries, backup.Entry)
	}
	return entries
}

// source is the instance that a Job's pod was pointed at, or nil.
func (w *World) source(job *corev1.Pod) *corev1.Pod {
	for pod := range all[*corev1.Pod](w) {
		if len(job.Spec.HostAliases) > 0 && pod.Status.PodIP == job.Spec.HostAliases[0].IP {
			return pod
		}
	}
	return nil
}

func (w *World) take(pod *corev1.Pod, task backups.Task, stored []Backup) ([]Backup, error) {
	source := w.source(pod)
	switch {
	case slices.ContainsFunc(stored, func(backup Backup) bool { return backup.ID == task.ID }):
		return stored, nil
	case !runs(source) || w.lines[ScopeOf(source)].primary != source.UID:
		return stored, errNotPrimary
	}
	w.effects["backups"]++
	entry := backups.Entry{Period: task.Target.Serving, Label: fmt.Sprintf("%dF", w.serial), Type: task.Type, ID: task.ID, Format: task.Format, Ended: time.Now()}
	return append(stored, Backup{entry, w.disks[w.volume(source, names.ComponentInstance)].Data}), nil
}

// restore leaves data that no password opens.
func (w *World) restore(pod *corev1.Pod, task backups.Task, stored []Backup) error {
	candidates, err := listing(stored).Choose(task.Target, time.Now())
	if err != nil {
		return err
	}
	base := stored[slices.IndexFunc(stored, func(backup Backup) bool { return backup.Label == candidates[0].Label })]
	data := Data{Position: base.Data.Position, Version: base.Version}
	if task.Target.Label == "" {
		data.Position = max(data.Position, w.lines[Scope{task.Place.Cluster, base.Epoch}].Archived)
	}
	w.disks[w.volume(pod, names.ComponentInstance)] = Disk{Data: data}
	return nil
}
