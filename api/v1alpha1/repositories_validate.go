package v1alpha1

import (
	"net/url"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	// A repository's name has no '-', so that no two clusters derive the same claim name from it.
	repositoryName = regexp.MustCompile(`^[a-z][a-z0-9]{0,19}$`)
	bucketName     = regexp.MustCompile(`^[a-z0-9][-.a-z0-9]{1,61}[a-z0-9]$`)
	regionName     = regexp.MustCompile(`^[-\w]{1,64}$`)
)

func (b *Backups) validate(path *field.Path) field.ErrorList {
	if len(b.Repositories) > MaxRepositories {
		return field.ErrorList{field.TooMany(path, len(b.Repositories), MaxRepositories)}
	}
	var errs field.ErrorList
	for i, repository := range b.Repositories {
		path, earlier := path.Index(i), b.Repositories[:i]
		if !repositoryName.MatchString(repository.Name) {
			errs = append(errs, field.Invalid(path.Child("name"), repository.Name,
				"must be at most 20 lower-case letters and digits, starting with a letter"))
		}
		if slices.ContainsFunc(earlier, func(r Repository) bool { return r.Name == repository.Name }) {
			errs = append(errs, field.Duplicate(path.Child("name"), repository.Name))
		}
		errs = append(errs, repository.Encryption.validate(path.Child("encryption"))...)
		switch {
		case (repository.Volume == nil) == (repository.S3 == nil):
			errs = append(errs, field.Invalid(path, repository.Name, "set either volume or s3"))
		case repository.Volume != nil:
			if errs = append(errs, repository.Volume.validate(path.Child("volume"))...); repository.Volume.AutoGrow != nil {
				errs = append(errs, field.Forbidden(path.Child("volume", "autoGrow"), "only spec.storage grows by itself"))
			}
		case slices.ContainsFunc(earlier, func(r Repository) bool { return r.Location() == repository.Location() }):
			errs = append(errs, field.Duplicate(path.Child("s3", "bucket"), repository.S3.Bucket))
		default:
			errs = append(errs, repository.S3.validate(path.Child("s3"))...)
		}
	}
	return errs
}

func validateRetention(path *field.Path, retention Scalar) field.ErrorList {
	if _, err := ParseRetention(retention); err != nil {
		return field.ErrorList{field.Invalid(path, retention, err.Error())}
	}
	return nil
}

func (b *Backups) validateRetentions(path *field.Path) (errs field.ErrorList) {
	for i, repository := range b.Repositories {
		errs = append(errs, validateRetention(path.Index(i).Child("retention"), repository.Retention)...)
	}
	return errs
}

func (e *Encryption) validate(path *field.Path) field.ErrorList {
	if e != nil && len(validation.IsDNS1123Subdomain(e.SecretName)) > 0 {
		return field.ErrorList{field.Invalid(path.Child("secretName"), e.SecretName, "must name the Secret that holds the passphrase")}
	}
	return nil
}

func (s *S3) validate(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	address, err := url.Parse("https://" + s.Host())
	if err != nil || address.Host != s.Host() || len(validation.IsDNS1123Subdomain(address.Hostname())) > 0 {
		// The value is left out, since a URL may carry a password.
		errs = append(errs, field.Invalid(path.Child("endpoint"), field.OmitValueType{},
			"must be https://HOST or https://HOST:PORT; pgBackRest needs TLS"))
	}
	if !bucketName.MatchString(s.Bucket) {
		errs = append(errs, field.Invalid(path.Child("bucket"), s.Bucket, "must be a bucket's name alone: 3 to 63 lower-case letters, digits, '.' and '-'"))
	}
	if !regionName.MatchString(s.Region) {
		errs = append(errs, field.Invalid(path.Child("region"), s.Region, "must be a region's name, such as eu-west-1"))
	}
	if len(validation.IsDNS1123Subdomain(s.SecretName)) > 0 {
		errs = append(errs, field.Invalid(path.Child("secretName"), s.SecretName, "must name the Secret that holds the bucket's keys"))
	}
	return errs
}
