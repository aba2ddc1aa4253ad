package v1alpha1

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	// A repository's name has no '-', so that no two clusters derive the same claim name from it.
	repositoryName = regexp.MustCompile(`^[a-z][a-z0-9]{0,19}$`)
	bucketName     = regexp.MustCompile(`^[a-z0-9][-.a-z0-9]{1,61}[a-z0-9]$`)
	regionName     = regexp.MustCompile(`^[-\w]{1,64}$`)
)

// Validate checks what holds for every engine and needs no look at the Kubernetes cluster.
func (c *DatabaseCluster) Validate() field.ErrorList {
	path := field.NewPath("spec")
	errs := c.Spec.tooLarge(path)
	if errs != nil {
		return errs
	}
	if len(c.Name) > MaxNameLength || len(validation.IsDNS1035Label(c.Name)) > 0 {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), c.Name,
			"must be at most 40 lower-case letters, digits and '-', starting with a letter and not ending with '-'"))
	}
	spec := c.Spec.WithDefaults()
	if backups := spec.Backups; len(backups.Repositories) == 0 && (backups.Schedule+backups.IncrementalSchedule+backups.Verify.Schedule != "" || spec.Deletion.FinalBackup) {
		errs = append(errs, field.Required(path.Child("backups", "repositories"), "a schedule or a final backup needs a repository"))
	}
	deletion := DeleteOptions{Policy: spec.Deletion.Policy, RunningBackups: spec.Deletion.RunningBackups}
	return slices.Concat(errs,
		validateRuntime(path, spec.Instances, spec.Image, spec.Parameters),
		spec.TLS.validate(path.Child("tls")),
		spec.Pooler.validate(path.Child("pooler")),
		spec.Storage.validate(path.Child("storage")),
		validateRetention(path.Child("backups", "retention"), c.Spec.Backups.Retention),
		c.Spec.Backups.validateRetentions(path.Child("backups", "repositories")),
		spec.Backups.validate(path.Child("backups", "repositories")),
		spec.Source.validate(path.Child("source")),
		deletion.Validate(path.Child("deletion")))
}

// validateRuntime is for the fields that a cluster and its pooler both have.
func validateRuntime(path *field.Path, instances int32, image string, parameters map[string]Scalar) (errs field.ErrorList) {
	if instances < 1 || instances > MaxInstances {
		errs = append(errs, field.Invalid(path.Child("instances"), instances, validation.InclusiveRangeError(1, MaxInstances)))
	}
	if strings.ContainsFunc(image, unicode.IsSpace) {
		errs = append(errs, field.Invalid(path.Child("image"), image, "must not contain spaces"))
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if value := parameters[name]; !value.single() || !Printable(string(value)) {
			errs = append(errs, field.Invalid(path.Child("parameters").Key(name), value, "must be one value on one line"))
		}
	}
	return errs
}

// Validate checks that each option that is set is a known one.
func (o DeleteOptions) Validate(path *field.Path) field.ErrorList {
	return append(oneOf(path.Child("policy"), o.Policy, Retain, Purge),
		oneOf(path.Child("runningBackups"), o.RunningBackups, WaitForBackups, CancelBackups)...)
}

// Printable reports whether text is one line that any configuration file can hold.
func Printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

func oneOf[T ~string](path *field.Path, value T, known ...T) field.ErrorList {
	if value == "" || slices.Contains(known, spelled(value, known...)) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, value, known)}
}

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
