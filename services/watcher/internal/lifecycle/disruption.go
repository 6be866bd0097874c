package lifecycle

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// disruption drives the tasks that take a node out of service. They share their first and last steps:
//
//	Upgrade      Probe, Drain, [Reboot, AwaitBoot,] Activate, Verify, Soak, Recheck, Release
//	Reboot       Probe, Drain, Reboot, AwaitBoot,             Verify, ...
//	Maintenance  Probe, Drain, Suspend, Hold, Activate,       Verify, ...
//	Rollback     Activate,                                    Verify, ...
//	Restore      Probe,                                       Verify, ...
func (m *machine) disruption() bool {
	t := m.s.Task
	if (m.node == nil && t.Step != v1alpha1.StepHold || m.superseded()) && m.cancel() {
		return m.finish()
	}
	// A Restore only waits, which does not mend a host whose revision is at fault.
	if t.Kind == v1alpha1.TaskRestore && t.Step == v1alpha1.StepVerify && !m.s.Facts.Healthy && m.wanted() == v1alpha1.TaskUpgrade && m.cancel() {
		if f := m.s.Failure; f != nil && f.Revision == "" {
			m.s.Failure = nil
		}
		return m.finish()
	}
	if m.untouched() && m.calledOff() {
		return m.giveBack()
	}
	if m.resuming() && t.Step != v1alpha1.StepRelease {
		if _, due := m.maintenanceEnd(m.Now); due && !m.leaving && m.cancel() {
			return m.begin(v1alpha1.TaskMaintenance, v1alpha1.StepSuspend, t.Revision)
		}
	}
	switch t.Step {
	case v1alpha1.StepProbe:
		return m.confirm()
	case v1alpha1.StepDrain:
		return m.drainForTask()
	case v1alpha1.StepReboot, v1alpha1.StepAwaitBoot:
		return m.rebootForTask()
	case v1alpha1.StepSuspend, v1alpha1.StepHold:
		return m.hold()
	case v1alpha1.StepActivate:
		return m.activate()
	case v1alpha1.StepVerify, v1alpha1.StepSoak, v1alpha1.StepRecheck:
		return m.verify()
	default:
		// The slot goes back in the next round, before anything else may be wanted.
		if m.released() {
			m.finish()
		}
		return false
	}
}

func (m *machine) untouched() bool { return m.s.Task.Untouched() }

// resuming reports whether the host is on its way back from maintenance.
func (m *machine) resuming() bool {
	return m.in(v1alpha1.TaskMaintenance) && !m.untouched() && !m.at(v1alpha1.StepSuspend) && !m.at(v1alpha1.StepHold)
}

// resumesMaintenance reports whether an idle host is out of service already and due for maintenance, as after a restore.
// It needs no slot, and must not be put in service in between.
func (m *machine) resumesMaintenance() bool {
	f := m.s.Facts
	if m.leaving || m.s.HostID == "" || f == nil || !nodes.CordonedByUs(m.node) || nodes.Joining(m.node) || m.Pool.Fault.Found() {
		return false
	}
	_, due := m.maintenanceEnd(m.Now)
	return due && !f.RunsWMCO() && m.agreeOnRevision()
}

// movedPool reports whether the host names another pool than the one whose slot it holds.
func (m *machine) movedPool() bool {
	return m.s.Task.Pool != "" && m.s.Task.Pool != m.host.PoolName()
}

func (m *machine) calledOff() bool {
	t := m.s.Task
	if m.leaving || t.Skipped || m.Verdict.Halted || m.Verdict.Overdrawn || m.node == nil || m.movedPool() {
		return true
	}
	switch t.Kind {
	case v1alpha1.TaskUpgrade:
		return t.Revision != m.Pool.RevisionName() || t.Restart && !m.asked(v1alpha1.ActionReconfigure)
	case v1alpha1.TaskMaintenance:
		_, due := m.maintenanceEnd(t.StartedAt.Time)
		return !due
	default:
		return !m.rebootAsked() && (!m.spec.Reboot.WhenPending || !m.s.Facts.RebootPending)
	}
}

// superseded reports whether a task that has failed should make way for another cure.
func (m *machine) superseded() bool {
	t, f, target := m.s.Task, m.s.Failure, m.Pool.RevisionName()
	if f == nil || t.Step == v1alpha1.StepRelease || m.untouched() || t.Step == v1alpha1.StepHold || !m.overdue() {
		return false
	}
	return m.asked(v1alpha1.ActionReconfigure) || m.asked(v1alpha1.ActionReboot) || m.movedPool() && m.Pools[m.host.PoolName()] != nil ||
		f.Revision != "" && f.Revision != target && t.Revision != target
}

// giveBack ends a task that has not touched the host. As a Restore it marks nothing as done.
func (m *machine) giveBack() bool {
	m.s.Task.Kind, m.s.Task.Revision = v1alpha1.TaskRestore, m.s.Revision
	return m.goTo(v1alpha1.StepRelease)
}

// confirm makes sure that the host still answers, and is as recorded, before its node is cordoned.
func (m *machine) confirm() bool {
	t := m.s.Task
	if t.Kind == v1alpha1.TaskRestore {
		if !m.await(v1alpha1.VerbProbe) {
			return false
		}
		if m.s.Facts.Revision != t.Revision {
			return m.finish()
		}
		m.expectHealth()
		return m.goTo(v1alpha1.StepVerify)
	}
	if m.failed.Code.BarsAccess() {
		return m.giveBack()
	}
	if !m.await(v1alpha1.VerbProbe) {
		return false
	}
	if m.s.Facts.Revision != m.s.Revision && !t.Restart || m.calledOff() {
		return m.giveBack()
	}
	return m.goTo(v1alpha1.StepDrain)
}

func (m *machine) drainForTask() bool {
	if m.failed.Code == reason.DrainBlocked || m.failed.Code == reason.DrainFailed && m.s.Retry.Attempts >= 5 {
		m.s.Deferred = &v1alpha1.Retry{
			Verb: v1alpha1.VerbDrain, Reason: m.failed.Code, Message: m.failed.Message,
			At: metav1.NewMicroTime(m.Now.Add(m.spec.DrainRetryDelay())), Inputs: m.inputs(),
		}
		return m.giveBack()
	}
	// The record may be a restored one, so a watcher that has not heard from the host asks it first.
	if !m.Work.Contacted && m.s.Operation == nil && m.done == "" {
		return m.goTo(v1alpha1.StepProbe)
	}
	if !m.drained() {
		return false
	}
	m.s.Deferred = nil
	switch t := m.s.Task; {
	case t.Kind == v1alpha1.TaskMaintenance:
		return m.goTo(v1alpha1.StepSuspend)
	case t.Kind == v1alpha1.TaskReboot:
		if m.s.Facts.RebootPending {
			m.s.PatchReboots++
		}
		m.handle(v1alpha1.ActionReboot)
		m.beginReboot()
		return true
	case t.Restart:
		m.handle(v1alpha1.ActionReconfigure)
	}
	if m.s.StagedNeedsReboot {
		m.beginReboot()
		return true
	}
	m.expectHealth()
	return m.goTo(v1alpha1.StepActivate)
}

// drained evicts pods once the Node is seen to be cordoned, and reports whether it is empty.
func (m *machine) drained() bool {
	if !m.node.Spec.Unschedulable {
		m.done = ""
		m.cancel()
		return false
	}
	if m.Blocked != "" && m.s.Operation != nil {
		m.note(reason.Finding{Code: reason.DrainBlocked, Message: m.Blocked})
	}
	return m.await(v1alpha1.VerbDrain)
}

func (m *machine) rebootForTask() bool {
	if m.at(v1alpha1.StepReboot) && m.s.Facts.BootID == m.s.Task.BootID {
		wasDraining := m.wasDraining()
		if !m.ensureDrained() {
			return false
		}
		if wasDraining {
			m.setDeadline(m.spec.RebootTimeout())
		}
	}
	if !m.rebooted() {
		if m.overdue() {
			m.recordFailure(m.rebootTimeout())
		}
		return false
	}
	if m.in(v1alpha1.TaskUpgrade) {
		m.expectHealth()
		return m.goTo(v1alpha1.StepActivate)
	}
	return m.goTo(v1alpha1.StepVerify)
}

// hold keeps a drained host out of service, with repairs suspended, for as long as maintenance is asked for.
func (m *machine) hold() bool {
	t := m.s.Task
	end, due := m.maintenanceEnd(t.StartedAt.Time)
	if !due {
		if !m.cancel() {
			return false
		}
		m.setDeadline(m.spec.RebootTimeout()) // The patching tool may have left it booting.
		return m.goTo(v1alpha1.StepActivate)
	}
	if (t.Deadline == nil || !t.Deadline.Time.Equal(end)) && m.cancel() {
		t.Deadline = new(metav1.NewTime(end))
		m.goTo(v1alpha1.StepSuspend)
	}
	if !m.ensureDrained() || t.Step == v1alpha1.StepSuspend && !m.await(v1alpha1.VerbActivate) {
		return false
	}
	if t.Step != v1alpha1.StepHold {
		m.goTo(v1alpha1.StepHold)
	}
	m.note(reason.InMaintenance.Findingf("drained for maintenance until %s", end.UTC().Format(time.RFC3339)))
	return false
}
