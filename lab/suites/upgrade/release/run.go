package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/casement-project/casement/agent/simhost"
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/internal/child"
	"github.com/casement-project/casement/lab/labtest"
	"github.com/casement-project/casement/lab/sim"
)

// SimAgent is the file that the release sends to simulated hosts.
var SimAgent = sim.Executable{Program: sim.Agent, Build: Commit}

// Installation is the release's casement serve, running in a Bare lab.
type Installation struct {
	// AgentPath is the agent that it sends to hosts.
	AgentPath string

	env      *labtest.Env
	binaries string
	dataDir  string
	serve    *child.Process
	// abort ends every wait of the test.
	abort context.CancelCauseFunc
}

// Start returns once the release has installed its CRDs and accounts. It gives the default pool the lab's settings.
func Start(e *labtest.Env) *Installation {
	e.T.Helper()
	binaries, err := Build(e.Ctx)
	e.Must(err)
	i := &Installation{env: e, binaries: binaries, dataDir: filepath.Join(e.Dir, "release")}
	i.AgentPath = filepath.Join(binaries, windowsAgent)
	e.Ctx, i.abort = context.WithCancelCause(e.Ctx)
	if e.Kind() == lab.Sim {
		i.AgentPath = filepath.Join(e.Dir, "release-agent.exe")
		e.Must(os.WriteFile(i.AgentPath, SimAgent.Bytes(), 0o644))
	}
	logPath := filepath.Join(e.Dir, "logs", "release.log")
	// These are the release's flags, which today's need not match.
	i.serve, err = child.Start(logPath, []string{"KUBECONFIG=" + e.Kubeconfig}, filepath.Join(binaries, cliBinary), "serve",
		"--data-dir="+i.dataDir, "--agent="+i.AgentPath, "--resolver="+e.DNS.Addr(), "--payload-ca-file="+e.Downloads.CAFile,
		"--nats-address="+e.Address+":17222", "--http-address="+e.Address+":17000", "--admin-listen="+e.Address+":17001",
		"--metadata-url="+e.MetadataURL())
	e.Must(err)
	t := e.T
	t.Cleanup(func() {
		i.serve.Kill()
		if cause := context.Cause(e.Ctx); cause != nil && !errors.Is(cause, context.Canceled) {
			t.Error(cause)
		}
		if t.Failed() {
			t.Logf("=== release %s\n%s", Commit, child.Tail(logPath, 20))
		}
	})
	e.Eventually("the release to install itself", func() error {
		var pools v1alpha1.WindowsPoolList
		if err := e.Client.List(e.Ctx, &pools); err != nil || len(pools.Items) == 0 {
			return errors.Join(errors.New("there is no default pool"), err)
		}
		return nil
	})
	e.SetPool(func(pool *v1alpha1.PoolSpec) { *pool = e.PoolSpec() })
	return i
}

// Stop ends the release's services as a rolling update does.
func (i *Installation) Stop() {
	i.env.T.Helper()
	i.serve.Signal(syscall.SIGTERM)
	i.env.Must(i.serve.Wait())
}

// Upgrade installs and starts today's Casement, on the streams that the stopped release stored.
func (i *Installation) Upgrade() {
	e := i.env
	e.T.Helper()
	store := filepath.Join(e.Dir, "nats", "nats-0")
	e.Must(os.MkdirAll(filepath.Dir(store), 0o700))
	e.Must(os.Rename(filepath.Join(i.dataDir, "nats"), store))
	e.Must(e.Install(e.Ctx))
}

// Prepare lets a simulated host run the release's agent, each time as a process of this machine.
func (i *Installation) Prepare(h *lab.Host) {
	h.Sim.Provide(SimAgent, func(ctx context.Context, p *simhost.Process) int {
		cmd := exec.CommandContext(ctx, filepath.Join(i.binaries, simAgentBinary), p.Args...)
		cmd.Stderr = p.Output
		err := serveHost(cmd, &dispatcher{ctx: ctx, methods: methodsOf(ctx, p.Host), mismatch: i.abort})
		if exit, exited := errors.AsType[*exec.ExitError](err); exited {
			return exit.ExitCode()
		}
		if err != nil {
			fmt.Fprintln(p.Output, err)
			return 1
		}
		return 0
	})
}
