package commands

import (
	"github.com/spf13/cobra"

	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

func newMigrate(g *globals) *cobra.Command {
	action := &hostAction{
		name: "start", short: "Take hosts over from WMCO, once it is stopped", action: casementv1.HostAction_HOST_ACTION_START_MIGRATION,
		done: "will be taken over once WMCO is stopped", allByDefault: true,
	}
	start := action.command(g)
	start.Long = `Ask for hosts to be taken over from WMCO: those named, or else all that are
listed now. Nothing happens until WMCO is stopped. Each host is then secured at
once, and drained and moved in its turn.`
	start.Example = "  casement migrate start win-1.example.com\n  casement migrate start"
	migrate := newParent("migrate", "Move hosts from WMCO to Casement")
	migrate.AddCommand(start)
	return migrate
}
