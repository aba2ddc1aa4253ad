package inventory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

const recordKey = "record.json.gz"

// ErrDamaged is in the error about a record that cannot be used.
var ErrDamaged = errors.New("damaged")

// Record holds manifests as they were rendered, so that an undo restores them and not what a newer Holdfast would render.
// It is stored, so a field is never renamed.
type Record struct {
	// Applied is what was last proved to work.
	Applied *engine.Manifests `json:"applied,omitempty"`
	// Target is what the objects are being changed to. It stays if that is cut short.
	Target *engine.Manifests `json:"target,omitempty"`
	// RunID is the workflow run that set the target.
	RunID string `json:"runID,omitempty"`
	// Inherited says that there were data volumes before the target was set.
	Inherited bool `json:"inherited,omitempty"`
	// CutOver is the workflow that put the applied epoch in place of another.
	CutOver string `json:"cutOver,omitempty"`
	// Unprepared says that the repositories may not be ready for that epoch yet.
	Unprepared bool `json:"unprepared,omitempty"`
	// Unanalyzed says that the data has been converted, and may lack its statistics.
	Unanalyzed bool `json:"unanalyzed,omitempty"`
	// Programs has, by names.AnnotationFormat, those that the cluster has left. They open its earlier volumes and backups.
	Programs map[string]engine.Program `json:"programs,omitempty"`
	// Lowering says that a server may still run with higher limits than the target's.
	Lowering bool `json:"lowering,omitempty"`

	stored stored
}

// Current is the target, or else what is applied. It is nil if there is neither.
func (r *Record) Current() *engine.Manifests { return cmp.Or(r.Target, r.Applied) }

var formatVersion = regexp.MustCompile(`^\w+ (\d+),`)

// Opening is what is applied, with the program that opens data of the given format. One that went with an earlier record is
// taken to be that version's default image.
func (r *Record) Opening(format string) engine.Blueprint {
	match := formatVersion.FindStringSubmatch(format)
	if match == nil || match[1] == string(r.Applied.Spec.Version) {
		return r.Applied.Blueprint
	}
	program, known := r.Programs[format]
	if version := v1alpha1.Scalar(match[1]); !known {
		program = r.Applied.Program()
		program.Version, program.Image, program.ChosenImage, program.DefaultImage = version, "", "", r.Applied.DefaultImageOf(version)
	}
	return r.Applied.With(program)
}

// ReadRecord returns an empty record if there is none.
func ReadRecord(ctx context.Context, kube *k8s.Client, cluster names.Cluster) (*Record, error) {
	record := &Record{}
	if err := record.stored.read(ctx, kube, cluster, cluster.Record()); err != nil {
		return nil, err
	}
	err := decode(record.stored, recordKey, record)
	for _, manifests := range []**engine.Manifests{&record.Applied, &record.Target} {
		switch m := *manifests; {
		case err != nil || m == nil:
		case m.Cluster != cluster: // A backup tool has restored it into another namespace.
			*manifests = nil
		default:
			err = m.Confined(cluster)
		}
	}
	if err != nil {
		return nil, fault.Final("ConfigMap %s is %w (%w); delete it, and it is made again from the spec", cluster.Record(), ErrDamaged, err)
	}
	return record, nil
}

// Fits refuses manifests that a record could not hold, or not be read with. It has two sets during a change.
func Fits(target *engine.Manifests) error {
	text, err := json.Marshal(Record{Applied: target, Target: target})
	stored := text
	if len(text) > maxZipped && !tooLarge(text) {
		stored, err = zip(text)
	}
	if err == nil && (tooLarge(text) || len(stored) > maxZipped) {
		err = fault.Final("spec: is too large for ConfigMap %s, which has a copy for each of %d instances; shorten podTemplate, parameters or postgres.hba, or run fewer instances",
			target.Cluster.Record(), len(target.Instances))
	}
	return err
}

// Save fails with a conflict if the record has changed since it was read.
func (r *Record) Save(ctx context.Context, kube *k8s.Client) error {
	return save(ctx, kube, &r.stored, recordKey, r)
}

// Remove deletes the record, if there is one.
func (r *Record) Remove(ctx context.Context, kube *k8s.Client) error {
	return r.stored.remove(ctx, kube)
}
