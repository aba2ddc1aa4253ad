package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/cli"
)

// eachMatch calls check with the first group of each match in the README and in every page.
func eachMatch(t *testing.T, pattern string, check func(page, text string)) {
	pages, err := filepath.Glob("*.md")
	require.NoError(t, err)
	var count int
	for _, page := range append(pages, "../README.md") {
		for _, text := range matches(t, page, pattern) {
			check(page, text)
			count++
		}
	}
	require.NotZero(t, count)
}

func matches(t *testing.T, page, pattern string) (groups []string) {
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	punctuation := regexp.MustCompile(`[^-\w ]`)
	eachMatch(t, `\]\(([-\w./#]+)\)`, func(page, link string) {
		file, anchor, _ := strings.Cut(link, "#")
		target := page
		if file != "" {
			target = filepath.Join(filepath.Dir(page), file)
		}
		if _, err := os.Stat(target); !assert.NoError(t, err, page) || anchor == "" {
			return
		}
		var anchors []string
		for _, heading := range matches(t, target, `(?m)^#+ (.*)$`) {
			anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
		}
		assert.Contains(t, anchors, anchor, "%s links to %s", page, link)
	})
}

func TestEveryCommandAndFlagExists(t *testing.T) {
	root := cli.Command(genericiooptions.NewTestIOStreamsDiscard())
	flags := regexp.MustCompile(`[ \[]--?([a-zA-Z][-a-z0-9]*)`)
	eachMatch(t, "(?m)(?:^|`)holdfast ([a-z](?:\\\\\n|[^`#\n])*)", func(page, line string) {
		line, _, _ = strings.Cut(line, " -- ")
		command, _, err := root.Find(strings.Fields(line))
		if !assert.NoError(t, err, page) {
			return
		}
		command.InheritedFlags() // That adds them to its own.
		for _, match := range flags.FindAllStringSubmatch(line, -1) {
			flag := match[1]
			assert.True(t, command.Flag(flag) != nil || len(flag) == 1 && command.Flags().ShorthandLookup(flag) != nil, "%s: holdfast %s: no flag %s", page, line, flag)
		}
	})
}

func TestEveryPieceOfASpecHasOnlyFieldsThatExist(t *testing.T) {
	eachMatch(t, "```yaml\n(spec:[^`]*)```", func(page, text string) {
		asCluster, asUser := yaml.UnmarshalStrict([]byte(text), &v1alpha1.DatabaseCluster{}), yaml.UnmarshalStrict([]byte(text), &v1alpha1.DatabaseUser{})
		assert.True(t, asCluster == nil || asUser == nil, "%s: %v; %v", page, asCluster, asUser)
	})
}
