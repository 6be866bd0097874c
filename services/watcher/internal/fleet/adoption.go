package fleet

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

// adopt decides whether a machine that runs WMCO's services may keep the Node whose key it has shown.
func (r *register) adopt(m member) reason.Finding {
	f := m.Status.Facts
	if f.ProvenNode == "" || len(f.Preflight) > 0 {
		return reason.PreflightFailed.Findingf("%s", cmp.Or(strings.Join(f.Preflight, "; "), "the host has not shown which Node it is"))
	}
	m.NodeName = f.ProvenNode
	n := r.world.Nodes[m.NodeName]
	if refusal := r.nameIsFree(m); refusal.Found() || n == nil {
		return refusal
	}
	// A copy of the disk has the key too.
	if !mayBeAt(n, f.Addresses) {
		return reason.NodeNameTaken.Findingf("%s has the key of node %s but none of its addresses, so it may be a copy of that machine", m.Spec.Address, n.Name)
	}
	m.Adopts = n
	return reason.Finding{}
}

// awaitingMigration keeps a host that is WMCO's from being accepted until someone asks, since WMCO may only be restarting.
func (m member) awaitingMigration() reason.Finding {
	f := m.Status.Facts
	_, asked := m.Asked(v1alpha1.ActionStartMigration)
	// After a lost status, the host or its Node still shows that it was taken over.
	begun := f.HostID != "" || m.Node != nil && m.Node == m.Adopts
	switch {
	case asked || begun:
	case f.RunsWMCO():
		return reason.AwaitingMigration.Findingf("WMCO is stopped, so the certificate of its daemon on the host runs out within an hour; " +
			"after that the node stays down if it reboots")
	case m.Status.LeftToWMCO:
		return reason.AwaitingMigration.Findingf("the host was listed for WMCO, which is stopped and has not configured it")
	}
	return reason.Finding{}
}

func mayBeAt(n *corev1.Node, addresses []string) bool {
	known := false
	for _, a := range n.Status.Addresses {
		if a.Type == corev1.NodeInternalIP {
			if known = true; slices.Contains(addresses, a.Address) {
				return true
			}
		}
	}
	return !known
}

// hasJoined counts a node that still runs WMCO's services, and so has no revision.
func (m member) hasJoined() bool { return m.Status.Revision != "" || m.Status.AdoptedNode != "" }
