package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/internal/metrics"
)

func TestABackupCountsOnlyWhenItIsTheOperation(t *testing.T) {
	restore, backup := series{"Restore", "RestoreData", metrics.Waiting}, series{"Backup", "TakeBackup", metrics.Waiting}
	before := ledger{restore: 10, backup: 20}
	assert.Equal(t, ledger{restore: 5}, ledger{restore: 15, backup: 23}.since(before))
	assert.Equal(t, ledger{backup: 3}, ledger{restore: 10, backup: 23}.since(before))
}

func TestATargetIsMetOnlyWithTheDoubtfulTimeCountedAsHoldfasts(t *testing.T) {
	assert.Equal(t, "met", split{total: 5, platform: 4.25, either: 0.5}.verdict())
	assert.Equal(t, "undecided", split{total: 5, platform: 3.75, either: 0.5}.verdict())
	assert.Equal(t, "MISSED", split{total: 5, platform: 3.25, either: 0.5}.verdict())
	assert.Equal(t, "met", split{total: 50, platform: 45, either: 0.5}.verdict())
}
