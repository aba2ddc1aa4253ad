//go:build !linux

package pgbouncer

// shareFileLimit has nothing to do where the program is only the CLI.
func shareFileLimit() {}
