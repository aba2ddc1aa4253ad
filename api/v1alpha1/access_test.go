package v1alpha1

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

var (
	validDatabase = &Database{ObjectMeta: metav1.ObjectMeta{Name: "app"}, Spec: DatabaseSpec{Server: Server{Cluster: "orders"}}}
	validUser     = &DatabaseUser{ObjectMeta: validDatabase.ObjectMeta, Spec: UserSpec{Server: validDatabase.Server(), Grants: []Grant{{Database: "billing", Access: Read}}}}
)

// requireVerdicts lays each piece of YAML over the spec of a valid resource.
func requireVerdicts(t *testing.T, wants map[string]string, valid ...Access) {
	t.Helper()
	for spec, want := range wants {
		for _, resource := range valid {
			resource = resource.DeepCopyObject().(Access)
			require.NoError(t, yaml.UnmarshalStrict([]byte("spec: {"+spec+"}"), resource))
			requireVerdict(t, resource.Validate().ToAggregate(), want, spec)
		}
	}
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
	requireVerdicts(t, map[string]string{
		"cluster: '', adminSecret: rds":    "",
		`name: 'Ünï "code"; --'`:           "",
		"name: " + strings.Repeat("a", 63): "",
		"name: " + strings.Repeat("é", 32): "must have 1 to 63 bytes",
		`name: "a\0b"`:                     "spec.name",
		"cluster: ''":                      "set either cluster or adminSecret",
		"adminSecret: rds":                 "set either cluster or adminSecret",
		"cluster: '', adminSecret: a/b":    "spec.adminSecret",
	}, validDatabase, validUser)
}

func TestValidateDatabase(t *testing.T) {
	requireVerdicts(t, map[string]string{
		"owner: Boss, schemas: [a b], extensions: [uuid-ossp]": "",
		"owner: " + strings.Repeat("a", 64):                    "spec.owner",
		"schemas: [a, '']":                                     "spec.schemas",
		"extensions: ['']":                                     "spec.extensions",
	}, validDatabase)
}

func TestValidateUser(t *testing.T) {
	requireVerdicts(t, map[string]string{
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
	}, validUser)
}

func TestLevelHasTheRolesBelowItAndAnUnknownOneHasNone(t *testing.T) {
	for level, want := range map[Level][]string{Read: {"r"}, "Write": {"r", "w"}, Owner: {"r", "w", "o"}, "admin": {}, "": {}} {
		require.Equal(t, want, Roles{Read: "r", Write: "w", Owner: "o"}.For(level), level)
	}
}
