package schedule_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	_ "github.com/holdfast-db/holdfast/internal/fixture"
	"github.com/holdfast-db/holdfast/internal/schedule"
)

func parse(t require.TestingT, line, zone string) schedule.Cron {
	location, err := schedule.Zone(zone)
	require.NoError(t, err)
	parsed, err := schedule.Parse(line, location)
	require.NoError(t, err, line)
	return parsed
}

// field has the values of one of a line's. It is nil for *.
type field []int

func (f field) has(value int) bool { return f == nil || slices.Contains(f, value) }

func anyField(t *rapid.T, name string, values ...int) (field, string) {
	switch low := rapid.SampledFrom(values).Draw(t, name); rapid.SampledFrom([]string{"*", "list", "range"}).Draw(t, name+" form") {
	case "list":
		other := rapid.SampledFrom(values).Filter(func(value int) bool { return value != low }).Draw(t, "other "+name)
		return field{low, other}, fmt.Sprint(low, ",", other)
	case "range":
		if slices.Contains(values, low+1) {
			return field{low, low + 1}, fmt.Sprint(low, "-", low+1)
		}
		return field{low}, fmt.Sprint(low)
	}
	return nil, "*"
}

// wall is what the clocks show, as a time in UTC.
func wall(at time.Time) time.Time {
	_, offset := at.Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// fires is Temporal's reading of calendars. It skips a time that the clocks skip, and of a time that they show twice it
// passes over the first wherever time.Date does. See next in its service/worker/scheduler/calendar.go.
func fires(spec *client.ScheduleSpec, at time.Time) bool {
	in := func(value int, ranges []client.ScheduleRange) bool {
		return ranges == nil || slices.ContainsFunc(ranges, func(r client.ScheduleRange) bool { return r.Start <= value && value <= max(r.Start, r.End) })
	}
	return !time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), 0, 0, at.Location()).After(at) &&
		slices.ContainsFunc(spec.Calendars, func(c client.ScheduleCalendarSpec) bool {
			return in(at.Minute(), c.Minute) && in(at.Hour(), c.Hour) && in(at.Day(), c.DayOfMonth) &&
				in(int(at.Month()), c.Month) && in(int(at.Weekday()), c.DayOfWeek) && in(at.Year(), c.Year)
		})
}

// Cron runs each time on the clocks once. It makes up at once for those that are skipped, unless the line runs all day.
func TestTemporalTicksWhenCronWould(t *testing.T) {
	for zone, changes := range map[string][]string{
		"UTC": {"2027-02-28"}, "Asia/Kathmandu": {"2027-12-31"}, "America/New_York": {"2027-03-14", "2027-11-07"},
		"Europe/Berlin": {"2027-03-28", "2027-10-31"}, "Australia/Sydney": {"2027-04-04", "2027-10-03"},
	} {
		t.Run(zone, rapid.MakeCheck(func(t *rapid.T) {
			day, err := time.Parse(time.DateOnly, rapid.SampledFrom(changes).Draw(t, "day"))
			require.NoError(t, err)
			minute := rapid.SampledFrom([]int{0, 30, 45}).Draw(t, "minute")
			hours, hourText := anyField(t, "hour", 2, 1, 3, 0, 23)
			days, dayText := anyField(t, "day of the month", day.Day(), 1, 2, 31)
			weekdays, weekdayText := anyField(t, "day of the week", 7, 6, 0, 1)
			line := strings.Join([]string{fmt.Sprint(minute), hourText, dayText, "*", weekdayText}, " ")
			matches := func(at time.Time) bool {
				byDate, byWeekday := days.has(at.Day()), weekdays.has(int(at.Weekday())) || weekdays.has(int(at.Weekday())+7)
				return at.Minute() == minute && hours.has(at.Hour()) && (byDate && byWeekday || days != nil && weekdays != nil && (byDate || byWeekday))
			}

			const step = 15 * time.Minute
			cron := parse(t, line, zone)
			spec, from := cron.Spec(time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)), day.AddDate(0, 0, -4).In(cron.Location)
			require.Equal(t, zone, spec.TimeZoneName)
			var want, got []string
			for at, seen := from, wall(from).Add(-step); at.Before(day.AddDate(0, 0, 4)); at = at.Add(step) {
				due, shown := false, at.Format(time.DateTime)
				for seen.Before(wall(at)) {
					seen = seen.Add(step)
					due = due || matches(seen) && (hours != nil || seen.Equal(wall(at)))
				}
				if due {
					want = append(want, shown)
				}
				if fires(spec, at) && !cron.Repeats(at) && (hours != nil || !slices.Contains(got, shown)) {
					got = append(got, shown)
				}
			}
			require.Equal(t, want, got, line)
		}))
	}
}

// The ticks are those that Temporal 1.31 gives.
func TestOneTickCountsOnTheDayThatTheClocksGoBack(t *testing.T) {
	for zone, c := range map[string]struct{ line, ticks string }{
		"America/New_York": {"30 1 * * *", "2032-11-07T05:30:00Z 2032-11-07T06:30:00Z"},
		"Europe/Berlin":    {"0 2 * * *", "2032-10-31T01:00:00Z"},
		"Europe/London":    {"30 1 * * *", "2032-10-31T01:30:00Z"},
		"Australia/Sydney": {"30 2 * * *", "2032-04-03T16:30:00Z"},
	} {
		t.Run(zone, func(t *testing.T) {
			require.Len(t, slices.DeleteFunc(strings.Fields(c.ticks), func(text string) bool {
				tick, err := time.Parse(time.RFC3339, text)
				require.NoError(t, err)
				return parse(t, c.line, zone).Repeats(tick)
			}), 1)
		})
	}
}

// Where a zone is given by a rule, time.ZoneBounds does not get past the last day of a leap year. The zones that are built
// into the program are rules throughout, and a host's are after 2037.
func TestSpecGetsPastALeapYear(t *testing.T) {
	cron, done := parse(t, "30 2 * * *", "Europe/Berlin"), make(chan *client.ScheduleSpec, 1)
	go func() { done <- cron.Spec(time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)) }()
	select {
	case spec := <-done:
		require.Len(t, spec.Calendars, 1+11, "the line, and each spring")
	case <-time.After(10 * time.Second):
		t.Fatal("Spec does not return")
	}
}

func TestSpellingsOfOneLineAgree(t *testing.T) {
	for line, same := range map[string]string{
		"0 0 * * 7": "@weekly", " 0  0 * * SUN ": "0 0 * * 0", "0 0 * * 5-7": "0 0 * * 0,5,6", "0 0 * * 1,7,3": "0 0 * * 0,1,3", "7 7 7 7 *": "7 7 7 jul ?",
	} {
		require.Equal(t, parse(t, same, "UTC"), parse(t, line, "UTC"), line)
	}
}

func TestValidateNamesTheFieldAndTheRemedy(t *testing.T) {
	validate := func(text string) error {
		var backups v1alpha1.Backups
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), &backups))
		return schedule.Validate(&backups).ToAggregate()
	}
	require.NoError(t, validate("{schedule: 0 0 29 2 *, incrementalSchedule: '@hourly', verify: {schedule: 0 4 * * 7}, timeZone: Asia/Tokyo}"))
	for text, want := range map[string]string{
		"timeZone: Berlin":                   `spec.backups.timeZone: Invalid value: "Berlin": must be a time zone's name`,
		"timeZone: Local":                    "must be a time zone's name",
		"schedule: 0 0 2 * * *":              `spec.backups.schedule: Invalid value: "0 0 2 * * *": must be a cron line, such as "0 2 * * *"`,
		"schedule: 0 0 * * 8":                "must be a cron line",
		"schedule: ' '":                      "must be a cron line",
		"schedule: CRON_TZ=UTC":              "must not name a zone; set timeZone",
		"schedule: '@every 1h'":              "and not an interval",
		"verify: {schedule: 0 0 30 2 *}":     `spec.backups.verify.schedule: Invalid value: "0 0 30 2 *": names a day that never comes`,
		"incrementalSchedule: 0 */6 * * 1-5": "spec.backups.schedule: Required value: incremental backups need full ones",
	} {
		require.ErrorContains(t, validate(text), want)
	}
}
