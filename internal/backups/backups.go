// Package backups has what every engine's backups have in common: which to restore, which to keep, and what the worker
// and the agent in a Job tell each other. It is pure.
package backups

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// Period is a time in which a cluster served one epoch. It lasts until the next begins.
type Period struct {
	Epoch string    `json:"epoch"`
	Since time.Time `json:"since"`
}

// Entry is a backup as its repository lists it. It is stored, so a field is never renamed.
type Entry struct {
	// Period is the one in which it was taken.
	Period
	Label string              `json:"label"`
	Type  v1alpha1.BackupType `json:"type"`
	// ID is the UID of the Backup that asked for it.
	ID string `json:"id,omitempty"`
	// Prior is the label of the backup that an incremental one builds on.
	Prior string `json:"prior,omitempty"`
	// Format is as in names.AnnotationFormat.
	Format string `json:"format,omitempty"`
	// Ended is the first moment that it can restore.
	Ended time.Time `json:"ended"`
	// Damaged says that the database had damaged pages, which the backup has too.
	Damaged bool `json:"damaged,omitempty"`
	// Position is the engine's own note of where in its log the backup ends.
	Position      string `json:"position,omitempty"`
	DatabaseBytes int64  `json:"databaseBytes"`
	StoredBytes   int64  `json:"storedBytes"`
}

// Listing is the backups in one repository.
type Listing []Entry

// NewestFirst is a sorted copy.
func (l Listing) NewestFirst() Listing {
	sorted := slices.Clone(l)
	slices.SortFunc(sorted, func(a, b Entry) int { return cmp.Or(b.Ended.Compare(a.Ended), cmp.Compare(b.Label, a.Label)) })
	return sorted
}

// Where keeps the entries that pass the test.
func (l Listing) Where(test func(Entry) bool) Listing {
	return slices.DeleteFunc(slices.Clone(l), func(e Entry) bool { return !test(e) })
}

// Window is a time in which any moment can be restored. The last has no end, and reaches as far as the archived log.
type Window struct {
	Epoch string    `json:"epoch"`
	From  time.Time `json:"from"`
	To    time.Time `json:"to,omitzero"`
}

// Windows are in order. Serving is the cluster's own period, if it is known, as that may have no backup yet.
func (l Listing) Windows(serving Period) (windows []Window) {
	periods := []Period{serving}
	for _, entry := range l {
		periods = append(periods, entry.Period)
	}
	slices.SortFunc(periods, func(a, b Period) int { return a.Since.Compare(b.Since) })
	periods = slices.CompactFunc(periods, func(a, b Period) bool { return a.Epoch == b.Epoch })
	for i, period := range periods {
		own := l.Where(func(e Entry) bool { return e.Epoch == period.Epoch }).NewestFirst()
		if len(own) == 0 {
			continue
		}
		window := Window{Epoch: period.Epoch, From: slices.MaxFunc([]time.Time{own[len(own)-1].Ended, period.Since}, time.Time.Compare)}
		if i+1 < len(periods) {
			window.To = periods[i+1].Since
		}
		if window.To.IsZero() || window.From.Before(window.To) {
			windows = append(windows, window)
		}
	}
	return windows
}

// Describe says what can be restored.
func Describe(windows []Window) string {
	texts := make([]string, len(windows))
	for i, window := range windows {
		end := "the last archived commit"
		if !window.To.IsZero() {
			end = window.To.UTC().Format(time.RFC3339)
		}
		texts[i] = "from " + window.From.UTC().Format(time.RFC3339) + " to " + end
	}
	return cmp.Or(strings.Join(texts, ", and "), "nothing")
}

// Target is a v1alpha1.RestorePoint that has been looked up. With neither a label nor a time, it is the last commit.
type Target struct {
	Label string `json:"label,omitempty"`
	// Epoch, if set, is the one that has the label.
	Epoch   string    `json:"epoch,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Serving Period    `json:"serving,omitzero"`
}

// Choose lists the backups from which the target can be reached, best first. Its error says what can be restored instead.
func (l Listing) Choose(target Target, now time.Time) (Listing, error) {
	windows := l.Windows(target.Serving)
	if len(l) == 0 {
		return nil, fault.Final("it has no backup yet")
	}
	if target.Label != "" {
		found := l.Where(func(e Entry) bool { return e.Label == target.Label && cmp.Or(target.Epoch, e.Epoch) == e.Epoch })
		if len(found) == 0 {
			return nil, fault.Final("it has no backup %q; its newest is %s", target.Label, l.NewestFirst()[0].Label)
		}
		return found, nil
	}
	for _, window := range windows {
		latest := target.Time.IsZero() && window.To.IsZero()
		within := !target.Time.Before(window.From) && !target.Time.After(now) && (window.To.IsZero() || target.Time.Before(window.To))
		if latest || within {
			return l.Where(func(e Entry) bool { return e.Epoch == window.Epoch && (latest || !e.Ended.After(target.Time)) }).NewestFirst(), nil
		}
	}
	what := "the present data has no backup yet"
	if target.Time.After(now) {
		what = target.Time.Format(time.RFC3339Nano) + " is in the future"
	} else if !target.Time.IsZero() {
		what = "no backup covers " + target.Time.Format(time.RFC3339Nano)
	}
	return nil, fault.Final("%s; it can restore %s", what, Describe(windows))
}

// Fits checks that a backup is of the kind and size that a volume is meant for.
func (e Entry) Fits(format string, size int64) error {
	switch {
	case e.Format != "" && e.Format != format:
		return fault.Final("backup %s holds %s, and the spec asks for %s; match it", e.Label, e.Format, format)
	case e.DatabaseBytes > size:
		return fault.Final("backup %s holds %s, which does not fit in spec.storage.size", e.Label, Size(e.DatabaseBytes))
	}
	return nil
}

// Size is a number of bytes for people. It is never coarser than a GiB, since a copy counts as moving only while its text changes.
func Size(bytes int64) string {
	if bytes >= humanize.TiByte {
		return humanize.Comma(bytes/humanize.GiByte) + " GiB"
	}
	return humanize.IBytes(uint64(max(bytes, 0)))
}

// Amount says how far a copy has come.
func Amount(done, total int64) string {
	return fmt.Sprintf("%s of %s done, %s remaining", Size(done), Size(total), Size(total-done))
}

// In is the entry as a Backup's status has it.
func (e Entry) In(repository string) v1alpha1.StoredBackup {
	return v1alpha1.StoredBackup{Repository: repository, Epoch: e.Epoch, Label: e.Label, Type: e.Type, DatabaseBytes: e.DatabaseBytes, StoredBytes: e.StoredBytes}
}
