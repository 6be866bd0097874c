package lifecycle

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// letGo deletes a leaving WindowsHost that has nothing to remove, and reports whether the decision is made.
func (m *machine) letGo() bool {
	switch {
	case m.host.IsMachine():
		// The Machine's controller drains the node and destroys the machine.
		m.s.Operation = nil
	case m.Verdict.Forget:
	case m.Verdict.HandOver:
		m.cancel()
		m.node = nil
		return true
	case m.s.HostID != "":
		return false
	case m.node == nil || m.Verdict.Refusal.Found() || m.s.Facts != nil && !nodes.BelongsTo(m.node, m.s.Facts.HostID):
	case m.asked(v1alpha1.ActionAbandon):
		m.DeleteNode = m.node
	default:
		// The status was lost but the entry has a Node: identify the machine, then remove it properly.
		return false
	}
	m.Delete = true
	return true
}

// remove is Drain, Clean and Delete. The host is cleaned before the Node goes, so no kubelet registers it again.
func (m *machine) remove() bool {
	t := m.s.Task
	if !m.leaving {
		return m.cancel() && m.relist()
	}
	m.s.Join, m.s.Deferred = nil, nil
	if !m.Verdict.MayRemove && t.Step != v1alpha1.StepDelete && m.done != v1alpha1.VerbRemove {
		m.cancel()
		return false
	}
	abandoned := m.asked(v1alpha1.ActionAbandon)
	switch t.Step {
	case v1alpha1.StepDrain:
		// What a budget keeps on a dead node is not running anyway.
		dead := !nodes.Ready(m.node) && (abandoned || m.failed.Code == reason.DrainBlocked && m.unreachable())
		return (m.node == nil || dead || m.drained()) && m.goTo(v1alpha1.StepClean)
	case v1alpha1.StepClean:
		await := m.await
		if !m.isDead() {
			if await = m.awaitOnDrainedNode; !m.ensureDrained() {
				return false
			}
		}
		if await(v1alpha1.VerbRemove) || abandoned && m.cancel() {
			return m.goTo(v1alpha1.StepDelete)
		}
		if r := m.s.Retry; r != nil && r.Reason.BarsAccess() {
			m.note(reason.RemovalBlocked.Findingf("the host cannot be cleaned (%s): %s", r.Reason, r.Message))
		}
		return false
	default:
		if m.isDead() || m.ensureDrained() {
			m.DeleteNode, m.Delete = m.node, true
		}
		return false
	}
}

// isDead reports whether the node's pods can be taken for ended.
func (m *machine) isDead() bool {
	return !nodes.Ready(m.node) && (m.asked(v1alpha1.ActionAbandon) || m.unreachable())
}

// unreachable reports whether the control plane has lost touch with the kubelet.
func (m *machine) unreachable() bool { return nodes.ReadyCondition(m.node).Status == "Unknown" }

// relist turns a removal round when its entry is back.
func (m *machine) relist() bool {
	m.handle(v1alpha1.ActionAbandon)
	m.handle(v1alpha1.ActionConfirmRemoval)
	if m.at(v1alpha1.StepDrain) {
		return m.finish()
	}
	// The host may be half cleaned, whatever its last facts say.
	m.s.Facts.Revision, m.s.StagedRevision = "", ""
	return m.beginJoin()
}
