package wmco

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/casement-project/casement/agent/internal/apply"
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

// MoveOver makes way for the active plan's services. The kubelet keeps its certificates, so it needs no join token.
func (m *Migration) MoveOver(ctx context.Context) error {
	if m.State.WMCO == nil || m.State.WMCO.Replaced {
		return nil
	}
	kubelet := m.State.Active().GetKubelet()
	kubeconfig := fmt.Appendf(nil, kubeconfigForm, kubelet.GetCaPath(), kubelet.GetApiServer(), apply.ClientCertificatePath(kubelet))
	if err := m.applier.WriteGenerated(kubelet.GetKubeconfigPath(), kubeconfig); err != nil {
		return err
	}
	return m.dropWMCOServices(ctx)
}

// dropWMCOServices deletes them, since ours take their names but not their dependencies.
func (m *Migration) dropWMCOServices(ctx context.Context) error {
	wmco := m.State.WMCO
	if wmco == nil || wmco.Replaced {
		return nil
	}
	for _, service := range slices.Backward(wmco.Services) {
		// DaemonSet pods outlive a drain, and their shims would keep WMCO's files in use.
		if service.Name == "containerd" && m.Runtime.Ping(ctx, wmcoPipe) == nil {
			ending, cancel := context.WithTimeout(ctx, apply.SandboxTimeout)
			if err := m.Runtime.RemoveSandboxes(ending, wmcoPipe); err != nil {
				m.Log.Warn("could not end leftover pods through WMCO's containerd", "error", err)
			}
			cancel()
		}
		if err := m.applier.DeleteService(ctx, service.Name); err != nil {
			return err
		}
	}
	running, err := m.supervisor.RunningFrom(wmcoHome)
	for _, process := range running {
		if isWMCOFile(process.Program) {
			err = errors.Join(err, m.supervisor.Kill(ctx, process.PID))
		}
	}
	if err != nil {
		return err
	}
	wmco.Replaced = true
	return m.Save()
}
