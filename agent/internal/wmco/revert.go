package wmco

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/internal/supervise"
	"github.com/casement-project/casement/agent/winpath"
)

// Revert gives the host back to WMCO: its services as they were found, and nothing of Casement's.
// The node keeps its certificates and its networks. The state goes last, so a retry finds all that is left.
func (m *Migration) Revert(ctx context.Context) error {
	if m.State == nil {
		return m.applier.RemoveHome(ctx)
	}
	if m.State.WMCO == nil {
		return errors.New("this host has none of WMCO's files to go back to")
	}
	for _, dir := range m.State.Journal.Folders {
		dir.Purge = dir.Purge && winpath.Within(dir.Path, state.Home)
	}
	return local.RunSteps(ctx,
		m.applier.RecordRemoval,
		m.applier.StopAll,
		m.applier.KillLeftovers,
		m.applier.DeleteServices,
		m.restoreWMCOServices,
		m.applier.UndoJournal,
	)
}

func (m *Migration) restoreWMCOServices(ctx context.Context) error {
	wmco := m.State.WMCO
	for _, service := range wmco.Services {
		want := host.ServiceConfig{Name: service.Name, Command: service.Command, Start: service.Start}
		if have, err := m.Services.Config(want.Name); err == nil && slices.Equal(have.Command, want.Command) {
			continue
		}
		if err := errors.Join(m.supervisor.Stop(ctx, want.Name), m.applier.EnsureService(ctx, want)); err != nil {
			return fmt.Errorf("restoring the service %s: %w", want.Name, err)
		}
	}
	// The host may have booted since WMCO's configs were written.
	if wmco.Replaced {
		if err := m.network.ReconcileOverlay(ctx, wmco.Plan.Plan); err != nil {
			return err
		}
	}
	waiting, cancel := context.WithTimeout(ctx, supervise.DefaultHealthTimeout)
	defer cancel()
	starter := m.supervisor.NewStarter(m.network)
	// WMCO can configure the host whether or not its old services run.
	if local.Poll(waiting, func() (bool, error) { return m.startInherited(starter, wmco.Plan.Plan), nil }) != nil {
		m.Log.Warn("not all of WMCO's services have started", "error", m.Health())
	}
	return ctx.Err()
}
