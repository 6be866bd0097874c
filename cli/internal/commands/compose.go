package commands

import (
	"fmt"
	"log/slog"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/casement-project/casement/cli/internal/compose"
)

// newCompose is hidden because only compose.yaml runs it.
func newCompose(g *globals) *cobra.Command {
	open := func(dir string) (*compose.Volumes, error) {
		api, err := g.cluster.Config()
		if err != nil {
			return nil, fmt.Errorf("%w; make one that stands alone with: kubectl config view --minify --flatten", err)
		}
		return compose.Open(dir, g.namespace(), api)
	}
	cmd := &cobra.Command{Use: "compose", Short: "Look after the containers of compose.yaml", Hidden: true}
	cmd.AddCommand(&cobra.Command{
		Use:   "setup DIR",
		Short: "Install Casement, and write each service's credentials under DIR",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			volumes, err := open(args[0])
			if err == nil {
				err = volumes.Setup(cmd.Context())
			}
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), "Installed in the namespace", g.namespace())
			}
			return err
		},
	}, &cobra.Command{
		Use:   "refresh DIR",
		Short: "Keep the tokens and the SSH key under DIR current",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			volumes, err := open(args[0])
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			volumes.Refresh(ctx, slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil)))
			return nil
		},
	})
	return cmd
}
