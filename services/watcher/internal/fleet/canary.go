package fleet

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func (m member) unhealthy() bool { return m.down() || hostview.Unhealthy(&m.Status, m.Node) }

// awaitsCanary reports whether another host must come through the upgrade first.
// An unhealthy host may go first if it is asked to, or if no healthy one runs its revision: then the upgrade may be its cure.
func (p *pool) awaitsCanary(m member) bool {
	if p.canaryPassed || p.upgrading {
		return !p.canaryPassed
	}
	if _, asked := m.Asked(v1alpha1.ActionReconfigure); asked || !m.unhealthy() || m.Status.Facts == nil {
		return false
	}
	// Only a task runs a test pod again, so this host would wait for ever for a canary that it leaves no slot for.
	if m.Status.FailedTestPod && m.down() && len(p.down) >= p.budget {
		return false
	}
	if p.canaryRevisions == nil {
		p.canaryRevisions = map[string]bool{}
		for _, other := range p.members {
			if p.behind(other) && !other.unhealthy() && !other.stuck() {
				p.canaryRevisions[other.Status.Revision] = true
			}
		}
	}
	return p.canaryRevisions[m.Status.Facts.Revision]
}

// stuck reports whether a host with no task has a fault that keeps it from starting one.
func (m member) stuck() bool {
	return m.Status.Task == nil && m.Status.Reason != "" && m.Status.Reason.Class() == reason.Stuck
}

// behind reports whether the host has yet to try the pool's revision.
func (p *pool) behind(m member) bool {
	s := &m.Status
	return m.HasJoined() && s.InRollout() && !m.Leaving() && s.Revision != p.status.Revision && s.Failure == nil
}
