package access

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
)

const maxTemplate = 16 << 10

// fields are what a template can name, by the key that has each.
var fields = map[string]string{
	"Host": engine.KeyHost, "Port": engine.KeyPort, "Database": engine.KeyDatabase, "User": engine.KeyUser, "Password": engine.KeyPassword,
	"CA": engine.KeyAuthority, "URI": engine.KeyURI, "JDBC": engine.KeyJDBC, "Dotnet": engine.KeyDotnet, "VerifiedURI": engine.KeyVerifiedURI,
	"PoolerHost": engine.PoolerPrefix + engine.KeyHost, "PoolerURI": engine.PoolerPrefix + engine.KeyURI,
	"PoolerJDBC": engine.PoolerPrefix + engine.KeyJDBC, "PoolerDotnet": engine.PoolerPrefix + engine.KeyDotnet,
}

var functions = template.FuncMap{
	"urlescape": engine.URLEscape,
	"base64":    func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) },
	"json": func(text string) (string, error) {
		encoded, err := json.Marshal(text)
		return string(encoded), err
	},
}

// expand fills a user's own keys in from the published ones, which may be nil for a check.
func expand(user *v1alpha1.DatabaseUser, published map[string][]byte) (own map[string][]byte, errs field.ErrorList) {
	own, values := map[string][]byte{}, map[string]string{}
	for name, key := range fields {
		values[name] = string(published[key])
	}
	for _, key := range slices.Sorted(maps.Keys(user.Spec.Secret.Templates)) {
		text, err := fill(user.Spec.Secret.Templates[key], values)
		if len(validation.IsConfigMapKey(key)) > 0 || key == keyPrevious || slices.Contains(slices.Collect(maps.Values(fields)), key) {
			err = errors.New("the key must be letters, digits, '-', '_' and '.', and not one that Holdfast writes")
		}
		if own[key] = text; err != nil {
			errs = append(errs, field.Invalid(field.NewPath("spec", "secret", "templates").Key(key), field.OmitValueType{}, err.Error()))
		}
	}
	return own, errs
}

func fill(text string, values map[string]string) ([]byte, error) {
	if len(text) > maxTemplate || strings.Count(text, "{{") > 100 {
		return nil, errors.New("must have at most 16 KiB and 100 actions")
	}
	parsed, err := template.New("").Funcs(functions).Option("missingkey=error").Parse(text)
	if err == nil && parsed.Tree != nil && !plain(parsed.Root) {
		err = errors.New("can have only fields, and up to three of urlescape, base64 and json after each")
	}
	var filled bytes.Buffer
	if err == nil {
		if err = parsed.Execute(&filled, values); err != nil {
			err = fmt.Errorf("%w (available: .%s)", err, strings.Join(slices.Sorted(maps.Keys(fields)), ", ."))
		}
	}
	return filled.Bytes(), err
}

// plain refuses loops, variables and printf, with any of which a short template could use up the worker's memory.
func plain(node parse.Node) bool {
	fancy := func(node parse.Node) bool { return !plain(node) }
	switch n := node.(type) {
	case *parse.ListNode:
		return !slices.ContainsFunc(n.Nodes, fancy)
	case *parse.ActionNode:
		return len(n.Pipe.Decl) == 0 && len(n.Pipe.Cmds) <= 4 && !slices.ContainsFunc(n.Pipe.Cmds, func(c *parse.CommandNode) bool { return slices.ContainsFunc(c.Args, fancy) })
	case *parse.IdentifierNode:
		return functions[n.Ident] != nil
	case *parse.TextNode, *parse.FieldNode, *parse.StringNode:
		return true
	}
	return false
}
