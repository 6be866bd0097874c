package agent

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/casement-project/casement/agent/host"
	"github.com/casement-project/casement/agent/internal/state"
	"github.com/casement-project/casement/agent/winpath"
)

// Go's quoting is a subset of YAML's.
const kubeconfigForm = `apiVersion: v1
kind: Config
clusters:
- name: cluster
  cluster:
    certificate-authority: %[1]q
    server: %[2]q
users:
- name: node
  user:
    client-certificate: %[3]q
    client-key: %[3]q
contexts:
- name: node
  context:
    cluster: cluster
    user: node
current-context: node
`

// moveOver makes way for the active plan's services. The kubelet keeps its certificates, so it needs no join token.
func (a *agent) moveOver(ctx context.Context) error {
	if a.state.WMCO == nil || a.state.WMCO.Replaced {
		return nil
	}
	kubelet := a.state.Active().GetKubelet()
	kubeconfig := fmt.Appendf(nil, kubeconfigForm, kubelet.GetCaPath(), kubelet.GetApiServer(), clientCertificatePath(kubelet))
	if err := a.writeGenerated(kubelet.GetKubeconfigPath(), kubeconfig); err != nil {
		return err
	}
	return a.dropWMCOServices(ctx)
}

// dropWMCOServices deletes them, since ours take their names but not their dependencies.
func (a *agent) dropWMCOServices(ctx context.Context) error {
	wmco := a.state.WMCO
	if wmco == nil || wmco.Replaced {
		return nil
	}
	for _, service := range slices.Backward(wmco.Services) {
		// DaemonSet pods outlive a drain, and their shims would keep WMCO's files in use.
		if service.Name == "containerd" && a.Runtime.Ping(ctx, wmcoPipe) == nil {
			ending, cancel := context.WithTimeout(ctx, sandboxTimeout)
			if err := a.Runtime.RemoveSandboxes(ending, wmcoPipe); err != nil {
				a.log.Warn("could not end leftover pods through WMCO's containerd", "error", err)
			}
			cancel()
		}
		if err := a.deleteService(ctx, service.Name); err != nil {
			return err
		}
	}
	running, err := a.runningFrom(wmcoHome)
	for _, process := range running {
		if isWMCOFile(process.Program) {
			err = errors.Join(err, a.kill(ctx, process.PID))
		}
	}
	if err != nil {
		return err
	}
	wmco.Replaced = true
	return a.save()
}

// finishMigration gives up the way back.
func (c *call) finishMigration(ctx context.Context) error {
	if c.migration() == "" {
		return nil
	}
	if c.state.Active() == nil || !c.state.Applied {
		return errors.New("the host has not been moved over, so it still needs WMCO's files")
	}
	return runSteps(ctx, c.claimWMCOState, c.matchRoots, c.dropWMCOFiles)
}

// claimWMCOState makes the agent the owner of the root certificates that WMCO imported, and of the kubelet's folder.
func (a *agent) claimWMCOState(context.Context) error {
	if a.state.WMCO == nil {
		return nil
	}
	journal := &a.state.Journal
	data, err := a.disk.Read(wmcoRoots, 16*maxCredentialFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		root := base64.StdEncoding.EncodeToString(block.Bytes)
		journal.Roots = append(without(journal.Roots, root), root)
	}
	for _, folder := range journal.Folders {
		for _, wmcos := range a.state.WMCO.Plan.GetFolders() {
			if winpath.Equal(wmcos.GetPath(), folder.Path) {
				folder.Found = nil
			}
		}
	}
	return a.save()
}

func (a *agent) dropWMCOFiles(context.Context) error {
	if a.state.WMCO == nil {
		return nil
	}
	if err := a.dropWMCOVariables(); err != nil {
		return err
	}
	for _, path := range wmcoFiles {
		if err := a.removeTree(path); err != nil {
			return err
		}
	}
	for _, folder := range []string{wmcoHome + `\etc\kubernetes`, wmcoHome + `\etc`, wmcoHome} {
		if err := a.disk.RemoveIfEmpty(folder); err != nil {
			return err
		}
	}
	a.did("deleted WMCO's files")
	a.state.WMCO = nil
	return a.save()
}

// removeTree follows no link or junction, not even at its top.
func (a *agent) removeTree(path string) error {
	beside, err := a.disk.List(winpath.Dir(path))
	for _, entry := range beside {
		if entry.Folder && winpath.Equal(entry.Path, path) {
			err = a.purge(path, 0, nil, nil)
		}
	}
	if err != nil {
		return err
	}
	return a.disk.RemoveWritten(path)
}

// revert gives the host back to WMCO: its services as they were found, and nothing of Casement's.
// The node keeps its certificates and its networks. The state goes last, so a retry finds all that is left.
func (c *call) revert(ctx context.Context) error {
	if c.state == nil {
		return c.removeHome(ctx)
	}
	if c.state.WMCO == nil {
		return errors.New("this host has none of WMCO's files to go back to")
	}
	for _, folder := range c.state.Journal.Folders {
		folder.Purge = folder.Purge && winpath.Within(folder.Path, state.Home)
	}
	return runSteps(ctx,
		c.recordRemoval,
		c.stopAll,
		c.killLeftovers,
		c.deleteServices,
		c.restoreWMCOServices,
		c.undoJournal,
	)
}

func (a *agent) restoreWMCOServices(ctx context.Context) error {
	wmco := a.state.WMCO
	for _, service := range wmco.Services {
		want := host.ServiceConfig{Name: service.Name, Command: service.Command, Start: service.Start}
		if have, err := a.Services.Config(want.Name); err == nil && slices.Equal(have.Command, want.Command) {
			continue
		}
		if err := errors.Join(a.stop(ctx, want.Name), a.ensureService(ctx, want)); err != nil {
			return fmt.Errorf("restoring the service %s: %w", want.Name, err)
		}
	}
	// The host may have booted since WMCO's configs were written.
	if wmco.Replaced {
		if err := a.followOverlay(ctx, wmco.Plan.Plan); err != nil {
			return err
		}
	}
	waiting, cancel := context.WithTimeout(ctx, defaultHealthTimeout)
	defer cancel()
	s := starter{}
	// WMCO can configure the host whether or not its old services run.
	if poll(waiting, func() (bool, error) { return s.startInherited(a, wmco.Plan.Plan), nil }) != nil {
		a.log.Warn("not all of WMCO's services have started", "error", a.inheritedHealth(wmco))
	}
	return ctx.Err()
}
