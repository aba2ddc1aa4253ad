package access

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		"{{.User}}:{{.Password | urlescape}}", `{{json .Password | base64}} {{- "{{" -}} {{/* no */}}`, "{{.Password.Length}}", "{{.User .Password}}",
		"{{range 999999999}}x{{end}}", `{{define ""}}{{printf "%999999s" .User}}{{end}}`, `{{define "a"}}x{{end}}`,
	} {
		f.Add(seed)
	}
	const secret = "s3cr3t-\"<&"
	empty, published := map[string]string{}, map[string]string{}
	for name := range fields {
		empty[name], published[name] = "", secret
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, checked := fill(text, empty)
		filled, err := fill(text, published)
		require.Equal(t, checked == nil, err == nil, "the check and the real thing disagree: %v, %v", checked, err)
		if err != nil {
			require.False(t, strings.Contains(err.Error(), "s3cr3t") && !strings.Contains(text, "s3cr3t"), "the error has a secret: %v", err)
			return
		}
		// Each of four functions grows its text at most six times.
		require.LessOrEqual(t, len(filled), 6*6*6*6*(len(text)+len(secret)*strings.Count(text, "{{")))
		if !strings.Contains(text, "{{") {
			require.Equal(t, text, string(filled))
		}
	})
}
