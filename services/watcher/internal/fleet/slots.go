package fleet

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// evaluateSlots keeps the slots of hosts that are out of service, and hands out what the budget has left.
// A slot that was granted but not yet used is evaluated afresh, so a halt or a pause acts at once.
func (p *pool) evaluateSlots() {
	p.status.Slots = nil
	for _, m := range p.members {
		switch {
		case m.holdsSlot():
			p.status.Slots = append(p.status.Slots, p.slot(m, m.task()))
			p.busy++
			p.upgrading = p.upgrading || m.task() == v1alpha1.TaskUpgrade
		case m.down() && m.Status.SkippedRevision == "":
			p.down = append(p.down, m.Name)
		}
	}
	p.status.Unavailable = int32(p.busy + len(p.down))
	p.evaluateBudget()
	p.evaluateHalt()
	p.grantSlots()
}

func (m member) holdsSlot() bool { return m.task().Disruptive() && !m.Status.Task.Skipped }

func (p *pool) grantSlots() {
	// Healthy hosts go first, since the others can prove nothing against a revision.
	for _, unhealthy := range []bool{false, true} {
		for _, m := range p.members {
			if m.Status.Wants == "" || m.Status.Task != nil || m.Leaving() || m.unhealthy() != unhealthy {
				continue
			}
			if m.Wait = p.obstacle(m); m.Wait.Found() {
				p.noteWait(m.Wait)
				continue
			}
			m.Granted = m.Status.Wants
			p.status.Slots = append(p.status.Slots, p.slot(m, m.Granted))
			p.upgrading = p.upgrading || m.Granted == v1alpha1.TaskUpgrade
			if !m.down() {
				p.busy++
			}
		}
	}
}

// noteWait leaves out the waits that are a rollout's normal course.
func (p *pool) noteWait(wait reason.Finding) {
	if wait.Code != reason.AwaitingSlot && wait.Code != reason.AwaitingCanary {
		p.waiting = wait
	}
}

// evaluateBudget applies the budget again until the cordon, which may come long after the slot.
func (p *pool) evaluateBudget() {
	excess := p.busy + len(p.down) - p.budget
	for _, m := range slices.Backward(p.members) {
		stillServes := nodes.Ready(m.Node) && !m.Node.Spec.Unschedulable
		if excess > 0 && m.holdsSlot() && lifecycle.Untouched(m.Status.Task) && stillServes {
			m.OverBudget = true
			excess--
		}
	}
}

// down reports whether a node that has joined is not serving. A removal has its own budget.
func (m member) down() bool {
	return m.HasJoined() && m.task() != v1alpha1.TaskRemove && !m.Forget &&
		!nodes.InService(m.Node) && (m.Node != nil || !m.RemovedByOwner())
}

// failed reports whether the host's failure counts against the present rollout.
func (p *pool) failed(m member) bool {
	return p.status.CountsFailure(&m.Status) && !m.MayRemove
}

func (p *pool) evaluateHalt() {
	var failed []member
	running := map[string]int{}
	for _, m := range p.members {
		if p.failed(m) {
			failed = append(failed, m)
		}
		running[m.Status.Revision]++
		if at := m.Status.UpgradedAt; at != nil && m.Status.Revision == p.status.Revision && !at.Before(p.status.RevisionSince) {
			p.canaryPassed = true
		}
	}
	p.status.Failed = int32(len(failed))
	badRevision := slices.ContainsFunc(failed, func(m member) bool { return m.Status.Failure.Revision != "" })
	if len(failed) > int(p.spec.Rollout.MaxFailures) || badRevision && !p.canaryPassed {
		p.halt = reason.RolloutHalted.Findingf("%s failed: %s", failed[0].Name, failed[0].Status.Failure.Message)
	}

	join := p.status.Revision
	if p.halt.Found() && badRevision {
		join = p.commonestOtherRevision(running)
	}
	for _, m := range p.members {
		// The failed host itself may be rebooted or reconfigured: that is how it gets mended.
		m.Halted = p.halt.Found() && !p.failed(m)
		m.JoinRevision = join
	}
}

// commonestOtherRevision is the pool's own if no host runs another.
func (p *pool) commonestOtherRevision(running map[string]int) string {
	commonest, most := p.status.Revision, 0
	for _, r := range p.target.Catalog.Revisions {
		if r.Name != p.status.Revision && running[r.Name] > most {
			commonest, most = r.Name, running[r.Name]
		}
	}
	return commonest
}

// obstacle says why a host may not start the task that it wants.
func (p *pool) obstacle(m member) reason.Finding {
	wants := m.Status.Wants
	if m.Halted {
		return p.halt
	}
	// An outside patching tool keeps its own calendar.
	if wants != v1alpha1.TaskMaintenance {
		if p.paused() {
			return reason.RolloutPaused.Findingf("pool %s is paused", p.target.Pool.Name)
		}
		if closed := p.windowClosed(); closed.Found() {
			return closed
		}
	}
	if refusal := p.target.Admission.Refusal; refusal.Found() {
		return refusal
	}
	if wants == v1alpha1.TaskUpgrade && p.awaitsCanary(m) {
		return reason.AwaitingCanary.Findingf("another host tries revision %s first", p.status.Revision)
	}
	switch {
	case m.down() || p.busy+len(p.down) < p.budget:
		return reason.Finding{}
	case len(p.down) >= p.budget:
		return reason.BudgetExhausted.Findingf("maxUnavailable is %d and these are down: %s", p.budget, list(p.down))
	}
	return reason.AwaitingSlot.Findingf("waiting for a slot to %s", verbOf[wants])
}

var verbOf = map[v1alpha1.TaskKind]string{
	v1alpha1.TaskUpgrade: "upgrade", v1alpha1.TaskReboot: "reboot", v1alpha1.TaskMaintenance: "begin maintenance",
}

func (p *pool) paused() bool {
	_, annotated := p.target.Pool.Annotations[string(v1alpha1.ActionPause)]
	return annotated || p.spec.Rollout.Paused
}

func (p *pool) windowClosed() reason.Finding {
	if p.window == nil {
		p.window = new(reason.Finding)
		if open, next := plan.InMaintenanceWindow(p.spec.Rollout.Windows, p.now); !open {
			*p.window, p.wake = reason.AwaitingWindow.Findingf("the next maintenance window opens at %s", next.Format(time.RFC3339)), next
		}
	}
	return *p.window
}

func maxUnavailable(spec *v1alpha1.PoolSpec, hosts int) int { return spec.MaxUnavailable(hosts) }

// slot keeps the start time of a slot that the host already has.
func (p *pool) slot(m member, task v1alpha1.TaskKind) v1alpha1.Slot {
	slot := v1alpha1.Slot{Host: m.Name, Task: task, Since: metav1.NewTime(p.now)}
	for _, held := range p.target.Pool.Status.Slots {
		if held.Host == m.Name && task != v1alpha1.TaskRemove {
			slot.Since = held.Since
		}
	}
	return slot
}
