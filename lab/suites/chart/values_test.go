package chart

import (
	"strings"

	"github.com/casement-project/casement/lab"
)

// Any --set makes Helm forget the release's other values.
func upgradeWithoutValues(r *rig) {
	upgrade := []string{"upgrade", "casement", chart, "--namespace", lab.Namespace, "--dry-run=server", "--set=image.tag=new"}
	if _, err := helm(r.T, r.Kubeconfig, upgrade...); err == nil || !strings.Contains(err.Error(), "--reset-then-reuse-values") {
		r.T.Errorf("an upgrade that would empty the default pool gave: %v", err)
	}
	for _, remedy := range []string{"--reset-then-reuse-values", "--set=defaultPool.spec.sshPort=22"} {
		_, err := helm(r.T, r.Kubeconfig, append(upgrade, remedy)...)
		r.Must(err)
	}
}
