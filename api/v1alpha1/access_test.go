package v1alpha1

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// validated checks a valid resource with the YAML laid over its spec.
func validated(t *testing.T, resource Access, spec string) error {
	t.Helper()
	texts := []string{"{metadata: {name: app}, spec: {cluster: orders}}", "spec: {" + spec + "}"}
	if user, ok := resource.(*DatabaseUser); ok {
		user.Spec.Grants = []Grant{{Database: "billing", Access: Read}}
	}
	for _, text := range texts {
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), resource))
	}
	return resource.Validate().ToAggregate()
}

// requireVerdict takes an empty want for no error.
func requireVerdict(t *testing.T, err error, want, spec string) {
	t.Helper()
	if want == "" {
		require.NoError(t, err, spec)
	} else {
		require.ErrorContains(t, err, want, spec)
	}
}

func TestValidateServerAndName(t *testing.T) {
	for spec, want := range map[string]string{
		"cluster: '', adminSecret: rds":    "",
		`name: 'Ünï "code"; --'`:           "",
		"name: " + strings.Repeat("a", 63): "",
		"name: " + strings.Repeat("é", 32): "must have 1 to 63 bytes",
		`name: "a\0b"`:                     "spec.name",
		"cluster: ''":                      "set either cluster or adminSecret",
		"adminSecret: rds":                 "set either cluster or adminSecret",
		"cluster: '', adminSecret: a/b":    "spec.adminSecret",
	} {
		requireVerdict(t, validated(t, &Database{}, spec), want, spec)
		requireVerdict(t, validated(t, &DatabaseUser{}, spec), want, spec)
	}
}

func TestValidateDatabase(t *testing.T) {
	for spec, want := range map[string]string{
		"owner: Boss, schemas: [a b], extensions: [uuid-ossp]": "",
		"owner: " + strings.Repeat("a", 64):                    "spec.owner",
		"schemas: [a, '']":                                     "spec.schemas",
		"extensions: ['']":                                     "spec.extensions",
	} {
		requireVerdict(t, validated(t, &Database{}, spec), want, spec)
	}
}

func TestValidateUser(t *testing.T) {
	for spec, want := range map[string]string{
		"grants: [{database: a, access: OWNER}], options: [createdb]": "",
		"passwordSecret: {name: own}, memberOf: [pg_monitor]":         "",
		"grants: []":                             "spec.grants: Required value",
		"grants: [{database: a, access: admin}]": `spec.grants[0].access: Unsupported value: "admin": supported values: "read", "write", "owner"`,
		"grants: [{database: a, access: ''}]":    "spec.grants[0].access",
		"grants: [{database: A, access: read}]":  "spec.grants[0].database",
		"options: [SUPERUSER]":                   "spec.options[0]",
		"options: ['']":                          "spec.options[0]",
		"memberOf: ['']":                         "spec.memberOf",
		"secretName: App":                        "spec.secretName",
		"passwordSecret: {name: app-login}":      "must not be the Secret that has your password",
		"passwordSecret: {name: own}, rotation: {schedule: '@daily'}": "spec.rotation: Forbidden",
		"secret: {labels: {a: b c}}":                                  "spec.secret.labels",
		"secret: {labels: {holdfast.dev/user: a}}":                    "holdfast.dev/user is Holdfast's to set",
		"secret: {annotations: {holdfast.dev/published: a}}":          "holdfast.dev/published is Holdfast's to set",
	} {
		requireVerdict(t, validated(t, &DatabaseUser{}, spec), want, spec)
	}
}

func TestValidatePooler(t *testing.T) {
	for spec, want := range map[string]string{
		"": "",
		"mode: Session, service: {type: loadbalancer, sourceRanges: [192.0.2.0/24]}": "",
		"instances: 10":                           "spec.pooler.instances",
		"instances: -1":                           "spec.pooler.instances",
		"mode: fast":                              "spec.pooler.mode",
		"image: my image":                         "spec.pooler.image",
		`parameters: {a: "1\nb = 2"}`:             "spec.pooler.parameters[a]",
		"service: {type: ExternalName}":           "spec.pooler.service.type",
		"service: {sourceRanges: [192.0.2.0/24]}": "only a LoadBalancer enforces them",
		"service: {type: LoadBalancer, sourceRanges: [192.0.2.1]}": "spec.pooler.service.sourceRanges[0]",
		"service: {annotations: {holdfast.dev/a: b}}":              "is Holdfast's to set",
	} {
		requireVerdict(t, newCluster(t, "pooler: {"+spec+"}").Validate().ToAggregate(), want, spec)
	}
}

func TestLevelHasTheRolesBelowItAndAnUnknownOneHasNone(t *testing.T) {
	for level, want := range map[Level][]string{Read: {"r"}, "Write": {"r", "w"}, Owner: {"r", "w", "o"}, "admin": {}, "": {}} {
		require.Equal(t, want, Roles{Read: "r", Write: "w", Owner: "o"}.For(level), level)
	}
}
