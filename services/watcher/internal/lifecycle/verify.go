package lifecycle

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// maxCrashes is how many activations may end in a dead service before the deadline is not waited for.
const maxCrashes = 3

func (m *machine) expectHealth() { m.setDeadline(m.spec.HealthTimeout() + m.spec.MinReady()) }

func (m *machine) activate() bool {
	t := m.s.Task
	// The activation that ends maintenance restarts nothing.
	await, wasDraining := m.await, m.wasDraining()
	if t.Kind != v1alpha1.TaskMaintenance && !m.alreadySwitched() {
		if await = m.awaitOnDrainedNode; !m.ensureDrained() {
			return false
		}
		if wasDraining {
			m.expectHealth()
		}
	}
	if m.failed.Code == reason.NotStaged || m.s.Retry != nil && m.s.Retry.Verb == v1alpha1.VerbStage ||
		m.s.Operation != nil && m.s.Operation.Verb == v1alpha1.VerbStage {
		m.s.Retry = retryOf(m.s.Retry, v1alpha1.VerbStage)
		m.run(v1alpha1.VerbStage, t.Revision)
	} else if await(v1alpha1.VerbActivate) {
		m.expectHealth()
		return m.goTo(v1alpha1.StepVerify)
	}
	// Only the host's own failures count: time spent waiting for a worker is no fault of the revision.
	if !m.failed.Found() || m.failed.Code.Class() == reason.Waiting {
		return false
	}
	if m.overdue() || m.failed.Code == reason.ServiceFailed && m.s.Retry.Attempts >= maxCrashes {
		return m.giveUp(m.failed)
	}
	return false
}

// alreadySwitched reports whether an upgrade's activation would restart nothing, as when its record is a restored one.
func (m *machine) alreadySwitched() bool {
	t := m.s.Task
	return t.Kind == v1alpha1.TaskUpgrade && t.Step == v1alpha1.StepActivate && !t.Restart && m.s.Facts.Revision == t.Revision
}

// retryOf keeps a retry only if it is of this verb.
func retryOf(r *v1alpha1.Retry, verb v1alpha1.Verb) *v1alpha1.Retry {
	if r != nil && r.Verb == verb {
		return r
	}
	return nil
}

// verify waits until the agent reports health and the new kubelet has renewed the Lease,
// since a dead kubelet's Node stays Ready for most of a minute. After minReadySeconds both are checked again.
func (m *machine) verify() bool {
	t, f := m.s.Task, m.s.Facts
	healthy := f.Healthy && f.Revision == t.Revision
	switch t.Step {
	case v1alpha1.StepSoak:
		if m.reached(t.StepStartedAt.Add(m.spec.MinReady())) && t.LeaseRenewed != nil && m.Lease.After(t.LeaseRenewed.Time) {
			return m.goTo(v1alpha1.StepRecheck)
		}
	case v1alpha1.StepRecheck:
		if m.await(v1alpha1.VerbProbe) {
			if healthy && m.nodeReady() && f.KubeletStarted.Equal(t.KubeletStarted) {
				return m.pass()
			}
			return m.goTo(v1alpha1.StepVerify)
		}
		if !m.failed.Found() {
			return false
		}
	default:
		if healthy && m.leaseRenewed() && m.nodeReady() {
			if m.spec.MinReady() == 0 {
				return m.pass()
			}
			// A kubelet that keeps restarting must not soak for ever.
			if t.KubeletStarted == nil || !m.overdue() || m.s.Failure != nil {
				t.KubeletStarted, t.LeaseRenewed = f.KubeletStarted, new(metav1.NewMicroTime(m.Lease))
				return m.goTo(v1alpha1.StepSoak)
			}
		}
		// A healthy host needs no second look unless the Lease is slow to come.
		if !healthy || m.reached(t.StepStartedAt.Add(15*time.Second)) {
			m.poll()
		}
	}
	return m.overdue() && m.giveUp(m.unhealthy())
}

func (m *machine) leaseRenewed() bool {
	started := m.s.Facts.KubeletStarted
	return started != nil && m.Lease.After(started.Time)
}

// nodeReady does not take the word of a kubelet from before a reboot, when the pod network may not be back yet.
func (m *machine) nodeReady() bool {
	started := m.s.Facts.KubeletStarted
	if m.s.Task.Reboots > 0 && started != nil && nodes.ReadyCondition(m.node).LastHeartbeatTime.Time.Before(started.Truncate(time.Second)) {
		return false
	}
	return nodes.Ready(m.node)
}

func (m *machine) unhealthy() reason.Finding {
	switch f, r := m.s.Facts, m.s.Retry; {
	case m.in(v1alpha1.TaskReboot) && r != nil && r.Reason.BarsAccess():
		return m.rebootTimeout()
	case r != nil && r.Reason != "":
		return reason.Finding{Code: r.Reason, Message: r.Message}
	case !f.Healthy:
		return reason.ServiceFailed.Findingf("%s", cmp.Or(f.HealthMessage, "the host's services are not healthy"))
	case !nodes.Ready(m.node):
		return m.notReady()
	}
	return reason.NodeNotReady.Findingf("the kubelet of node %s does not stay up and renew its Lease", m.s.NodeName)
}

func (m *machine) pass() bool {
	t := m.s.Task
	if t.Kind == v1alpha1.TaskUpgrade {
		m.s.Revision, m.s.UpgradedAt, m.s.StagedRevision = t.Revision, new(metav1.NewTime(m.Now)), ""
	}
	if f := m.s.Failure; f != nil && (f.Revision == "" || t.Kind == v1alpha1.TaskUpgrade) {
		m.s.Failure = nil
	}
	return m.goTo(v1alpha1.StepRelease)
}

// giveUp rolls a failed upgrade back. Any other task goes on trying, with its failure on record to halt the pool.
func (m *machine) giveUp(cause reason.Finding) bool {
	t := m.s.Task
	if t.Kind != v1alpha1.TaskUpgrade || t.Revision == m.s.Revision || m.Revisions[m.s.Revision] == nil {
		m.note(cause)
		m.recordFailure(cause)
		return false
	}
	m.s.Failure = nil
	m.recordFailure(reason.RolledBack.Findingf("revision %s did not become healthy: %s", t.Revision, cause.Message))
	m.begin(v1alpha1.TaskRollback, v1alpha1.StepActivate, m.s.Revision)
	m.s.Task.Skipped, m.s.StagedRevision = t.Skipped, ""
	m.expectHealth()
	return true
}

func (m *machine) recordFailure(cause reason.Finding) {
	if m.s.Failure != nil {
		return
	}
	at := m.Now
	if resumed := m.Pool.Pool.Status.ResumedAt; resumed != nil && at.Before(resumed.Time) {
		at = resumed.Time
	}
	m.s.Failure = &v1alpha1.Failure{Reason: cause.Code, Message: text.Line(cause.Message, maxMessage), At: metav1.NewTime(at)}
	if m.in(v1alpha1.TaskUpgrade) {
		m.s.Failure.Revision = m.s.Task.Revision
	}
}
