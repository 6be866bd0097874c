// Package supervise starts, stops and watches the services of a plan.
package supervise

import "github.com/casement-project/casement/agent/internal/local"

// Supervisor controls services that exist. Creating and deleting them is package apply's job.
type Supervisor struct{ *local.Machine }

// New returns the Supervisor of a machine's services.
func New(m *local.Machine) *Supervisor { return &Supervisor{m} }
