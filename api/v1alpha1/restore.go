package v1alpha1

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Source is the backups that a new cluster starts from.
type Source struct {
	// The cluster that took them. It may have been deleted. Without s3, it is or was in this namespace.
	Cluster      string `json:"cluster"`
	RestorePoint `json:",inline"`
	// The bucket to read, where nothing else is left of that cluster.
	// +optional
	S3 *S3 `json:"s3,omitempty"`
	// With s3: the namespace that the cluster was in. Default: this one.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// With s3: the key with which the backups were encrypted.
	// +optional
	Encryption *Encryption `json:"encryption,omitempty"`
}

// RestorePoint is a moment in a cluster's past. Its zero value is everything committed so far.
type RestorePoint struct {
	// Restore what was committed by this time, such as 2026-12-30T09:15:00Z. It needs a zone, and PostgreSQL. Default: everything committed so far, or MongoDB's newest backup.
	// +optional
	Time string `json:"time,omitempty"`
	// Restore the state at the end of this Backup, or of the backup with this label.
	// +optional
	Backup string `json:"backup,omitempty"`
	// The repository to read. Default: the Backup's, or else the first.
	// +optional
	Repository string `json:"repository,omitempty"`
}

// ShelvedEpoch is a line of data whose volumes are kept for a rollback.
type ShelvedEpoch struct {
	// The epoch.
	Epoch string `json:"epoch"`
	// When it stopped serving.
	At metav1.Time `json:"at"`
}

// timeForm splits a time into its date, its time of day and the rest.
var timeForm = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?)? ?(.*)$`)

// afterOffset is what Go prints there: the zone's abbreviation or the offset again, and the monotonic clock.
var afterOffset = regexp.MustCompile(`^(?:(?:[A-Z]{3,6}|([-+]\d\d(?:\d\d)?))(?: M=[-+][\d.]+)?)?$`)

// ParseTime reads RFC 3339, and what PostgreSQL, Go and date --iso-8601 print.
func ParseTime(text string) (time.Time, error) {
	parts := timeForm.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if parts == nil {
		return time.Time{}, errors.New("is not a time; write it as in 2026-12-30T09:15:00Z or 2026-12-30 10:15:00+01")
	}
	zone, rest, _ := strings.Cut(parts[4], " ")
	if rest == "" && (zone == "UTC" || zone == "GMT") {
		zone = "Z"
	}
	if parts[2] == "" || zone != "Z" && !strings.HasPrefix(zone, "+") && !strings.HasPrefix(zone, "-") {
		return time.Time{}, errors.New("is ambiguous without a time of day and an offset; write it as in " + parts[1] + "T09:15:00Z or " + parts[1] + " 10:15:00+01")
	}
	if tail := afterOffset.FindStringSubmatch(rest); tail == nil || !strings.HasPrefix(zone, tail[1]) {
		return time.Time{}, fmt.Errorf("is ambiguous with %q after its offset; leave that out", rest)
	}
	var err error
	for _, offset := range []string{"Z07", "Z0700", "Z07:00"} {
		var at time.Time
		if at, err = time.Parse("2006-01-02 15:04:05 "+offset, parts[1]+" "+parts[2]+cmp.Or(parts[3], ":00")+" "+zone); err != nil {
			continue
		}
		if at = at.UTC(); at.Year() < 1970 || at.Year() > 9999 { // The zero time stands for no time at all.
			return time.Time{}, errors.New("is not in the years 1970 to 9999")
		}
		return at, nil
	}
	return time.Time{}, fmt.Errorf("is not a time: %w", err)
}

// Validate checks what needs no look at the backups.
func (p RestorePoint) Validate(path *field.Path) field.ErrorList {
	if p.Time == "" {
		return nil
	}
	if p.Backup != "" {
		return field.ErrorList{field.Forbidden(path.Child("backup"), "give a time or a backup, not both")}
	}
	if _, err := ParseTime(p.Time); err != nil {
		return field.ErrorList{field.Invalid(path.Child("time"), p.Time, err.Error())}
	}
	return nil
}

func (s *Source) validate(path *field.Path) field.ErrorList {
	if s == nil {
		return nil
	}
	errs := append(s.Validate(path), s.Encryption.validate(path.Child("encryption"))...)
	if len(validation.IsDNS1035Label(s.Cluster)) > 0 {
		errs = append(errs, field.Invalid(path.Child("cluster"), s.Cluster, "must be the name of the cluster that took the backups"))
	}
	switch {
	case s.S3 == nil && (s.Namespace != "" || s.Encryption != nil):
		errs = append(errs, field.Required(path.Child("s3"), "namespace and encryption are for reading a bucket, with keys of your own"))
	case s.S3 != nil && s.Repository != "":
		errs = append(errs, field.Forbidden(path.Child("repository"), "s3 already says where to read"))
	case s.Namespace != "" && len(validation.IsDNS1123Label(s.Namespace)) > 0:
		errs = append(errs, field.Invalid(path.Child("namespace"), s.Namespace, "must be a namespace's name"))
	case s.S3 != nil:
		errs = append(errs, s.S3.validate(path.Child("s3"))...)
	}
	return errs
}

// Text names the point for people. An engine without a log to replay has only its backups.
func (s *Source) Text(replaysLog bool) string {
	switch {
	case s.Backup != "":
		return "backup " + s.Backup
	case s.Time != "":
		return s.Cluster + " as of " + s.Time
	case !replaysLog:
		return "the newest backup of " + s.Cluster
	}
	return "all that " + s.Cluster + " has committed"
}
