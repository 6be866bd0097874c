package lifecycle

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// idle looks after a host that is in no task, and starts the one that it needs.
func (m *machine) idle() bool {
	if m.s.HostID == "" || m.s.Facts == nil {
		m.s.HostID = ""
		return m.begin(v1alpha1.TaskIdentify, v1alpha1.StepProbe, "")
	}
	m.s.Wants = ""
	if m.ProbeWanted || m.s.Trusted {
		m.run(v1alpha1.VerbProbe, "")
	}
	if m.tend() {
		return true
	}
	if r := m.s.Retry; r != nil && (r.Reason.BarsAccess() || r.Reason == reason.KeyRotationFailed) {
		m.run(v1alpha1.VerbProbe, "")
	}
	return false
}

func (m *machine) tend() bool {
	switch {
	case m.Verdict.NameTaken:
		m.note(reason.NodeNameTaken.Findingf("a Node named %s exists and is not this machine's", m.s.NodeName))
		return false
	case m.Pool.Fault.Found():
		m.note(m.Pool.Fault)
		return false
	case m.node == nil && m.s.Revision != "" && m.host.IsMachine():
		m.note(reason.MachineNodeMissing.Findingf("node %s was deleted; as for any Machine, nothing is done about it", m.s.NodeName))
		return false
	}
	m.s.NodeIP, _ = chooseNodeIP(m.host.Spec, m.s.Facts, m.s.NodeIP)
	if m.s.Facts.RunsWMCO() {
		return m.migrate()
	}
	ahead := !m.agreeOnRevision()
	if m.needsJoin() {
		return !m.leaving && m.cancel() && m.beginJoin()
	}
	if ahead && !m.asked(v1alpha1.ActionReconfigure) {
		m.note(reason.HostAhead.Findingf("the host runs revision %s, which is not on record as coming before the pool's %s", m.s.Facts.Revision, m.Pool.RevisionName()))
		return false
	}
	wants := m.wanted()
	// A broken node that still has our cordon is better mended than waited for.
	if nodes.CordonedByUs(m.node) && (wants == "" || m.s.Facts.Healthy) && !ahead {
		return m.cancel() && m.begin(v1alpha1.TaskRestore, v1alpha1.StepProbe, m.s.Revision)
	}
	if !ahead && m.liveIsStale() && !m.asked(v1alpha1.ActionReconfigure) {
		m.run(v1alpha1.VerbActivate, m.s.Revision)
	}
	m.finishMigration()
	return m.seekSlot(wants)
}

// agreeOnRevision brings the record in line with the host, and reports false if that would mean taking the host back.
func (m *machine) agreeOnRevision() bool {
	runs := m.s.Facts.Revision
	if runs != "" && m.node != nil && !nodes.Joining(m.node) && m.Pool.Reaches(runs) {
		m.s.Revision = runs
	}
	return runs == m.s.Revision && m.Revisions[runs] != nil
}

func (m *machine) needsJoin() bool {
	f := m.s.Facts
	// A kubelet that still renews its certificate has a newer one than the facts know of.
	expired := f.CertificateExpires != nil && !nodes.Ready(m.node) && m.reached(f.CertificateExpires.Time)
	if expired && m.done != v1alpha1.VerbProbe {
		m.run(v1alpha1.VerbProbe, "")
		expired = false
	}
	lost := f.CertificateExpires == nil && m.done == v1alpha1.VerbProbe && !nodes.Ready(m.node)
	return m.node == nil || nodes.Joining(m.node) || f.Revision == "" || expired || lost
}

func (m *machine) liveIsStale() bool {
	if m.Pool == nil || m.Pool.Live == nil {
		return false
	}
	return !m.Pool.Live.Matches(m.s.Facts.LiveHash, m.s.NodeIP) || m.s.Facts.AgentOutdated || m.cloudTokenDue()
}

// wanted is the disruption that the host is due for.
func (m *machine) wanted() v1alpha1.TaskKind {
	target := m.Pool.RevisionName()
	_, maintenance := m.maintenanceEnd(m.Now)
	failed := m.s.Failure != nil && m.s.Failure.Revision == target
	switch {
	case m.leaving:
		return ""
	case m.asked(v1alpha1.ActionReconfigure):
		return v1alpha1.TaskUpgrade
	case maintenance:
		return v1alpha1.TaskMaintenance
	case m.rebootAsked():
		return v1alpha1.TaskReboot
	case m.s.Revision != target && !failed && m.s.SkippedRevision != target:
		return v1alpha1.TaskUpgrade
	case m.spec.Reboot.WhenPending && m.s.Facts.RebootPending:
		if m.s.PatchReboots < maxReboots {
			return v1alpha1.TaskReboot
		}
		m.note(reason.RebootLimit.Findingf("Windows still has a reboot pending after %d reboots", m.s.PatchReboots))
	}
	return ""
}

func (m *machine) rebootAsked() bool {
	_, byNode := m.node.Annotations[v1alpha1.NodeAnnotationRebootRequired]
	return byNode || m.asked(v1alpha1.ActionReboot)
}

// seekSlot stages what can be staged while the node serves, then asks the fleet for leave to start.
func (m *machine) seekSlot(wants v1alpha1.TaskKind) bool {
	if wants == "" {
		m.s.Deferred = nil
		return false
	}
	revision := m.s.Revision
	if wants == v1alpha1.TaskUpgrade {
		revision = m.Pool.RevisionName()
		if m.Pool.Hold.Found() && revision != m.s.Revision {
			m.note(m.Pool.Hold)
			return false
		}
		if m.s.StagedRevision != revision {
			m.run(v1alpha1.VerbStage, revision)
			return false
		}
	}
	if r := m.s.Retry; r != nil && r.Reason.BarsAccess() {
		return false
	}
	if d := m.s.Deferred; d != nil && d.Inputs == m.inputs() && !m.reached(d.At.Time) {
		return false
	}
	m.s.Wants = wants
	if m.Verdict.Granted != wants {
		m.note(m.Verdict.Wait)
		return false
	}
	if !m.cancel() {
		return false
	}
	m.begin(wants, v1alpha1.StepProbe, revision)
	m.s.Task.Restart = wants == v1alpha1.TaskUpgrade && m.asked(v1alpha1.ActionReconfigure)
	return true
}
