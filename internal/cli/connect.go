package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/secrets"
)

func (a *app) connectCommand() *cobra.Command {
	return a.connected(&cobra.Command{
		Use: "connect NAME [-- ARGUMENT...]", Short: "Open psql or mongosh on the primary, as the application's user",
		Long: "Open psql or mongosh on the primary, as the application's user. It runs your own through a port-forward, and exits with its code.",
		Args: func(command *cobra.Command, args []string) error {
			if dash := command.ArgsLenAtDash(); dash >= 0 {
				args = args[:dash]
			}
			return cobra.ExactArgs(1)(command, args)
		},
		ValidArgsFunction: a.completeCluster,
	}, func(ctx context.Context, args []string) error { return a.shell(ctx, args[0], args[1:]) })
}

func (a *app) shell(ctx context.Context, name string, args []string) error {
	cluster, err := a.client.Get(ctx, a.namespace, name)
	if err != nil {
		return err
	}
	e, err := engines.For(cluster.Spec.WithDefaults())
	if err != nil {
		return err
	}
	id := names.Of(cluster)
	live, err := inventory.Read(ctx, a.kube, id)
	if err != nil {
		return err
	}
	if live.Primary() == "" {
		return fmt.Errorf("cluster %s has no primary; see: holdfast status %s -n %s", name, name, a.namespace)
	}
	login, err := secrets.Store{Kube: a.kube, Cluster: id}.Read(ctx, id.AppSecret())
	if err != nil {
		return err
	}
	port, err := strconv.ParseUint(string(login[engine.KeyPort]), 10, 16)
	if err != nil {
		return fmt.Errorf("key %s of Secret %s: %w", engine.KeyPort, id.AppSecret(), err)
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx)) // Ctrl-C is the shell's, to cancel a query.
	defer stop()
	local, err := a.kube.Forward(ctx, live.Pod(live.Primary()), 0, uint16(port))
	if err != nil {
		return err
	}
	authority, err := os.CreateTemp("", "holdfast-ca-*.crt")
	if err != nil {
		return err
	}
	defer os.Remove(authority.Name())
	if _, err := authority.Write(login[engine.KeyAuthority]); errors.Join(err, authority.Close()) != nil {
		return fmt.Errorf("cannot write %s", authority.Name())
	}
	return a.run(e.Shell(ctx, login, local, authority.Name(), args))
}

// run hands the terminal to a program, and takes its exit code.
func (a *app) run(program *exec.Cmd) error {
	program.Stdin, program.Stdout, program.Stderr = a.In, a.Out, a.ErrOut
	err := program.Run()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit(failed.ExitCode())
	}
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s is not on PATH; install the database's client programs", program.Args[0])
	}
	return err
}
