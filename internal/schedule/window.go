package schedule

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// Window is a v1alpha1.Maintenance that has been read.
type Window struct {
	Cron
	Length time.Duration
}

// ReadWindow also checks it. It is nil if there is none.
func ReadWindow(maintenance *v1alpha1.Maintenance) (*Window, field.ErrorList) {
	if maintenance == nil {
		return nil, nil
	}
	path := field.NewPath("spec", "maintenance")
	zone, err := Zone(maintenance.TimeZone)
	if err != nil {
		return nil, field.ErrorList{field.Invalid(path.Child("timeZone"), maintenance.TimeZone, err.Error())}
	}
	line, err := Parse(maintenance.Schedule, zone)
	if err != nil {
		return nil, field.ErrorList{field.Invalid(path.Child("schedule"), maintenance.Schedule, err.Error())}
	}
	length, err := time.ParseDuration(string(cmp.Or(maintenance.Duration, "1h")))
	if err != nil || length < time.Minute {
		return nil, field.ErrorList{field.Invalid(path.Child("duration"), maintenance.Duration, "must be at least a minute, in minutes or hours, as in 90m or 4h")}
	}
	return &Window{line, length}, nil
}

// Opens is when it opens next. That is now while it is open, and if there is none.
func (w *Window) Opens(now time.Time) time.Time {
	if w == nil {
		return now
	}
	return slices.MaxFunc([]time.Time{now, w.Next(now.Add(-w.Length))}, time.Time.Compare)
}

// Opens is Window.Opens for one that has been checked.
func Opens(maintenance *v1alpha1.Maintenance, now time.Time) time.Time {
	window, _ := ReadWindow(maintenance)
	return window.Opens(now)
}
