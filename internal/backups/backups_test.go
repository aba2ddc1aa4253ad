package backups_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/fault"
	_ "github.com/holdfast-db/holdfast/internal/fixture"
)

func hour(n int) time.Time { return time.Date(2026, 1, 1, n, 0, 0, 0, time.UTC) }

// taken is labelled with its epoch and the hour at which it ended. It is incremental if it has a prior one.
func taken(period backups.Period, ended int, prior string) backups.Entry {
	entry := backups.Entry{Period: period, Label: fmt.Sprint(period.Epoch, ended), Type: v1alpha1.Full, Prior: prior, Ended: hour(ended)}
	if prior != "" {
		entry.Type = v1alpha1.Incremental
	}
	return entry
}

func labels(listing backups.Listing) (all []string) {
	for _, entry := range listing {
		all = append(all, entry.Label)
	}
	return all
}

// A cluster is restored in place at 10, and rolled back at 20.
var (
	first      = backups.Period{Epoch: "a", Since: hour(0)}
	restored   = backups.Period{Epoch: "b", Since: hour(10)}
	rolledBack = backups.Period{Epoch: "a", Since: hour(20)}
	history    = backups.Listing{taken(first, 1, ""), taken(first, 3, "a1"), taken(first, 5, ""), taken(restored, 12, ""), taken(rolledBack, 22, "a5")}
)

func TestWindowsFollowTheEpochThatServed(t *testing.T) {
	a, b, again := backups.Window{Epoch: "a", From: hour(1), To: hour(10)}, backups.Window{Epoch: "b", From: hour(12), To: hour(20)}, backups.Window{Epoch: "a", From: hour(20)}
	require.Equal(t, []backups.Window{a}, history[:3].Windows(restored))
	require.Equal(t, []backups.Window{a, b, again}, history[:4].Windows(rolledBack))
	require.Equal(t, []backups.Window{a, b, again}, history.Windows(backups.Period{}), "the repository alone knows as much")
	require.Equal(t, []backups.Window{{Epoch: "a", From: hour(1)}}, history[:3].Windows(backups.Period{Epoch: "a", Since: hour(8)}), "adopted volumes")

	require.Equal(t, "from 2026-01-01T12:00:00Z to 2026-01-01T20:00:00Z, and from 2026-01-01T20:00:00Z to the last archived commit", backups.Describe([]backups.Window{b, again}))
	require.Equal(t, "nothing", backups.Describe(backups.Listing{}.Windows(first)))
}

func TestChooseTakesTheEpochThatServedAtTheTime(t *testing.T) {
	for target, want := range map[backups.Target][]string{
		{}:               {"a22", "a5", "a3", "a1"},
		{Time: hour(1)}:  {"a1"},
		{Time: hour(4)}:  {"a3", "a1"},
		{Time: hour(19)}: {"b12"},
		{Time: hour(20)}: {"a5", "a3", "a1"},
		{Time: hour(23)}: {"a22", "a5", "a3", "a1"},
		{Label: "b12"}:   {"b12"},
	} {
		got, err := history.Choose(target, hour(23))
		require.NoError(t, err)
		require.Equal(t, want, labels(got), "%+v", target)
	}
}

func TestChooseSaysWhatCanBeRestoredInstead(t *testing.T) {
	for target, want := range map[backups.Target]string{
		{Time: hour(1).Add(-time.Millisecond)}: "no backup covers 2026-01-01T00:59:59.999Z; it can restore from 2026-01-01T01:00:00Z to",
		{Time: hour(10)}:                       "no backup covers 2026-01-01T10:00:00Z",
		{Time: hour(24)}:                       "2026-01-02T00:00:00Z is in the future",
		{Label: "b12", Epoch: "a"}:             `it has no backup "b12"; its newest is a22`,

		{Serving: backups.Period{Epoch: "c", Since: hour(23)}}: "the present data has no backup yet",
	} {
		_, err := history.Choose(target, hour(23))
		require.ErrorContains(t, err, want)
		require.True(t, fault.IsFinal(err))
	}
	_, err := backups.Listing{}.Choose(backups.Target{Label: "a1"}, hour(23))
	require.EqualError(t, err, "it has no backup yet")
}

func TestKept(t *testing.T) {
	for retention, want := range map[v1alpha1.Retention][]string{
		{}:                    {"a1", "a5", "b12"},
		{Count: 1}:            {"a5", "b12"},
		{Count: 9}:            {"a1", "a5", "b12"},
		{Age: time.Hour}:      {"a5"},
		{Age: 4 * time.Hour}:  {"a5", "b12"},
		{Age: 18 * time.Hour}: {"a5", "b12"},
		{Age: 19 * time.Hour}: {"a1", "a5", "b12"},
	} {
		require.ElementsMatch(t, want, labels(history.Kept(retention, hour(23))), "%+v", retention)
	}
}

// anyHistory has backups, restores and rollbacks, and ends with a backup, since an expiry only follows one.
func anyHistory(t *rapid.T) (listing backups.Listing, now int) {
	serving, shelved := first, ""
	for _, event := range append(rapid.SliceOfN(rapid.SampledFrom([]string{"full", "incremental", "restore", "rollback"}), 0, 12).Draw(t, "events"), "incremental") {
		now += rapid.IntRange(1, 4).Draw(t, "hours")
		own := listing.Where(func(e backups.Entry) bool { return e.Epoch == serving.Epoch })
		switch {
		case event == "restore":
			serving, shelved = backups.Period{Epoch: fmt.Sprintf("e%d-", now), Since: hour(now)}, serving.Epoch
		case event == "rollback" && shelved != "":
			serving, shelved = backups.Period{Epoch: shelved, Since: hour(now)}, serving.Epoch
		case event == "incremental" && len(own) > 0:
			listing = append(listing, taken(serving, now, own[len(own)-1].Label))
		default:
			listing = append(listing, taken(serving, now, ""))
		}
	}
	return listing, now
}

// expired is what is left: the full backups that are kept, and those that build on them.
func expired(listing backups.Listing, retention v1alpha1.Retention, now time.Time) (left backups.Listing) {
	kept := listing.Kept(retention, now)
	for _, entry := range listing {
		if slices.Contains(kept, entry) || slices.Contains(labels(left), entry.Prior) {
			left = append(left, entry)
		}
	}
	return left
}

func TestNewestBackupIsAlwaysKept(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		listing, now := anyHistory(t)
		n, later := rapid.IntRange(1, 5).Draw(t, "retention"), hour(now+rapid.IntRange(0, 100).Draw(t, "later"))
		require.Contains(t, expired(listing, v1alpha1.Retention{Age: time.Duration(n) * time.Hour}, later), listing[len(listing)-1])
		left := expired(listing, v1alpha1.Retention{Count: n}, later)
		require.Contains(t, left, listing[len(listing)-1])
		require.InDelta(t, float64(min(n, len(listing.Fulls())))+0.5, len(left.Fulls()), 0.5, "the count, and at most one more")
	})
}

func TestEveryMomentWithinTheAgeStaysRestorable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		listing, now := anyHistory(t)
		age := rapid.IntRange(1, now).Draw(t, "age")
		left := expired(listing, v1alpha1.Retention{Age: time.Duration(age) * time.Hour}, hour(now))
		for at := now - age; at <= now; at++ {
			if before, err := listing.Choose(backups.Target{Time: hour(at)}, hour(now)); err == nil {
				after, err := left.Choose(backups.Target{Time: hour(at)}, hour(now))
				require.NoError(t, err)
				require.Equal(t, before[0], after[0], "at %d", at)
			}
		}
	})
}

func TestRemovableSparesWhatIsNeeded(t *testing.T) {
	require.ErrorContains(t, history.Removable(history[0]), "incremental backup a3 builds on it")
	require.ErrorContains(t, history[:1].Removable(history[0]), "it is the last good backup")
	require.ErrorContains(t, history[:4].Removable(history[3]), "it is the last good backup")
	for _, i := range []int{1, 3, 4} {
		require.NoError(t, history.Removable(history[i]))
	}
}

func TestALargeCopyShowsEachGibibyte(t *testing.T) {
	require.Equal(t, "2,049 GiB of 4,096 GiB done, 2,047 GiB remaining", backups.Amount(2049<<30, 4096<<30))
}
