package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// moment is the value of --to. It is saved as a fixed time, so that it means the same whenever it is read.
type moment string

func (m *moment) String() string { return string(*m) }
func (*moment) Type() string     { return "TIME" }

var (
	agoForm  = regexp.MustCompile(`^(?:\d+ ?[a-z]+ ?)+ ago$`)
	spanForm = regexp.MustCompile(`(\d+) ?([a-z]+)`)
	units    = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "d": 24 * time.Hour, "day": 24 * time.Hour, "w": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour,
	}
)

func (m *moment) Set(text string) error {
	at, err := parseMoment(text, time.Now())
	*m = moment(at.UTC().Format(time.RFC3339Nano))
	return err
}

func parseMoment(text string, now time.Time) (time.Time, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if text != "now" && !agoForm.MatchString(text) {
		at, err := v1alpha1.ParseTime(text)
		if err != nil {
			err = fmt.Errorf("it %w, or as in '10m ago'", err)
		}
		return at, err
	}
	for _, span := range spanForm.FindAllStringSubmatch(strings.TrimSuffix(text, " ago"), -1) {
		count, err := strconv.ParseInt(span[1], 10, 32)
		unit := units[span[2]]
		if len(span[2]) > 2 {
			unit = units[strings.TrimSuffix(span[2], "s")]
		}
		if err != nil || unit == 0 || count > int64(100*365*24*time.Hour/unit) {
			return now, fmt.Errorf("%q is not a number of seconds, minutes, hours, days or weeks", span[0])
		}
		now = now.Add(-time.Duration(count) * unit)
	}
	return now.Truncate(time.Microsecond), nil
}
