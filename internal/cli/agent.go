package cli

import (
	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/internal/agent"
	"github.com/holdfast-db/holdfast/internal/engines"
)

// agentCommand is for a cluster's pods.
func (a *app) agentCommand() *cobra.Command {
	command := &cobra.Command{Use: "agent", Hidden: true, Args: cobra.NoArgs, SilenceUsage: true, RunE: func(command *cobra.Command, _ []string) error {
		if !agent.Run(command.Context(), a.Out) {
			return exit(exitFailed)
		}
		return nil
	}}
	command.AddCommand(&cobra.Command{Use: "install PATH", Args: cobra.ExactArgs(1), SilenceUsage: true, RunE: func(_ *cobra.Command, args []string) error {
		return agent.Install(args[0])
	}})
	for name, supervise := range engines.Supervisors {
		command.AddCommand(&cobra.Command{Use: name, DisableFlagParsing: true, SilenceUsage: true, RunE: func(command *cobra.Command, args []string) error {
			return supervise(command.Context(), args)
		}})
	}
	return command
}
