//go:build upgrade

package upgrade

import (
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/lab"
	"github.com/casement-project/casement/lab/labtest"
)

const (
	containerdConfigPath = `C:\ProgramData\Casement\config\containerd.toml`
	exporterSettingsPath = `C:\ProgramData\Casement\config\exporter.yaml`
)

// It is on OpenShift because only there does a host run csi-proxy.
func TestOnlyPoolsWithADataRootOrDefenderExclusionsRollForTheirDirectories(t *testing.T) {
	runScenarios(labtest.Own(t, lab.Options{Bare: true, Flavor: lab.OpenShift}), map[string]scenario{
		"data-root":         withDataRoot,
		"defender":          withDefenderExclusions,
		"usual-directories": withUsualDirectories,
	})
}

// joinWith has the release join a host that runs the exporter.
func (p *pool) joinWith(settings v1alpha1.HostSettings) *lab.Host {
	p.T.Helper()
	p.SetPool(func(pool *v1alpha1.PoolSpec) { pool.Host, pool.Exporter = settings, &v1alpha1.Exporter{} })
	return p.join()
}

func withDataRoot(p *pool) func() {
	h := p.joinWith(v1alpha1.HostSettings{DataRoot: `D:\k8s`})
	p.corrected, p.drains[h] = true, 1
	return func() {
		p.settle(h)
		p.checkFile(h, containerdConfigPath, `temp = "D:\\k8s\\containerd\\tmp"`)
		p.checkFile(h, exporterSettingsPath, `containerd-state-dir: "D:\\k8s\\containerd\\state\\`)
		p.checkFile(h, statePath, `"--kubelet-path=D:\\k8s\\kubelet"`)
	}
}

func withDefenderExclusions(p *pool) func() {
	h := p.joinWith(v1alpha1.HostSettings{DefenderExclusions: true})
	p.corrected, p.drains[h] = true, 1
	return func() {
		p.settle(h)
		p.checkFile(h, containerdConfigPath, `temp = "C:\\ProgramData\\containerd\\tmp"`)
	}
}

func withUsualDirectories(p *pool) func() {
	h := p.joinWith(v1alpha1.HostSettings{})
	return func() {
		p.settle(h)
		p.checkKubeletRanOn(h)
	}
}
