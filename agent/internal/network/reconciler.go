package network

import (
	"github.com/casement-project/casement/agent/internal/apply"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/supervise"
)

// Reconciler keeps a machine's pod network, and the files and services that follow from it, as a plan wants them.
type Reconciler struct {
	*local.Machine
	supervisor *supervise.Supervisor
	applier    *apply.Applier
	mode       func(name string) (Mode, error)
}

// New takes the look-up of modes as an argument, because each mode imports this package.
func New(m *local.Machine, mode func(name string) (Mode, error)) *Reconciler {
	return &Reconciler{Machine: m, supervisor: supervise.New(m), applier: apply.New(m), mode: mode}
}
