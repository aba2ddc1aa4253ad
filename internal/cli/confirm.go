package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// confirming makes a command that asks for the cluster's name first. Risk says what is at stake, or why not to go on.
func (a *app) confirming(command *cobra.Command, risk func(context.Context, string) (string, error), ask func(context.Context, string) (v1alpha1.Request, error)) *cobra.Command {
	var yes bool
	command.Flags().BoolVarP(&yes, "yes", "y", false, "Go on without asking for the name")
	return a.requesting(command, func(ctx context.Context, name string) (v1alpha1.Request, error) {
		text, err := risk(ctx, name)
		if err == nil && !yes {
			err = a.confirm(ctx, name, text)
		}
		if err != nil {
			return v1alpha1.Request{}, err
		}
		return ask(ctx, name)
	})
}

func (a *app) confirm(ctx context.Context, name, risk string) error {
	fmt.Fprintf(a.ErrOut, "%s\nType the cluster's name to go on: ", risk)
	typed, _ := interruptible(ctx, func() (string, error) { return bufio.NewReader(a.In).ReadString('\n') }) // No answer is a no.
	if strings.TrimSpace(typed) == name {
		return nil
	}
	fmt.Fprintln(a.ErrOut)
	return fault.Final("that is not its name, so nothing was changed; --yes skips the question")
}

// interruptible lets Ctrl-C end the wait for input, which takes no context.
func interruptible[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var (
		value T
		done  = make(chan error, 1)
	)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return none, errors.New("interrupted, so nothing was changed")
	case err := <-done:
		return value, err
	}
}
