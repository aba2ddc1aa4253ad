package v1alpha1

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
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

func objectName(path *field.Path, name string) field.ErrorList {
	if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		return field.ErrorList{field.Invalid(path, name, "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'")}
	}
	return nil
}

// validateExtras checks labels and annotations that a user adds to an object of Holdfast's.
func validateExtras(path *field.Path, labels, annotations map[string]string) field.ErrorList {
	errs := append(metavalidation.ValidateLabels(labels, path.Child("labels")), apivalidation.ValidateAnnotations(annotations, path.Child("annotations"))...)
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(labels)), slices.Sorted(maps.Keys(annotations))) {
		if strings.HasPrefix(key, GroupVersion.Group+"/") {
			errs = append(errs, field.Forbidden(path, key+" is Holdfast's to set"))
		}
	}
	return errs
}
