package lifecycle

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
	"github.com/casement-project/casement/services/watcher/internal/fleet"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// workerPatience is how long a job may wait in its queue before that is the host's reason.
const workerPatience = time.Minute

// describe sums the status up for people.
func (m *machine) describe() {
	s := m.s
	found := m.mostPressing()
	found.Message = text.Line(found.Message, 2*maxMessage)
	phase := m.phase(found)
	now := metav1.NewTime(m.Now)
	if phase != s.Phase {
		s.Since = &now
	}
	if !found.Found() {
		s.ReasonSince = nil
	} else if s.ReasonSince == nil || found.Code.Class() != s.Reason.Class() {
		s.ReasonSince = &now
	}
	s.Phase, s.Reason, s.ObservedGeneration = phase, found.Code, m.host.Generation
	s.Message = cmp.Or(found.Advice(m.host.Name, m.host.PoolName()), m.activity())

	set := func(kind string, holds bool) {
		fleet.SetCondition(&s.Conditions, metav1.Condition{Type: kind, ObservedGeneration: m.host.Generation}, holds, s.Reason, m.Now)
	}
	set(v1alpha1.ConditionReady, phase == v1alpha1.PhaseReady)
	set(v1alpha1.ConditionUpToDate, fleet.UpToDate(s, m.Pool))
	set(v1alpha1.ConditionReachable, s.Facts != nil && (s.Retry == nil || !s.Retry.Reason.BarsAccess()))
}

func (m *machine) mostPressing() reason.Finding {
	var held, entry, final reason.Finding
	if m.leaving {
		held = m.Verdict.Wait
	}
	if message := m.host.Annotations[v1alpha1.AnnotationEntryError]; message != "" && !m.leaving {
		entry = reason.Finding{Code: reason.InvalidEntry, Message: message}
	} else if err := m.specFault(); err != nil && !m.leaving {
		entry = reason.InvalidEntry.Findingf("%v", err)
	}
	// These already include the last failure, and say more.
	switch m.finding.Code {
	case reason.RemovalBlocked, reason.RebootTimeout, reason.PoolMissing, reason.InMaintenance, reason.WMCORunning:
		final = m.finding
	}
	return cmp.Or(held, entry, final, m.awaitingReplacement(), m.noWorker(), m.firstBoot(), m.lastFailure(), m.stepFinding(), m.standing())
}

func (m *machine) noWorker() reason.Finding {
	if m.WorkerFault.Found() {
		return m.WorkerFault
	}
	op := m.s.Operation
	if op == nil || op.ClaimedAt != nil || !m.reached(op.CreatedAt.Add(workerPatience)) {
		return reason.Finding{}
	}
	if op.Verb == v1alpha1.VerbDrain {
		return reason.NoWorker.Findingf("no drainer has taken the job")
	}
	return reason.NoWorker.Findingf("no configurator of site %s has taken the job", m.host.SiteName())
}

func (m *machine) lastFailure() reason.Finding {
	r := m.s.Retry
	if r == nil || r.Reason == "" || r.Reason.Class() == reason.Waiting || m.expectsSilence() && r.Reason != reason.HostKeyChanged {
		return reason.Finding{}
	}
	found := reason.Finding{Code: r.Reason, Message: r.Message}
	if r.Reason == reason.HostKeyChanged && m.host.Spec.HostKey != "" {
		found.Message += "; the entry's hostKey pins it, so change that"
	}
	return found
}

// stepFinding lets a host's own trouble show while it merely waits its turn.
func (m *machine) stepFinding() reason.Finding {
	if d := m.s.Deferred; d != nil && (!m.finding.Found() || m.finding.Code == reason.AwaitingSlot || m.finding.Code == reason.AwaitingCanary) {
		return reason.Finding{Code: d.Reason, Message: d.Message}
	}
	return m.finding
}

// standing is what remains true of a host between its steps.
func (m *machine) standing() reason.Finding {
	s := m.s
	switch {
	case s.SkippedRevision != "":
		return reason.Skipped.Findingf("the pool goes on to revision %s without this host", s.SkippedRevision)
	case s.Failure != nil:
		return reason.Finding{Code: s.Failure.Reason, Message: s.Failure.Message}
	case s.Task != nil || s.HostID == "" || s.Facts == nil || m.node == nil:
		return m.SourceFault
	case !nodes.Ready(m.node):
		return m.notReady()
	case !s.Facts.Healthy && s.Operation == nil:
		return reason.ServiceFailed.Findingf("%s", cmp.Or(s.Facts.HealthMessage, "the host's services are not healthy"))
	case m.host.Spec.NodeName != "" && m.host.Spec.NodeName != s.NodeName:
		return reason.NodeNameFixed.Findingf("the node joined as %s and cannot become %s", s.NodeName, m.host.Spec.NodeName)
	}
	_, address := chooseNodeIP(m.host.Spec, s.Facts, s.NodeIP)
	return cmp.Or(address, m.SourceFault)
}

var phaseOf = map[v1alpha1.TaskKind]v1alpha1.Phase{
	v1alpha1.TaskJoin:        v1alpha1.PhaseJoining,
	v1alpha1.TaskUpgrade:     v1alpha1.PhaseUpgrading,
	v1alpha1.TaskRollback:    v1alpha1.PhaseRollingBack,
	v1alpha1.TaskReboot:      v1alpha1.PhaseRebooting,
	v1alpha1.TaskMaintenance: v1alpha1.PhaseMaintenance,
	v1alpha1.TaskRestore:     v1alpha1.PhaseNotReady,
}

func (m *machine) phase(found reason.Finding) v1alpha1.Phase {
	s := m.s
	switch {
	case m.leaving:
		return v1alpha1.PhaseRemoving
	case s.HostID == "":
		return unacceptedPhase(found.Code)
	case m.Verdict.Inherits != nil:
		return s.Phase // Its Node comes with the next verdict.
	case m.resuming():
		return v1alpha1.PhaseResuming
	case m.at(v1alpha1.StepHold) && m.node != nil && m.node.Spec.Unschedulable && !m.PodsKnown:
		return s.Phase // A new leader's watch has yet to start.
	case m.in(v1alpha1.TaskMaintenance) && (!m.at(v1alpha1.StepHold) || !m.isDrained()):
		return v1alpha1.PhaseDraining
	case m.in(v1alpha1.TaskRestore) && m.at(v1alpha1.StepRelease) && s.Phase != "":
		return s.Phase
	case s.Task != nil && phaseOf[s.Task.Kind] != "":
		return phaseOf[s.Task.Kind]
	case nodes.Ready(m.node) && !nodes.Joining(m.node) && !nodes.CordonedByUs(m.node):
		return v1alpha1.PhaseReady
	case s.Revision == "" && m.node == nil:
		return v1alpha1.PhasePending
	}
	return v1alpha1.PhaseNotReady
}

func unacceptedPhase(why reason.Code) v1alpha1.Phase {
	switch why {
	case reason.Duplicate:
		return v1alpha1.PhaseDuplicate
	case reason.InvalidEntry, reason.ClonedHost, reason.ForeignCluster, reason.NodeNameTaken, reason.HostKeyChanged, reason.TooManyHosts:
		return v1alpha1.PhaseRefused
	}
	return v1alpha1.PhasePending
}

var activityOf = map[v1alpha1.Step]string{
	v1alpha1.StepProbe:     "looking at the host",
	v1alpha1.StepDecide:    "looking at the host",
	v1alpha1.StepStage:     "sending files and preparing the host",
	v1alpha1.StepDrain:     "evicting pods",
	v1alpha1.StepReboot:    "rebooting",
	v1alpha1.StepAwaitBoot: "waiting for the host to boot",
	v1alpha1.StepActivate:  "starting services",
	v1alpha1.StepRegister:  "waiting for the Node to register",
	v1alpha1.StepSuspend:   "suspending repairs",
	v1alpha1.StepVerify:    "waiting for the node to be healthy",
	v1alpha1.StepSoak:      "checking that the node stays healthy",
	v1alpha1.StepRecheck:   "checking that the node stays healthy",
	v1alpha1.StepRelease:   "putting the node in service",
	v1alpha1.StepClean:     "cleaning the host",
	v1alpha1.StepDelete:    "deleting the Node",
}

func (m *machine) activity() string {
	switch op := m.s.Operation; {
	case m.s.Task != nil:
		return activityOf[m.s.Task.Step]
	case op != nil && op.Verb == v1alpha1.VerbStage:
		return "staging revision " + op.Revision
	case op != nil && op.Verb == v1alpha1.VerbActivate:
		return "applying live changes"
	case op != nil:
		return migrationActivity[op.Verb]
	}
	return ""
}
