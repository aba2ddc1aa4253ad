// Package schedule keeps a cluster's cron lines as Temporal Schedules.
package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The worker's image has no zones.

	"github.com/robfig/cron/v3"
	"go.temporal.io/sdk/client"
)

// Cron is a line as a CronJob reads it, in a time zone.
type Cron struct{ *cron.SpecSchedule }

// star is the parser's mark on a field that was written as *.
const star = 1 << 63

// sunday is 7 at the end of the last field, which crontab allows and the parser does not.
var sunday = regexp.MustCompile(`([ ,-])7(,[^ ]*)?$`)

// Zone reads a time zone's name.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, errors.New("must be a time zone's name, such as Europe/Berlin")
	}
	return zone, nil
}

// Parse reads five fields, or a shorthand such as @daily.
func Parse(line string, zone *time.Location) (Cron, error) {
	line = strings.Join(strings.Fields(line), " ")
	if strings.Contains(line, "TZ=") {
		return Cron{}, errors.New("must not name a zone; set timeZone")
	}
	if at := sunday.FindStringSubmatchIndex(line); at != nil {
		day := "0"
		if line[at[2]] == '-' {
			day = "6,0"
		}
		line = line[:at[3]] + day + line[at[3]+1:]
	}
	parsed, err := cron.ParseStandard(line)
	spec, fixed := parsed.(*cron.SpecSchedule)
	switch {
	case err != nil:
		return Cron{}, fmt.Errorf(`must be a cron line, such as "0 2 * * *": %w`, err)
	case !fixed:
		return Cron{}, errors.New(`must name times, such as "0 */6 * * *", and not an interval`)
	case slices.Contains([]uint64{spec.Minute, spec.Hour, spec.Dom, spec.Month, spec.Dow}, 0): // Temporal would read its default there.
		return Cron{}, errors.New("has a field with only commas")
	}
	if spec.Location = zone; spec.Next(time.Now()).IsZero() {
		return Cron{}, errors.New("names a day that never comes")
	}
	return Cron{spec}, nil
}

func ranges(bits uint64) (all []client.ScheduleRange) {
	for value := range 60 {
		if bits&(1<<value) != 0 {
			all = append(all, client.ScheduleRange{Start: value})
		}
	}
	return all
}

// everyHour reports whether the line runs all day, so that a change of the clocks needs no making up for.
func (c Cron) everyHour() bool { return c.Hour&(1<<24-1) == 1<<24-1 }

// Spec means to Temporal what the line means to cron, which differs in two ways. Given both a day of the month and a day
// of the week, cron runs on either. And it makes up at once for a time that the clocks skip, here for ten years.
func (c Cron) Spec(now time.Time) *client.ScheduleSpec {
	calendar := client.ScheduleCalendarSpec{
		Minute: ranges(c.Minute), Hour: ranges(c.Hour), DayOfMonth: ranges(c.Dom), Month: ranges(c.Month), DayOfWeek: ranges(c.Dow),
	}
	spec := &client.ScheduleSpec{TimeZoneName: c.Location.String(), Calendars: []client.ScheduleCalendarSpec{calendar, calendar}}
	if c.Dom&star == 0 && c.Dow&star == 0 {
		spec.Calendars[0].DayOfWeek, spec.Calendars[1].DayOfMonth = []client.ScheduleRange{{Start: 0, End: 6}}, []client.ScheduleRange{{Start: 1, End: 31}}
	} else {
		spec.Calendars = spec.Calendars[:1]
	}
	onTheWall := *c.SpecSchedule
	onTheWall.Location = time.UTC
	one := func(value int) []client.ScheduleRange { return []client.ScheduleRange{{Start: value}} }
	for at := time.Date(now.Year(), 1, 1, 0, 0, 0, 0, c.Location); !c.everyHour(); {
		_, before := at.Zone()
		_, end := at.ZoneBounds()
		if end.IsZero() || end.Year() > now.Year()+10 {
			break
		}
		if !end.After(at) { // ZoneBounds stalls on the last day of a leap year.
			end = at.Add(24 * time.Hour)
		}
		at = end
		_, after := at.Zone()
		wall := func(offset int) time.Time { return at.UTC().Add(time.Duration(offset) * time.Second) }
		if onTheWall.Next(wall(before - 1)).Before(wall(after)) {
			spec.Calendars = append(spec.Calendars, client.ScheduleCalendarSpec{
				Minute: one(at.Minute()), Hour: one(at.Hour()), DayOfMonth: one(at.Day()), Month: one(int(at.Month())), Year: one(at.Year()),
			})
		}
	}
	return spec
}

// Repeats reports whether a tick is the second of its time on a day on which the clocks go back. Cron runs only the first.
func (c Cron) Repeats(tick time.Time) bool {
	tick = tick.In(c.Location)
	changed, _ := tick.ZoneBounds()
	_, before := changed.Add(-time.Second).Zone()
	_, after := tick.Zone()
	// Where time.Date picks the second, Temporal gives no first.
	first := time.Date(tick.Year(), tick.Month(), tick.Day(), tick.Hour(), tick.Minute(), tick.Second(), 0, c.Location)
	return (first.Before(tick) || !c.Next(tick.Add(-time.Second)).Equal(tick)) && !c.everyHour() && !changed.IsZero() && tick.Sub(changed) < time.Duration(before-after)*time.Second
}
