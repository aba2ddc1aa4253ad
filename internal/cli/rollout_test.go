package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

func TestABadRolloutIsRefusedBeforeAnyRequest(t *testing.T) {
	for line, want := range map[string]string{
		"rollout":                     "choose the clusters with -l SELECTOR, or --all",
		"rollout --selector=":         "choose the clusters with -l SELECTOR, or --all",
		"rollout -l a=b --all":        "[all selector] were all set",
		"rollout -l a=(b":             `the selector "a=(b" is not valid`,
		"rollout --all --image=":      "--image is empty",
		"rollout --all --wave-size 0": "--wave-size must be from 1 to 50",
		"rollout stats r":             `unknown command "stats"`,
		"rollout pause":               "accepts 1 arg(s), received 0",
	} {
		code, stdout, stderr := runAgainst(t, noRequest(t), line, "")
		assert.Contains(t, stderr, want)
		assert.Equal(t, exitRefused, code, line)
		assert.Empty(t, stdout)
	}
}

func TestEachEndOfARolloutHasItsExitCode(t *testing.T) {
	for phase, want := range map[v1alpha1.RolloutPhase]int{v1alpha1.RolloutHalted: 1, v1alpha1.RolloutRefused: 2, v1alpha1.RolloutCancelled: 4} {
		assert.Equal(t, want, exitCode(rolloutExit(phase, v1alpha1.RolloutSucceeded)), phase)
	}
	assert.NoError(t, rolloutExit(v1alpha1.RolloutPaused, v1alpha1.RolloutPaused))
}
