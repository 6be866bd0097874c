package apply

import (
	"context"
	"fmt"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winpath"
	"github.com/casement-project/casement/internal/hostfile"
)

// OwnCopy returns where the running binary belongs on the host.
func (a *Applier) OwnCopy() (path string, err error) {
	self := a.Processes.Self().Program
	if a.digest == "" {
		if a.digest, err = a.Disk.Digest(self); err != nil {
			return "", err
		}
	}
	if a.digest == "" {
		return "", fmt.Errorf("the running binary, %s, is gone", self)
	}
	return winpath.Join(state.Agents, hostfile.Agent(a.digest)), nil
}

// CopySelf copies the running binary out of the SSH user's reach, and returns the copy's path.
func (a *Applier) CopySelf() (string, error) {
	path, err := a.OwnCopy()
	if err != nil {
		return "", err
	}
	if digest, err := a.Disk.Digest(path); err != nil || digest == a.digest {
		return path, err
	}
	self := a.Processes.Self().Program
	info, err := a.Files.Stat(self)
	if err != nil {
		return "", err
	}
	return path, a.copyFile(self, state.Binary{Path: path, SHA256: a.digest, Size: info.Size()})
}

// ResidentBinary returns the binary that the resident agent runs, or "" if it does not run.
func (a *Applier) ResidentBinary() (string, error) {
	status, err := a.Services.Status(local.ResidentName)
	if err != nil || status.State == host.Stopped {
		return "", err
	}
	running, err := a.supervisor.RunningFrom(state.Agents)
	for _, process := range running {
		if process.PID == status.PID {
			return process.Program, nil
		}
	}
	return "", err
}

// EnsureResident has the resident agent run the newest binary. No earlier agent reads the state after that.
func (a *Applier) EnsureResident(ctx context.Context) error {
	if err := a.replaceResident(ctx); err != nil {
		return err
	}
	a.State.Migrate()
	return a.Save()
}

func (a *Applier) replaceResident(ctx context.Context) error {
	if binary, err := a.ResidentBinary(); err != nil || winpath.Equal(binary, a.State.Agent) {
		return err
	}
	if err := a.supervisor.Stop(ctx, local.ResidentName); err != nil {
		return err
	}
	if err := a.Services.Start(local.ResidentName); err != nil {
		return fmt.Errorf("starting the service %s: %w", local.ResidentName, err)
	}
	return nil
}
