package simhost

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/winpath"
)

// pipeKey is equal for \\.\pipe\x and npipe://./pipe/x.
func pipeKey(pipe string) string { return strings.ToLower(winpath.Base(pipe)) }

// ServeCRI makes a container runtime answer on the named pipe for as long as the process lives.
func (p *Process) ServeCRI(pipe string) {
	m := p.Machine
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.processes[p.PID] != nil {
		m.pipes[pipeKey(pipe)] = p
	}
}

// StartSandbox runs the file shim as a pod's shim. It outlives the runtime, and ends when
// it is removed through CRI or killed, or the machine goes down.
func (m *Machine) StartSandbox(shim string) error {
	idle := func(ctx context.Context, _ *Process) int { <-ctx.Done(); return 0 }
	p, err := m.launch(idle, host.Command{Args: []string{shim}}, nil, nil)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sandboxes = append(m.sandboxes, p)
	return nil
}

type runtime struct{ *view }

func (r runtime) Ping(_ context.Context, pipe string) error {
	r.m.mu.Lock()
	defer r.m.mu.Unlock()
	if p := r.m.pipes[pipeKey(pipe)]; p == nil || r.m.processes[p.PID] == nil {
		return fmt.Errorf("open %s: %w", pipe, fs.ErrNotExist)
	}
	return r.alive()
}

func (r runtime) RemoveSandboxes(ctx context.Context, pipe string) error {
	if err := r.Ping(ctx, pipe); err != nil {
		return err
	}
	return r.update("sandboxes-remove", pipe, func() error {
		for _, p := range r.m.sandboxes {
			r.m.end(p, 0)
		}
		r.m.sandboxes = nil
		for uid := range r.m.pods {
			r.m.detachPod(uid)
		}
		return nil
	})
}
