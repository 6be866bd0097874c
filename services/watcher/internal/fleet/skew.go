package fleet

import (
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// skewedKubelet finds a node that an upgrade of the control plane has left too far behind.
// It goes by the Nodes, since a revision need not know its kubelet's version.
func (p *pool) skewedKubelet(serverVersion string) reason.Finding {
	checked := map[string]bool{}
	for _, m := range p.members {
		if m.Node == nil || checked[m.Node.Status.NodeInfo.KubeletVersion] {
			continue
		}
		version := m.Node.Status.NodeInfo.KubeletVersion
		checked[version] = true
		if skew := pools.Skew(version, serverVersion); skew.Found() {
			return skew.Code.Findingf("on node %s, %s", m.Node.Name, skew.Message)
		}
	}
	return reason.Finding{}
}
