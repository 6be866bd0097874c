package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/internal/hostfile"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

// hostState is all that should stay the same while a node is left alone.
type hostState struct {
	NodeVersion string
	Processes   []host.Process
	Files       map[string]string
	// Changing are the SSH commands other than probes.
	Changing []string
}

func stateOf(e *labtest.Env, h *lab.Host) (state hostState) {
	state.NodeVersion, state.Files = e.Node(h).ResourceVersion, e.Files(h)
	maps.DeleteFunc(state.Files, func(path, _ string) bool {
		return strings.HasSuffix(path, ".log") || strings.Contains(path, hostfile.Directory)
	})
	processes, err := h.Sim.Host().Processes.List()
	e.Must(err)
	for _, process := range processes {
		if !strings.Contains(process.Program, hostfile.Directory) {
			state.Processes = append(state.Processes, process)
		}
	}
	for _, command := range h.Commands() {
		if !strings.Contains(command, " probe ") {
			state.Changing = append(state.Changing, command)
		}
	}
	return state
}

func TestRestartingEveryServiceChangesNothingOnASettledFleet(t *testing.T) {
	e := labtest.Exclusive(t)
	hosts := e.Join(3)
	workload := e.Deploy(3, nil)
	before := map[string]hostState{}
	for _, h := range hosts {
		e.Eventually("the serving certificate", func() error {
			_, err := h.ReadFile(`C:\var\lib\kubelet\pki\kubelet-server-current.pem`)
			return err
		})
		before[h.Name] = stateOf(e, h)
	}
	pods := e.Pods(workload)

	e.Must(e.RestartServices(e.Ctx))
	// A host that joins and leaves shows that all four new processes have been at work.
	witness := e.Join(1)
	e.Unlist(witness...)
	e.WaitGone(witness...)

	e.Must(e.CheckReady(e.Ctx, hosts...))
	for _, h := range hosts {
		if diff := cmp.Diff(before[h.Name], stateOf(e, h)); diff != "" {
			t.Errorf("%s changed (-before +after):\n%s", h.Name, diff)
		}
	}
	if diff := cmp.Diff(pods, e.Pods(workload)); diff != "" {
		t.Errorf("the pods changed (-before +after):\n%s", diff)
	}
}
