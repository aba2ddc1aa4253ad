package postgres

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// lsn is a position in the WAL.
type lsn uint64

const segmentSize = 16 << 20

func parseLSN(text string) (lsn, error) {
	var high, low uint64
	_, err := fmt.Sscanf(text, "%X/%X", &high, &low)
	return lsn(high<<32 | low), err
}

// segment numbers the WAL files, whatever their timeline.
type segment uint64

func (l lsn) segment() segment { return segment(l / segmentSize) }

var segmentName = regexp.MustCompile(`^([0-9A-F]{8})([0-9A-F]{8})(000000[0-9A-F]{2})(-|$)`)

func hexadecimal(digits string) uint64 {
	number, _ := strconv.ParseUint(digits, 16, 64) // They have matched a pattern.
	return number
}

// parseSegment reads the name of a whole WAL file, in pg_wal or in a repository.
func parseSegment(name string) (segment, bool) {
	match := segmentName.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	return segment(hexadecimal(match[2])<<8 | hexadecimal(match[3])), true
}

func (s segment) String() string { return fmt.Sprintf("%08X%08X", uint64(s)>>8, uint64(s)&0xFF) }

// timeline is what an archive holds of one. See https://www.postgresql.org/docs/current/continuous-archiving.html#BACKUP-TIMELINES.
type timeline struct {
	// forks has where each ancestor was left. It is empty for the one on which the epoch began.
	forks map[uint64]lsn
	began time.Time
	// last is its newest file, or 0.
	last segment
	// written is when that was archived, in seconds.
	written int64
}

func parseHistory(file []byte) map[uint64]lsn {
	forks := map[uint64]lsn{}
	for line := range strings.Lines(string(file)) {
		var (
			parent uint64
			at     string
		)
		if _, err := fmt.Sscan(line, &parent, &at); err == nil {
			forks[parent], _ = parseLSN(at)
		}
	}
	return forks
}

// archive is one epoch's timelines, by their numbers.
type archive map[uint64]timeline

// at is the timeline that holds what was committed by a time, or by now if that is zero.
// That is the newest, whose history leads through the others, unless a failover since then left a part of one behind.
func (a archive) at(target time.Time) uint64 {
	number := slices.Max(append(slices.Collect(maps.Keys(a)), 1))
	for child := number; !target.IsZero() && len(a[child].forks) > 0 && target.Before(a[child].began); {
		parent := slices.Max(slices.Collect(maps.Keys(a[child].forks)))
		if parent >= child {
			break
		}
		if line, held := a[parent]; held && line.last >= a[child].forks[parent].segment() {
			number = parent
		}
		child = parent
	}
	return number
}

// end is the last file that a replay along a timeline has to reach.
func (a archive) end(number uint64) segment {
	last := a[number].last
	for parent, fork := range a[number].forks {
		last = max(last, min(a[parent].last, fork.segment()-1))
	}
	return last
}

// written is when the archive last grew.
func (a archive) written() time.Time {
	var last int64
	for _, line := range a {
		last = max(last, line.written)
	}
	return time.Unix(last+1, 0)
}

func position(entry backups.Entry) (number uint64, stop lsn) {
	digits, at, _ := strings.Cut(entry.Position, " ")
	stop, _ = parseLSN(at) // pgBackRest wrote it.
	return hexadecimal(digits), stop
}

// base is the first candidate that lies on a timeline's history.
func (a archive) base(candidates backups.Listing, number uint64) (backups.Entry, error) {
	for _, entry := range candidates {
		if own, stop := position(entry); own == number || stop <= a[number].forks[own] {
			return entry, nil
		}
	}
	return backups.Entry{}, fault.Final("no backup leads to timeline %d, since each was taken on one that a failover left behind; restore a backup by its name", number)
}
