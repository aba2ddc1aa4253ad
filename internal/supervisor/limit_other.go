//go:build !linux

package supervisor

// shareFileLimit has nothing to do where the program is only the CLI.
func shareFileLimit() {}
