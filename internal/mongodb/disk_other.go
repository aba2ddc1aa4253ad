//go:build !linux

package mongodb

// oplogMegabytes is never called where the program is only the CLI.
func oplogMegabytes() string { return "" }
