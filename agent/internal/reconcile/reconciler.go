// Package reconcile holds the procedures that activation and the resident service share, so that both bring
// a host to its plan in the same way.
package reconcile

import (
	"github.com/casement-project/casement/agent/internal/apply"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/network"
	"github.com/casement-project/casement/agent/internal/supervise"
	"github.com/casement-project/casement/agent/internal/wmco"
)

// Reconciler brings a machine to its active plan.
type Reconciler struct {
	*local.Machine
	supervisor *supervise.Supervisor
	applier    *apply.Applier
	network    *network.Reconciler
	migration  *wmco.Migration
}

// New returns the Reconciler for a machine.
func New(m *local.Machine, podNetwork *network.Reconciler, migration *wmco.Migration) *Reconciler {
	return &Reconciler{Machine: m, supervisor: supervise.New(m), applier: apply.New(m), network: podNetwork, migration: migration}
}
