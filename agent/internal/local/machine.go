// Package local is the machine that the agent runs on: its Windows APIs, its stored state and the agent's log.
package local

import (
	"fmt"
	"log/slog"
	"regexp"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/disk"
	"github.com/casement-project/casement/agent/internal/logfile"
	"github.com/casement-project/casement/agent/internal/state"
)

const (
	// ResidentName is the name of the resident service.
	ResidentName = "casement-agent"
	// LogDir holds LogPath, the agent's own log.
	LogDir  = `C:\var\log\` + ResidentName
	LogPath = LogDir + `\` + ResidentName + ".log"
)

// PlainWord is safe as a file name and on a command line.
var PlainWord = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,79}$`)

// Machine is the host as Load last read it.
type Machine struct {
	host.Host
	Disk disk.Disk
	Log  *slog.Logger
	Info host.Info
	// State is nil while nothing is stored.
	State *state.State
	// OnChange, if set, hears in words of each change to the host.
	OnChange func(change string)

	inherits func(s *state.State, path string) bool
}

// New reads nothing yet. inherits knows the files of an installer from which the agent is taking the host over.
func New(h host.Host, inherits func(s *state.State, path string) bool) *Machine {
	log := &logfile.Writer{Files: h.Files, Path: LogPath, Shared: true}
	return &Machine{Host: h, Disk: disk.Disk{Files: h.Files}, Log: slog.New(slog.NewTextHandler(log, nil)), inherits: inherits}
}

// Load reads the machine's traits and the stored state, which only an administrator can.
func (m *Machine) Load() (err error) {
	m.State = nil
	if m.Info, err = m.System.Info(); err == nil && m.Info.Administrator {
		m.State, err = state.Load(m.Disk)
	}
	return err
}

// Save stores the state, if it has changed.
func (m *Machine) Save() error { return m.State.Save(m.Disk) }

// Changed logs a change to the host.
func (m *Machine) Changed(format string, args ...any) {
	change := fmt.Sprintf(format, args...)
	if m.OnChange != nil {
		m.OnChange(change)
	}
	m.Log.Info(change)
}

// Inherits reports whether a file belongs to an installer from which the agent is taking the host over.
func (m *Machine) Inherits(path string) bool { return m.inherits(m.State, path) }
