package sim

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/casement-project/casement/agent"
	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/agent/winpath"
)

// The programs that a simulated host can run.
const (
	Agent      = "agent"
	Kubelet    = "kubelet"
	Containerd = "containerd"
	Exporter   = "windows_exporter"

	HybridOverlay    = "hybrid-overlay-node"
	KubeProxy        = "kube-proxy"
	Flanneld         = "flanneld"
	CSIProxy         = "csi-proxy"
	CloudNodeManager = "azure-cloud-node-manager"
)

// magic starts every executable, as "MZ" starts a real one.
const magic = "MZ casement-lab "

// Executable describes a file that a simulated host can run. A program is
// known by the first line of its file, whatever that file is called.
type Executable struct {
	Program string
	Version string `json:",omitempty"`
	// Build tells apart files that are otherwise the same.
	Build string `json:",omitempty"`
	// Crashes makes the program exit with an error as it starts.
	Crashes bool `json:",omitempty"`
}

// Bytes returns the file's content. Anything may be appended to it.
func (e Executable) Bytes() []byte {
	description, _ := json.Marshal(e)
	return fmt.Appendf(nil, "%s%s\n", magic, description)
}

// OnStart has see called with the Windows path of each program, just before it runs.
func (h *Host) OnStart(see func(path string)) { h.onStart.Store(&see) }

// Provide has a file run other code than the lab's own, such as an earlier release's agent.
func (h *Host) Provide(e Executable, program simhost.Program) { h.provided.Store(e, program) }

func (h *Host) program(path string, head []byte) simhost.Program {
	if see := h.onStart.Load(); see != nil {
		(*see)(path)
	}
	var e Executable
	if description, ok := bytes.CutPrefix(head, []byte(magic)); ok {
		_ = json.NewDecoder(bytes.NewReader(description)).Decode(&e)
	} else if bytes.HasPrefix(head, []byte("MZ")) && strings.HasPrefix(winpath.Base(path), "agent-") {
		e.Program = Agent // the shipped casement-agent.exe
	}
	if program, found := h.provided.Load(e); found {
		return program.(simhost.Program)
	}
	if e.Program == Agent {
		return func(ctx context.Context, p *simhost.Process) int { return agent.Main(ctx, p.Host, p.Args, p.Output) }
	}
	run := map[string]standIn{
		Kubelet: h.runKubelet, Containerd: h.runContainerd, Exporter: h.runExporter,
		HybridOverlay: h.runHybridOverlay, KubeProxy: h.runKubeProxy, CSIProxy: runCSIProxy, CloudNodeManager: runCloudNodeManager,
		Flanneld: runFlanneld, LogRunner: runLogRunner, WMCODaemon: h.runWMCODaemon,
	}[e.Program]
	if run == nil {
		return nil
	}
	return func(ctx context.Context, p *simhost.Process) int {
		err := errors.New("panic: this build of " + e.Program + " crashes as it starts")
		if !e.Crashes {
			err = asService(run)(ctx, p, e.Version)
		}
		if err != nil && ctx.Err() == nil {
			fmt.Fprintln(p.Output, err)
			return 1
		}
		return 0
	}
}

// standIn plays one version of a program until ctx ends.
type standIn func(ctx context.Context, p *simhost.Process, version string) error
