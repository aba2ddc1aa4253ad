package supervisor

import "syscall"

// shareFileLimit passes on the limit of open files that Go has raised for itself. A runtime's own may be 1024.
func shareFileLimit() {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil {
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) // The server logs one that is too low.
	}
}
