//go:build realhost

package contract

import (
	"context"
	"testing"
	"time"

	"github.com/casement-project/casement/agent/host"
)

func TestAWholeTreeDiesWithItsContextOrItsCaller(t *testing.T) {
	m := onMachine(t)
	script, child := m.install("script.exe"), m.install("child.exe")
	awaitChildren := func(count int) {
		m.eventually("the script's child", func() bool { return len(m.running(child)) == count })
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _, _ = m.Processes.RunTree(ctx, host.Command{Args: []string{script, "shim", child}}) }()
	awaitChildren(1)
	cancel()
	awaitChildren(0)

	caller := m.start(m.install("caller.exe"), "tree", script, "shim", child)
	awaitChildren(1)
	m.kill(caller)
	awaitChildren(0)
}

func TestWhatATreeLeavesRunningRunsOn(t *testing.T) {
	m := onMachine(t)
	child := m.install("child.exe")
	code, err := m.Processes.RunTree(t.Context(), host.Command{Args: []string{m.install("script.exe"), "leave", child}})
	m.must(err)
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if left := m.running(child); code != 0 || len(left) != 1 || m.Processes.Wait(brief, left[0].PID) == nil {
		t.Errorf("exit code %d, and the child died", code)
	}
}
