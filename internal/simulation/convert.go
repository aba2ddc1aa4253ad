package simulation

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/names"
)

// origin is where the data of an epoch was copied from, and how much of it.
type origin struct {
	Scope
	position int
}

// follow keeps the Job of a major upgrade going until it has had its cue, and the instance that it copies has stopped.
func (w *World) follow(job *corev1.Pod, process *process) (following bool) {
	source := w.source(job)
	if source != nil {
		process.copies = source
	}
	process.log, _ = json.Marshal(backups.Report{Progress: backups.Following}) // It always encodes.
	return process.copies != nil && (runs(source) || job.Annotations[names.AnnotationThrough] == "")
}

// convert fills the new epoch's first volume.
func (w *World) convert(job *corev1.Pod) (backups.Report, error) {
	source := w.processes[job.UID].copies
	if source == nil {
		return backups.Report{}, errNotPrimary
	}
	data := w.disks[w.volume(source, names.ComponentInstance)].Data
	for _, claim := range w.claims(job) {
		w.disks[claim.UID], w.lines[ScopeOf(claim)] = Disk{Data: data}, Line{origin: origin{ScopeOf(source), data.Position}}
	}
	return backups.Report{Note: "upgraded the data"}, nil
}
