// Package cli has the commands of the holdfast program.
package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/version"
	"github.com/holdfast-db/holdfast/k8s"
	"github.com/holdfast-db/holdfast/starter"
	"github.com/holdfast-db/holdfast/worker"
)

// app is what the commands share.
type app struct {
	genericiooptions.IOStreams
	config *genericclioptions.ConfigFlags
	format format
	waitFlags

	// These are set by connect.
	kube      *k8s.Client
	client    *starter.Client
	namespace string
	// namespaceGiven says that the namespace came from a flag and not from the context.
	namespaceGiven bool
}

// Run carries out a command line, and returns the exit code.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	ctrllog.SetLogger(klog.Background())
	root := Command(streams)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !command.HasParent() || !command.SilenceUsage { // The command line itself is at fault.
		err = fault.Final("%w; see: %s --help", err, command.CommandPath())
	}
	if meta.IsNoMatchError(err) {
		err = errors.New("this Kubernetes cluster does not have Holdfast; install its Helm chart, or choose another --context")
	}
	if err.Error() != "" {
		fmt.Fprintln(streams.ErrOut, "error:", err)
	}
	return exitCode(err)
}

// Command is the whole tree of commands.
func Command(streams genericiooptions.IOStreams) *cobra.Command {
	a := &app{IOStreams: streams, config: genericclioptions.NewConfigFlags(true)}
	root := &cobra.Command{
		Use: "holdfast", Short: "Run PostgreSQL and MongoDB on Kubernetes", Version: version.Version,
		Long:          "Run PostgreSQL and MongoDB on Kubernetes. Every operation is a Temporal workflow.\n\n" + exitCodes,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	a.config.AddFlags(root.PersistentFlags())
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) { // kubectl's other flags work too.
		flag.Hidden = !slices.Contains([]string{"namespace", "context", "kubeconfig"}, flag.Name)
	})
	root.AddCommand(a.applyCommand(), a.planCommand(), a.listCommand(), a.statusCommand(), a.historyCommand(), a.cancelCommand(),
		a.switchoverCommand(), a.approveCommand(), a.backupCommand(), a.deleteCommand(), a.connectCommand(), a.logsCommand(), a.uiCommand(),
		a.doctorCommand(), a.workerCommand(), &cobra.Command{
			Use: "version", Short: "Print the version", Args: cobra.NoArgs,
			Run: func(*cobra.Command, []string) { fmt.Fprintln(a.Out, "holdfast", version.Version) },
		})
	root.AddCommand(a.retryCommand(), a.updateCommand(), a.agentCommand(), a.databaseCommand(), a.userCommand(), a.rotateCommand())
	root.AddCommand(a.actionCommand(v1alpha1.OperationRestart, "Restart the instances one at a time, with one switchover"),
		a.actionCommand(v1alpha1.OperationHibernate, "Stop every pod of a cluster, and keep its data"),
		a.actionCommand(v1alpha1.OperationWake, "Start a hibernated cluster"))
	root.AddCommand(a.rolloutCommand())
	root.AddCommand(a.restoreCommands()...)
	root.AddCommand(a.emergencyCommands()...)
	return root
}

func (a *app) connect() error {
	config, err := a.config.ToRESTConfig()
	if err != nil {
		return err
	}
	if a.namespace, a.namespaceGiven, err = a.config.ToRawKubeConfigLoader().Namespace(); err != nil {
		return err
	}
	a.kube, err = k8s.New(config)
	a.client = starter.For(a.kube, "", "")
	return err
}

// connected makes a command that needs Kubernetes.
func (a *app) connected(command *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	if command.Args == nil {
		command.Args = cobra.NoArgs
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		command.SilenceUsage = true
		if err := a.connect(); err != nil {
			return err
		}
		return run(command.Context(), args)
	}
	return command
}

// named makes a command that takes one cluster's name.
func (a *app) named(command *cobra.Command, run func(ctx context.Context, name string) error) *cobra.Command {
	command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), a.completeCluster
	return a.connected(command, func(ctx context.Context, args []string) error { return run(ctx, args[0]) })
}

func (a *app) completeCluster(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var found []string
	if len(args) == 0 && a.connect() == nil {
		clusters, _ := a.clusters(command.Context(), a.namespace) // A shell has nowhere to show an error.
		for _, cluster := range clusters.Items {
			found = append(found, cluster.Name)
		}
	}
	return found, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) workerCommand() *cobra.Command {
	return a.connected(&cobra.Command{Use: "worker", Short: "Run the worker, as the Helm chart does"}, func(ctx context.Context, _ []string) error {
		return worker.Run(ctx, a.kube)
	})
}
