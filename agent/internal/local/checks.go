package local

import (
	"strings"

	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// Differs compares identifiers, and is false if none is wanted.
func Differs(wanted, actual string) bool { return wanted != "" && !strings.EqualFold(wanted, actual) }

// CheckNotCloned fails if the stored state was made in another machine.
func (m *Machine) CheckNotCloned() error {
	if Differs(m.State.SMBIOSUUID, m.Info.SMBIOSUUID) {
		return reason.ClonedHost.Errorf("this disk was set up in the machine %s, and is now in %s", m.State.SMBIOSUUID, m.Info.SMBIOSUUID)
	}
	return nil
}

// Journal is empty on a host that has no state.
func (m *Machine) Journal() state.Journal {
	if m.State == nil {
		return state.Journal{}
	}
	return m.State.Journal
}

// RepairPaused reports whether the plan asks the agent to leave drift alone for now.
func (m *Machine) RepairPaused() bool {
	until := m.State.Plan.GetRepairPausedUntil()
	return m.State.Applied && until != nil && m.System.Now().Before(until.AsTime())
}
