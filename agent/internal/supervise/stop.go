package supervise

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/local"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winpath"
)

// stopGrace is how long a service may take to stop before it is killed, and a killed one to go.
const stopGrace = 30 * time.Second

// StopBecause stops a service, if there is one and it runs.
func (s *Supervisor) StopBecause(ctx context.Context, name, why string) error {
	if name == "" {
		return nil
	}
	status, err := s.Services.Status(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && status.State == host.Stopped {
		return nil
	}
	if err := s.Stop(ctx, name); err != nil {
		return err
	}
	s.Changed("stopped %s, %s", name, why)
	return nil
}

// RunningFrom returns the processes whose binary is in a directory.
func (s *Supervisor) RunningFrom(dir string) ([]host.Process, error) {
	all, err := s.Processes.List()
	return slices.DeleteFunc(all, func(p host.Process) bool { return !winpath.Within(p.Program, dir) }), err
}

// Stop returns once a service's processes are gone, which may be well after Windows calls it stopped.
func (s *Supervisor) Stop(ctx context.Context, name string) error {
	grace, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	pid := 0
	err := local.Poll(grace, func() (bool, error) {
		status, err := s.Services.Status(name)
		if err != nil || status.State == host.Stopped {
			return true, err
		}
		if pid = status.PID; status.State == host.Running {
			_ = s.Services.Stop(name) // The next status tells more than the error would.
		}
		return false, nil
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = nil
	}
	if err == nil && pid != 0 && s.Processes.Wait(grace, pid) != nil {
		err = s.Kill(ctx, pid)
	}
	if err == nil {
		err = s.EndOrphan(ctx, name)
	}
	if err != nil {
		return fmt.Errorf("stopping the service %s: %w", name, err)
	}
	return nil
}

// EndOrphan makes sure that the binary of a service's last wrapper is gone.
func (s *Supervisor) EndOrphan(ctx context.Context, name string) error {
	run, err := state.LoadRun(s.Disk, name, s.Info.BootID)
	if err != nil || run.PID == 0 {
		return err
	}
	running, err := s.RunningFrom(run.Program)
	if err == nil && slices.ContainsFunc(running, func(p host.Process) bool { return p.PID == run.PID }) {
		return s.Kill(ctx, run.PID)
	}
	return err
}

// Kill returns once the process is gone.
func (s *Supervisor) Kill(ctx context.Context, pid int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	// Killing a process that is already on its way out fails, so the wait decides.
	killErr := s.Processes.Kill(pid)
	if err := s.Processes.Wait(ctx, pid); err != nil {
		return fmt.Errorf("process %d does not end: %w", pid, errors.Join(killErr, err))
	}
	return nil
}
