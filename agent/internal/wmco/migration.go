// Package wmco is the agent's whole part in the migration from WMCO. Only its stored form is elsewhere, in package state.
package wmco

import (
	"github.com/casement-project/casement/agent/internal/apply"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/network"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/internal/supervise"
)

// Migration takes a machine over from WMCO, or gives it back.
type Migration struct {
	*local.Machine
	supervisor *supervise.Supervisor
	applier    *apply.Applier
	network    *network.Reconciler
}

// New returns the Migration of a machine, which need never have had WMCO.
func New(m *local.Machine, podNetwork *network.Reconciler) *Migration {
	return &Migration{Machine: m, supervisor: supervise.New(m), applier: apply.New(m), network: podNetwork}
}

// Started reports whether the migration has begun, and is neither finished nor reverted.
func (m *Migration) Started() bool { return m.State.WMCO != nil }

// Inherits reports whether a file is WMCO's, on a host whose migration has started.
func Inherits(s *state.State, path string) bool { return s.WMCO != nil && isWMCOFile(path) }
