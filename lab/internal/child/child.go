// Package child runs the lab's child processes, which die with the lab.
package child

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

// Process is a started child.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Linux sends the parent-death signal when the starting thread ends, so all
// children are started from one thread that never does.
var starter = sync.OnceValue(func() chan<- func() {
	calls := make(chan func())
	go func() {
		runtime.LockOSThread()
		for call := range calls {
			call()
		}
	}()
	return calls
})

// Start runs a binary with extra environment variables, appending its output
// to the file at logPath.
func Start(logPath string, env []string, binary string, args ...string) (*Process, error) {
	cmd := exec.Command(binary, args...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), env...), new(syscall.SysProcAttr)
	return StartCommand(logPath, cmd)
}

// StartCommand is Start for a command that has its own environment and SysProcAttr.
func StartCommand(logPath string, cmd *exec.Cmd) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	// Its own process group keeps Ctrl-C from reaching it before the lab's orderly stop.
	cmd.SysProcAttr.Pdeathsig, cmd.SysProcAttr.Setpgid = syscall.SIGKILL, true
	started := make(chan error)
	starter() <- func() { started <- cmd.Start() }
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the process to end and returns how it did.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Signal sends sig, unless the process has ended.
func (p *Process) Signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

// Kill ends the process at once and waits for it. A nil Process is left alone.
func (p *Process) Kill() {
	if p != nil {
		p.Signal(syscall.SIGKILL)
		<-p.done
	}
}

// Tail returns the last lines of a log file.
func Tail(path string, lines int) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	all := strings.Split(strings.TrimSpace(string(data)), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
