// Package apply creates, corrects and deletes what a plan holds, with a file for each kind of thing.
// Each change is written in the journal first, and can be repeated.
package apply

import (
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/supervise"
)

// Applier changes a machine. Its caller holds the host lock.
type Applier struct {
	*local.Machine
	supervisor *supervise.Supervisor
	// digest is that of the running binary, once known.
	digest string
}

// New returns the Applier for a machine.
func New(m *local.Machine) *Applier { return &Applier{Machine: m, supervisor: supervise.New(m)} }
