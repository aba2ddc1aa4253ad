package access

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
)

func TestTemplatesAreFilledIn(t *testing.T) {
	user, published := newUser(t, ""), map[string][]byte{engine.KeyUser: []byte("app"), engine.KeyPassword: []byte(`a "@{{`)}
	for text, want := range map[string]string{
		"":                                    "",
		"{{.User}}:{{.Password}}":             `app:a "@{{`,
		"{{.Password | urlescape}}":           "a%20%22%40%7B%7B",
		"{{json .Password}}":                  `"a \"@{{"`,
		"{{.User | base64 | json | base64}}":  "IllYQnci",
		"[{{.PoolerHost}}]":                   "[]",
		strings.Repeat("{{.User}}", 100):      strings.Repeat("app", 100),
		strings.Repeat("x", maxTemplate):      strings.Repeat("x", maxTemplate),
		`{{"{{"}} {{- .User -}} {{/* no */}}`: "{{app",
	} {
		user.Spec.Secret.Templates = map[string]string{"OWN": text}
		own, errs := expand(user, published)
		require.Empty(t, errs, text)
		require.Equal(t, want, string(own["OWN"]))
	}
}

func TestValidateRefusesTemplatesThatAreNotPlain(t *testing.T) {
	const fancy, large = "can have only fields", "at most 16 KiB and 100 actions"
	user := newUser(t, "")
	for text, want := range map[string]string{
		"{{.Pasword}}":                          "(available: .CA, .Database,",
		"{{.User":                               "unclosed action",
		"{{.User | upper}}":                     `function "upper" not defined`,
		"{{range 9}}x{{end}}":                   fancy,
		"{{if .User}}x{{end}}":                  fancy,
		`{{printf "%9s" .User}}`:                fancy,
		"{{$x := .User}}":                       fancy,
		"{{.}}":                                 fancy,
		"{{json (json .User)}}":                 fancy,
		"{{.User | json | json | json | json}}": fancy,
		`{{define "a"}}{{end}}{{template "a"}}`: fancy,
		strings.Repeat("{{.User}}", 101):        large,
		strings.Repeat("x", maxTemplate+1):      large,
	} {
		user.Spec.Secret.Templates = map[string]string{"OWN": text}
		err := Validate(user)
		require.ErrorContains(t, err, want, text)
		require.ErrorContains(t, err, "spec.secret.templates[OWN]")
		require.True(t, fault.IsFinal(err))
	}
}

func TestTemplateCannotTakeAKeyOfHoldfasts(t *testing.T) {
	user, keys := newUser(t, ""), []string{keyPrevious, "", "a b", "../a"}
	for key := range publishing().Publish(engine.Credential{}, "") {
		keys = append(keys, key)
	}
	for _, key := range keys {
		user.Spec.Secret.Templates = map[string]string{key: "x"}
		require.ErrorContains(t, Validate(user), "not one that Holdfast writes", key)
	}
}

func TestValidateChecksTheSchedule(t *testing.T) {
	require.ErrorContains(t, Validate(newUser(t, "rotation: {schedule: often}")), "spec.rotation.schedule")
	require.ErrorContains(t, Validate(newUser(t, "rotation: {timeZone: Mars/Olympus}")), "spec.rotation.timeZone")
}
