package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/cli/internal/connect"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func newApprove(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve HOST NAME",
		Short: "Approve the hook that a host waits for",
		Long: `Let a host go on that waits for the approval hook NAME. It counts once, and is
refused unless the host waits for that hook now.`,
		Example:           "  casement approve win-1.example.com change-board",
		Args:              takes(2, 2),
		ValidArgsFunction: firstOnly(g.completeHosts),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return g.call(cmd, toAct, func(ctx context.Context, c *connect.Client) error {
			h, err := getHost(ctx, c, args[0])
			if err != nil {
				return err
			}
			a := &hostAction{action: casementv1.HostAction_HOST_ACTION_APPROVE, value: args[1], done: "is approved, and goes on"}
			fit, err := a.rehearse(ctx, c, []*v1alpha1.WindowsHost{h}, false)
			if err != nil {
				return err
			}
			return a.ask(cmd, c, fit, false)
		})
	}
	return cmd
}
