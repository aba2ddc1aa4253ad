package cli

import (
	"errors"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/starter"
)

const exitCodes = `Exit codes:
    0  done
    1  failed, or Kubernetes could not be reached
    2  refused: nothing was changed
    3  failed, and was undone
    4  cancelled, or superseded by a newer request
    5  still running when --timeout ran out
  130  still running when you pressed Ctrl-C`

const (
	exitFailed    = 1
	exitRefused   = 2
	exitUndone    = 3
	exitCancelled = 4
	exitTimeout   = 5
	exitDetached  = 130
)

// exit ends the program with a code. What happened has been printed.
type exit int

func (exit) Error() string { return "" }

func exitCode(err error) int {
	if code, ok := errors.AsType[exit](err); ok {
		return int(code)
	}
	if starter.IsRefusal(err) {
		return exitRefused
	}
	return exitFailed
}

// exitFor is nil for the result that the command wanted.
func exitFor(result, wanted v1alpha1.Result) error {
	switch result {
	case wanted:
		return nil
	case v1alpha1.Refused:
		return exit(exitRefused)
	case v1alpha1.Undone:
		return exit(exitUndone)
	case v1alpha1.Cancelled, v1alpha1.Superseded:
		return exit(exitCancelled)
	}
	return exit(exitFailed)
}
