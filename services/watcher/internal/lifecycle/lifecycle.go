// Package lifecycle gives, purely, one host's next step.
package lifecycle

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/fleet"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// Input is all that is known about one host.
type Input struct {
	Now     time.Time
	Host    *v1alpha1.WindowsHost
	Pools   map[string]*pools.Target
	Verdict *fleet.Verdict
	// Lease is when the host's kubelet last renewed it, by the host's clock.
	Lease time.Time
	// Pods are those on the host's Node that a drain would evict. They are watched, and PodsKnown can be true,
	// only while the host has a task or its Node is cordoned.
	Pods      []string
	PodsKnown bool
	// Revisions holds every stored revision, of any pool.
	Revisions     map[string]*plan.Revision
	ServerVersion string
	// WMCO and NodeCA are as in plan.Cluster.
	WMCO, NodeCA string
	// LoginKey stands for the present contents of the key Secret.
	LoginKey string
	// SourceFault says why the host's entry could not be read.
	SourceFault reason.Finding
	// MachineNodeGone is true when the host's Machine has had a Node that no longer exists.
	MachineNodeGone bool
	// LeadingSince is when this watcher began to see the cluster. Deadlines that passed before then get some grace.
	LeadingSince time.Time
	Work
	// NewID mints host and operation IDs.
	NewID func() string
}

// Work is what the watcher remembers about a host's workers, and loses when it restarts.
type Work struct {
	// Outcome is that of the host's current claim.
	Outcome *casementv1.Outcome
	// Quiet is true when the current claim has not been renewed for too long.
	Quiet bool
	// Blocked is what the drainer says is in its way.
	Blocked string
	// WorkerFault says why the workers of the host's site are given no work.
	WorkerFault reason.Finding
	// Contacted is true once this watcher has heard from the machine and found the record to be current.
	Contacted bool
	// ProbeWanted is true when a periodic check saw something that the record lacks.
	ProbeWanted bool
}

// Decision is applied in the order of its fields, stopping at the first that fails.
type Decision struct {
	// Edit is the host with the spec and annotations that it should have, or nil if it has them.
	Edit   *v1alpha1.WindowsHost
	Status v1alpha1.HostStatus
	// Node is the host's Node as it should be, or nil if it is so already.
	Node *corev1.Node
	// NodeFirst is true if Status no longer says what Node should be, so a failed patch could not be made again.
	NodeFirst bool
	// DeleteNode is a Node that must go.
	DeleteNode *corev1.Node
	// Clear lists annotations whose actions have been carried out.
	Clear []v1alpha1.Action
	// Delete ends the WindowsHost.
	Delete bool

	// Contacted is true when the outcome brought the machine's facts, and Probed when it ended a probe.
	Contacted, Probed bool
	// ProbeLater asks for Work.ProbeWanted to be set, since the host is busy now.
	ProbeLater bool
	// Wake is when time alone changes the decision; zero for never.
	Wake time.Time
}

// machine is the working state of one decision.
type machine struct {
	Input
	Decision
	// Pool is nil when the host's pool does not exist.
	Pool *pools.Target
	host *v1alpha1.WindowsHost
	s    *v1alpha1.HostStatus
	spec *v1alpha1.PoolSpec
	node *corev1.Node

	leaving bool
	// done is the verb that has just succeeded, and failed says how one has just failed.
	done   v1alpha1.Verb
	failed reason.Finding
	// needed holds the verbs that this decision would run, were nothing in the way.
	needed []v1alpha1.Verb
	// finding is the most pressing thing that the steps came across.
	finding reason.Finding
}

// Next decides one host's next step.
func Next(in Input) Decision {
	host := *in.Host
	host.Status = *in.Host.Status.DeepCopy()
	m := &machine{Input: in, host: &host, s: &host.Status, spec: &v1alpha1.PoolSpec{}, node: in.Verdict.Node}
	if m.Pool = pools.Of(in.Pools, in.Host); m.Pool != nil {
		m.spec = &m.Pool.Pool.Spec
	}
	m.restoreSettings()
	_, m.leaving = fleet.LeavingSince(m.host)

	m.absorb()
	m.obey()
	// Each pass either waits or moves on; no chain of steps is this long.
	for range 16 {
		if !m.advance() {
			break
		}
	}
	if n := m.DeleteNode; n != nil && !m.Delete && n.Spec.Unschedulable && !nodes.CordonedByUs(n) {
		m.s.KeepCordon = true
	}
	m.dropNeedlessRetry()
	m.markNode()
	m.clearActions()
	m.describe()
	m.Status, m.ProbeLater = host.Status, m.ProbeWanted
	return m.Decision
}

// advance takes one step, and reports whether another may follow at once.
func (m *machine) advance() bool {
	if m.leaving && m.letGo() {
		return false
	}
	if m.Verdict.Forget && m.s.HostID != "" {
		m.forget()
		return false
	}
	if m.Verdict.Inherits != nil {
		m.inherit(m.Verdict.Inherits)
		return false
	}
	if m.Pool == nil {
		m.note(reason.PoolMissing.Findingf("there is no WindowsPool named %s", m.host.PoolName()))
		m.cancel()
		m.s.Wants = ""
		if m.untouched() && !m.in(v1alpha1.TaskIdentify) {
			m.giveBack()
		}
		if m.at(v1alpha1.StepRelease) && !m.in(v1alpha1.TaskJoin) && m.released() {
			m.finish()
		}
		return false
	}
	if m.yieldToWMCO() {
		return false
	}
	if m.MachineNodeGone {
		m.leaveMachineAlone()
		return false
	}
	if m.Verdict.MayRemove && !m.in(v1alpha1.TaskRemove) && m.cancel() {
		return m.begin(v1alpha1.TaskRemove, v1alpha1.StepDrain, "")
	}
	if m.s.Task == nil && m.Pool.Pool.Name != m.host.PoolName() {
		m.reached(m.Now.Add(time.Millisecond)) // The fleet must first count it in its new pool.
		return false
	}
	if m.s.Task == nil && m.resumesMaintenance() && m.cancel() {
		return m.begin(v1alpha1.TaskMaintenance, v1alpha1.StepSuspend, m.s.Revision)
	}
	if m.s.Task == nil {
		return m.idle()
	}
	switch m.s.Task.Kind {
	case v1alpha1.TaskIdentify:
		return m.identify()
	case v1alpha1.TaskJoin:
		return m.join()
	case v1alpha1.TaskRemove:
		return m.remove()
	default:
		return m.disruption()
	}
}

func (m *machine) in(kind v1alpha1.TaskKind) bool { return m.s.Task != nil && m.s.Task.Kind == kind }

func (m *machine) at(step v1alpha1.Step) bool { return m.s.Task != nil && m.s.Task.Step == step }

// begin starts a task. Like goTo and finish it returns true, so that a step can end with it.
func (m *machine) begin(kind v1alpha1.TaskKind, step v1alpha1.Step, revision string) bool {
	m.s.Task = &v1alpha1.Task{Kind: kind, StartedAt: metav1.NewMicroTime(m.Now), Revision: revision}
	if kind.Disruptive() {
		m.s.Task.Pool = m.Pool.Pool.Name
	}
	m.s.Wants = ""
	return m.goTo(step)
}

func (m *machine) goTo(step v1alpha1.Step) bool {
	m.s.Task.Step, m.s.Task.StepStartedAt = step, metav1.NewMicroTime(m.Now)
	m.leaveStep()
	return true
}

func (m *machine) finish() bool {
	m.s.Task = nil
	m.leaveStep()
	return true
}

func (m *machine) leaveStep() {
	m.s.Operation, m.done, m.failed, m.needed = nil, "", reason.Finding{}, nil
	if r := m.s.Retry; r != nil && !r.Reason.BarsAccess() {
		m.s.Retry = nil
	}
}

// note keeps the first finding.
func (m *machine) note(f reason.Finding) {
	if !m.finding.Found() {
		m.finding = f
	}
}

// reached reports whether t has come, and otherwise asks to be woken then.
func (m *machine) reached(t time.Time) bool {
	if !m.Now.Before(t) {
		return true
	}
	if m.Wake.IsZero() || t.Before(m.Wake) {
		m.Wake = t
	}
	return false
}

func (m *machine) setDeadline(after time.Duration) {
	// Stored times have whole seconds; rounding up keeps a short deadline from being cut.
	m.s.Task.Deadline = new(metav1.NewTime(m.Now.Add(after + time.Second).Truncate(time.Second)))
}

// overdue does not blame a host for time in which no watcher was looking.
func (m *machine) overdue() bool {
	d := m.s.Task.Deadline
	return d != nil && m.reached(d.Time) && m.reached(m.LeadingSince.Add(min(m.spec.HealthTimeout(), 30*time.Second)))
}
