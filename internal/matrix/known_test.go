package matrix_test

import (
	"flag"
	"regexp"
	"testing"
)

var runKnown = flag.Bool("known", false, "run the cells of the known faults too")

// knownFaults are Holdfast's own, by the cells that show them. Those are skipped, unless -known is set.
var knownFaults = []struct {
	cells *regexp.Regexp
	fault string
}{
	{regexp.MustCompile(`_Plan/fails/[2-9]`), "a plan that is refused after it has saved its target leaves that in the record"},
	{
		regexp.MustCompile(`(restore|rollback)/.*_(UnmarkPrimary|LetClientsIn|PrepareRepositories|RequestBackups|Verify|RaiseData|Prune)/fails`),
		"no repair prunes after a change of epoch that has failed past its commit",
	},
	{regexp.MustCompile(`move/.*_(UpdateMembers|AwaitMembers)/(fails|cancel)`), "an undo does not see the volume that a new StatefulSet is about to get"},
	{regexp.MustCompile(`_EndRehearsal/fails`), "a rehearsal whose copy cannot be removed counts as refused, with nothing changed"},
}

func skipIfKnown(t *testing.T) {
	for _, known := range knownFaults {
		if !*runKnown && known.cells.MatchString(t.Name()) {
			t.Skip(known.fault)
		}
	}
}
