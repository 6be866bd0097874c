package commands

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/casement-project/casement/internal/version"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintln(cmd.OutOrStdout(), "casement", version.String())
		},
	}
}
