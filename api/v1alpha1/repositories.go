package v1alpha1

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Backups says where a cluster's backups go, when they are taken, and how long they are kept.
type Backups struct {
	// When to take a full backup to each repository: a cron line as in a CronJob, such as "0 2 * * *".
	// +kubebuilder:validation:MaxLength=500
	// +optional
	Schedule string `json:"schedule,omitempty"`
	// When to take an incremental backup to each repository. Only PostgreSQL has those.
	// +kubebuilder:validation:MaxLength=500
	// +optional
	IncrementalSchedule string `json:"incrementalSchedule,omitempty"`
	// The schedules' time zone, such as Europe/Berlin. Default: UTC.
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
	// A number of full backups to keep, such as 7, or how far back any moment can be restored, such as 14d. Default: all are kept.
	// +optional
	Retention Scalar `json:"retention,omitempty"`
	// Drills, which restore a backup into a scratch instance and check it.
	// +optional
	Verify Drills `json:"verify,omitzero"`
	// Each repository receives all write-ahead log, and a first backup once it is added.
	// +kubebuilder:validation:MaxItems=4
	// +listType=map
	// +listMapKey=name
	// +optional
	Repositories []Repository `json:"repositories,omitempty"`
}

// Drills says when backups are proved to restore, and how.
type Drills struct {
	// When to restore the newest backup of each repository.
	// +kubebuilder:validation:MaxLength=500
	// +optional
	Schedule string `json:"schedule,omitempty"`
	// For PostgreSQL: a query on the restored application database. It must return a row whose first value is not false or null.
	// +kubebuilder:validation:MaxLength=16384
	// +optional
	Query string `json:"query,omitempty"`
}

// Encryption is the key with which a repository's files are encrypted.
type Encryption struct {
	// A Secret with the key passphrase. Keep a copy elsewhere: without it the backups cannot be read.
	SecretName string `json:"secretName"`
}

// Repository is one place that holds backups.
//
// +kubebuilder:validation:XValidation:rule="has(self.volume) != has(self.s3)",message="set either volume or s3"
type Repository struct {
	// Up to 20 lower-case letters and digits.
	// +kubebuilder:validation:Pattern=`^[a-z][a-z0-9]{0,19}$`
	Name string `json:"name"`
	// Keep backups on a volume, served by a repository host pod.
	// +optional
	Volume *Volume `json:"volume,omitempty"`
	// Keep backups in an S3 bucket, under holdfast/NAMESPACE/NAME/EPOCH.
	// +optional
	S3 *S3 `json:"s3,omitempty"`
	// Encrypt its files. This cannot change once the repository is in use.
	// +optional
	Encryption *Encryption `json:"encryption,omitempty"`
	// This repository's own retention. Default: spec.backups.retention.
	// +optional
	Retention Scalar `json:"retention,omitempty"`
}

// S3 is a bucket and the way into it.
type S3 struct {
	// The service's address, such as https://s3.eu-west-1.amazonaws.com. It must use TLS.
	Endpoint string `json:"endpoint"`
	// The bucket, which must exist.
	Bucket string `json:"bucket"`
	// The region. Default: us-east-1.
	// +optional
	Region string `json:"region,omitempty"`
	// A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, for a private CA, ca.crt.
	SecretName string `json:"secretName"`
}

// Find is the index of the named repository, or of the first if the name is empty. Its error follows a cluster's name.
func (b *Backups) Find(name string) (int, error) {
	var all []string
	for i, repository := range b.Repositories {
		if name == "" || name == repository.Name {
			return i, nil
		}
		all = append(all, repository.Name)
	}
	if all == nil {
		return 0, errors.New("has no backup repository; add one to spec.backups.repositories")
	}
	return 0, fmt.Errorf("has no repository %q (available: %s)", name, strings.Join(all, ", "))
}

// Retention says which backups a repository keeps. Its zero value keeps all.
//
// +kubebuilder:object:generate=false
type Retention struct {
	// Count is a number of full backups.
	Count int `json:"count,omitempty"`
	// Age is how far back any moment can be restored.
	Age time.Duration `json:"age,omitempty"`
}

var retentionForm = regexp.MustCompile(`^([1-9][0-9]{0,3}) ?(|h|hours?|d|days?|w|weeks?)$`)

// ParseRetention reads a count or an age. An empty one keeps all.
func ParseRetention(text Scalar) (Retention, error) {
	match := retentionForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(string(text))))
	if text == "" {
		return Retention{}, nil
	}
	if match == nil {
		return Retention{}, errors.New("must be a number of full backups from 1 to 9999, such as 7, or an age in hours, days or weeks, such as 14d")
	}
	number, err := strconv.Atoi(match[1])
	if match[2] == "" {
		return Retention{Count: number}, err
	}
	hours := map[byte]int{'h': 1, 'd': 24, 'w': 7 * 24}[match[2][0]]
	return Retention{Age: time.Duration(number*hours) * time.Hour}, err
}

// ForFinal is the index of the repository that takes a final backup. A bucket comes first, as it outlives the namespace.
func (b *Backups) ForFinal() int {
	return max(slices.IndexFunc(b.Repositories, func(r Repository) bool { return r.S3 != nil }), 0)
}

// Secrets names the user's Secrets that a repository needs.
func (r Repository) Secrets() (secrets []string) {
	if r.S3 != nil {
		secrets = append(secrets, r.S3.SecretName)
	}
	if r.Encryption != nil {
		secrets = append(secrets, r.Encryption.SecretName)
	}
	return secrets
}

// Location is the same for two repositories of a cluster exactly if they hold the same files.
func (r Repository) Location() string {
	if r.S3 == nil {
		return r.Name
	}
	return r.S3.Host() + "/" + r.S3.Bucket
}

// Host is the endpoint's host and port. The endpoint's "https://" is optional.
func (s *S3) Host() string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(s.Endpoint), "https://"), "/")
}
