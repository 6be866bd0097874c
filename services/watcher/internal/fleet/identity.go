package fleet

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/inventory"
	"github.com/casement-project/casement/services/watcher/internal/migration"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// register knows who holds each identity.
type register struct {
	world       World
	byID        map[string]member
	byMachine   map[machine]member
	byNodeName  map[string]member
	nodeByID    map[string]*corev1.Node
	nodeByEntry map[string]*corev1.Node
	accepted    int
}

// machine tells machines apart before they have a host ID. Clones share keys, and cheap firmware shares UUIDs.
type machine struct{ hostKey, uuid, hostname string }

func machineOf(m member) machine {
	if f := m.Status.Facts; f != nil {
		return machine{m.Status.HostKey, f.SMBIOSUUID, f.Hostname}
	}
	return machine{hostname: "entry " + m.Name}
}

func identify(w World, members []member) {
	r := register{
		world: w, byID: map[string]member{}, byMachine: map[machine]member{}, byNodeName: map[string]member{},
		nodeByID: map[string]*corev1.Node{}, nodeByEntry: map[string]*corev1.Node{}, accepted: w.Settled.total(),
	}
	for _, n := range w.Nodes {
		if id := n.Labels[v1alpha1.NodeLabelHostID]; id != "" {
			r.nodeByID[id] = n
			r.nodeByEntry[n.Labels[v1alpha1.NodeLabelEntry]] = n
		}
	}
	// Listed hosts first: after a hand-over, the one that is leaving must be the one to let go.
	for _, leaving := range []bool{false, true} {
		for _, m := range members {
			if m.accepted() && m.Leaving() == leaving {
				r.confirm(m)
			}
		}
	}
	for _, m := range members {
		if m.accepted() {
			continue
		}
		m.Node = r.nodeByEntry[nodes.EntryLabel(m.Name)]
		if m.Status.Facts == nil {
			continue
		}
		if m.Refusal = r.examine(m); !m.Refusal.Found() {
			m.Refusal = migration.AwaitRequest(m.WindowsHost, m.FleetResult)
		}
		// A host in any other step probes again before it acts on this result.
		if !m.Refusal.Found() && m.aboutToTakeName() {
			r.add(m, m.Status.Facts.HostID, m.NodeName)
		}
	}
}

func (r *register) add(m member, id, nodeName string) {
	if id != "" {
		r.byID[id] = m
	}
	r.byMachine[machineOf(m)], r.byNodeName[nodeName] = m, m
	r.accepted++
}

// confirm registers an accepted host. Two hold one machine at the end of a hand-over, or after a restore.
func (r *register) confirm(m member) {
	if _, taken := r.byID[m.Status.HostID]; taken {
		m.Forget = true
		return
	}
	r.add(m, m.Status.HostID, m.Status.NodeName)
	if n := r.world.Nodes[m.Status.NodeName]; nodes.Owned(n, &m.Status) {
		m.Node = n
	} else {
		m.NameTaken = n != nil
	}
}

// examine decides whether a probed machine may become this entry's.
func (r *register) examine(m member) reason.Finding {
	f := m.Status.Facts
	if f.ClusterID != "" && f.ClusterID != r.world.ClusterID {
		return reason.ForeignCluster.Findingf("%s belongs to the cluster with ID %s", m.Spec.Address, f.ClusterID)
	}
	if f.Cloned {
		return reason.ClonedHost.Findingf("%s runs from a copy of the disk of node %s", m.Spec.Address, f.NodeName)
	}
	owner, taken := r.byID[f.HostID]
	if !taken {
		owner, taken = r.byMachine[machineOf(m)]
	}
	if taken {
		if theirs := owner.Status.Facts; theirs != nil && theirs.SMBIOSUUID != f.SMBIOSUUID {
			return reason.ClonedHost.Findingf("%s is another machine with the host ID of %s", m.Spec.Address, owner.Name)
		}
		if owner.accepted() && owner.Leaving() && !m.Leaving() && !owner.HandOver {
			owner.HandOver = true
			if owner.Status.Operation == nil {
				m.Inherits = owner.WindowsHost
			}
		}
		return reason.Duplicate.Findingf("%s is the same machine as %s", m.Spec.Address, owner.Name)
	}

	known := r.nodeByID[cmp.Or(f.HostID, nodes.LostHostID(m.Node, f))]
	// With no status to go by, the Node remembers which key this machine, or this entry, had.
	if n := cmp.Or(known, m.Node); n != nil && !m.Status.Trusted && m.Spec.HostKey == "" &&
		n.Labels[v1alpha1.NodeLabelHostKey] != nodes.KeyLabel(m.Status.HostKey) {
		return reason.HostKeyChanged.Findingf("%s offers the host key %s, which is not the one that node %s joined with",
			m.Spec.Address, cmp.Or(nodes.Fingerprint(m.Status.HostKey), m.Status.OfferedHostKey), n.Name)
	}
	if known != nil {
		m.Node, m.NodeName = known, known.Name
		migration.AdoptAgain(m.WindowsHost, m.FleetResult)
		return r.nameIsFree(m)
	}
	if refusal, ok := migration.Adopt(m.WindowsHost, m.FleetResult, r.world.Nodes); ok {
		return cmp.Or(r.nameIsFree(m), refusal)
	}
	m.NodeName = nodes.NameFor(m.Spec, f)
	if refusal := cmp.Or(r.nameIsFree(m), ownerUnknown(m), r.noNodeInTheWay(m)); refusal.Found() {
		return refusal
	}
	switch {
	case r.accepted >= inventory.MaxHosts:
		return reason.TooManyHosts.Findingf("%d hosts are managed already", r.accepted)
	case len(f.Preflight) > 0:
		return reason.PreflightFailed.Findingf("%s", strings.Join(f.Preflight, "; "))
	}
	return reason.Finding{}
}

// ownerUnknown leaves alone a machine that has lost its state and has no Node here. It may be serving another cluster.
func ownerUnknown(m member) reason.Finding {
	if _, asked := m.Asked(v1alpha1.ActionReconfigure); asked || !m.Status.Facts.StateLost || m.Status.Facts.HostID != "" {
		return reason.Finding{}
	}
	return reason.StateLost.Findingf("%s has been a node, but its state.json is damaged or gone, and nothing shows of which cluster",
		m.Spec.Address)
}

func (r *register) nameIsFree(m member) reason.Finding {
	if owner, taken := r.byNodeName[m.NodeName]; taken {
		return reason.NodeNameTaken.Findingf("the node name %s belongs to %s, another machine", m.NodeName, owner.Name)
	}
	return reason.Finding{}
}

func (r *register) noNodeInTheWay(m member) reason.Finding {
	switch n := r.world.Nodes[m.NodeName]; {
	case n == nil || nodes.BelongsTo(n, m.Status.Facts.HostID):
	case n.DeletionTimestamp != nil:
		return nodes.Terminating(n)
	case n != m.Node:
		return reason.NodeNameTaken.Findingf("a Node named %s exists and is not this machine's", n.Name)
	case nodes.Ready(n):
		return reason.NodeNameTaken.Findingf("node %s, of the machine that this entry used to name, is still Ready", n.Name)
	default:
		m.Replaces = n
	}
	return reason.Finding{}
}
