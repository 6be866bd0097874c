package lifecycle

import (
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
)

const (
	// maxReboots caps the reboots of one task, and those for one pending update.
	maxReboots = 3
	// rebootPatience is how long the old boot may still answer before the request is taken to have been lost.
	rebootPatience = 20 * time.Second
)

// beginReboot records the boot that must end before anything is asked of the host.
func (m *machine) beginReboot() {
	m.s.Task.BootID = m.s.Facts.BootID
	m.s.Task.Reboots++
	m.setDeadline(m.spec.RebootTimeout())
	m.goTo(v1alpha1.StepReboot)
}

// rebooted drives Reboot and AwaitBoot, and reports whether the host has answered from a new boot.
// Asking twice is safe: the agent does nothing once the recorded boot is over.
func (m *machine) rebooted() bool {
	t := m.s.Task
	if m.s.Facts.BootID != t.BootID {
		m.s.StagedNeedsReboot = false
		return true
	}
	if t.Reboots > maxReboots {
		m.note(reason.RebootLimit.Findingf("Windows still asks for a reboot after %d reboots", maxReboots))
		return false
	}
	if m.overdue() {
		m.note(m.rebootTimeout())
	}
	if t.Step == v1alpha1.StepReboot {
		if m.in(v1alpha1.TaskJoin) && !m.await(v1alpha1.VerbReboot) || !m.in(v1alpha1.TaskJoin) && !m.awaitOnDrainedNode(v1alpha1.VerbReboot) {
			return false
		}
		m.goTo(v1alpha1.StepAwaitBoot)
		m.done = v1alpha1.VerbReboot // So that the first look comes after a pause.
	}
	if m.done == v1alpha1.VerbProbe && m.Now.Sub(t.StepStartedAt.Time) > rebootPatience && !m.overdue() {
		m.goTo(v1alpha1.StepReboot)
		m.reached(m.Now.Add(time.Millisecond))
		return false
	}
	m.poll()
	return false
}

func (m *machine) rebootTimeout() reason.Finding {
	f := reason.RebootTimeout.Findingf("%s has not come back within %s of its reboot", m.host.Spec.Address, m.spec.RebootTimeout())
	if r := m.s.Retry; r != nil && r.Message != "" {
		f.Message += ": " + r.Message
	}
	return f
}
