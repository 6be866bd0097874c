package contract

import (
	"context"
	"fmt"
	"io/fs"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
)

func TestABinaryGetsItsArgumentsAndGivesItsOutputAndExitCode(t *testing.T) {
	m := onMachine(t)
	args := []string{`a b`, `"quoted"`, `C:\ends in\`, `%PATH% & $x`, "", "é"}
	var output transcript
	_, wait, err := m.Processes.Start(host.Command{
		Args: append([]string{m.install("program.exe"), "echo", "3010"}, args...), Env: []string{"CONTRACT=a=b"}, Output: &output,
	})
	m.must(err)
	if code, want := wait(), fmt.Sprintf("%q a=b", args); code != 3010 || output.String() != want {
		t.Errorf("exit code %d with %s, want 3010 with %s", code, output.String(), want)
	}
}

func TestATreeGivesItsOutputAndExitCodeOrEndsWithItsContext(t *testing.T) {
	m := onMachine(t)
	binary := m.install("program.exe")
	var output transcript
	echo := host.Command{Args: []string{binary, "echo", "3010"}, Env: []string{"CONTRACT=a"}, Output: &output}
	code, err := m.Processes.RunTree(t.Context(), echo)
	if m.must(err); code != 3010 || output.String() != "[] a" {
		t.Errorf("exit code %d with %s", code, output.String())
	}
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = m.Processes.RunTree(brief, host.Command{Args: []string{binary, "idle"}})
	m.wantError("a binary that idles", err, context.DeadlineExceeded)
	m.eventually("it to leave the list", func() bool { return len(m.running(binary)) == 0 })
}

func TestWhatIsNoBinaryDoesNotStart(t *testing.T) {
	m := onMachine(t)
	_, _, err := m.Processes.Start(host.Command{Args: []string{scratch + `\none.exe`, "idle"}})
	m.wantError("a missing file", err, fs.ErrNotExist)
	if _, _, err := m.Processes.Start(host.Command{Args: []string{m.write("text.exe", "text"), "idle"}}); err == nil {
		t.Error("a text file was started")
	}
}

func TestAProcessIsListedAndAwaitedUntilItIsKilled(t *testing.T) {
	m := onMachine(t)
	binary := m.install("program.exe")
	pid := m.start(binary, "idle")
	if running := m.running(binary); len(running) != 1 || running[0].PID != pid {
		t.Errorf("listed %v, want process %d", running, pid)
	}
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	m.wantError("waiting for it", m.Processes.Wait(brief, pid), context.DeadlineExceeded)
	m.kill(pid)
	m.eventually("it to leave the list", func() bool { return len(m.running(binary)) == 0 })
}

func TestABinaryDiesWithItsWrapperAndItsShimsLiveOn(t *testing.T) {
	m := onMachine(t)
	runtime, shim := m.install("runtime.exe"), m.install("shim.exe")
	wrapper := m.start(m.install("wrapper.exe"), "start", runtime, "shim", shim)
	m.eventually("the shim", func() bool { return len(m.running(shim)) == 1 })
	m.kill(wrapper)
	m.eventually("the runtime to die", func() bool { return len(m.running(runtime)) == 0 })
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if shims := m.running(shim); len(shims) != 1 || m.Processes.Wait(brief, shims[0].PID) == nil {
		t.Error("the shim died too")
	}
}

func TestTheHostLockHasOneHolderAndEndsWithIt(t *testing.T) {
	m := onMachine(t)
	holder := m.start(m.install("program.exe"), "lock")
	_, err := m.System.TryLock()
	m.wantError("a second holder", err, host.ErrLocked)
	m.kill(holder)
	for range 2 {
		m.eventually("the lock", func() bool {
			unlock, err := m.System.TryLock()
			if err == nil {
				unlock()
			}
			return err == nil
		})
	}
}

func TestARuntimeAnswersUnderBothNamesOfItsPipeWhileItLives(t *testing.T) {
	m := onMachine(t)
	pid := m.start(m.install("program.exe"), "runtime")
	m.must(m.Runtime.Ping(t.Context(), pipe))
	m.must(m.Runtime.Ping(t.Context(), "npipe://./pipe/"+name))
	m.must(m.Runtime.RemoveSandboxes(t.Context(), pipe))
	m.kill(pid)
	if m.Runtime.Ping(t.Context(), pipe) == nil || m.Runtime.RemoveSandboxes(t.Context(), pipe) == nil {
		t.Error("a dead runtime answers")
	}
}
