package lifecycle

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// beginJoin makes a node of the host, for the first time or because its Node, certificate or files are gone.
func (m *machine) beginJoin() bool {
	revision := m.s.Revision
	if m.Revisions[revision] == nil {
		revision = m.Verdict.JoinRevision
	}
	step := v1alpha1.StepStage
	if m.s.Facts.Revision == revision {
		step = v1alpha1.StepActivate
	}
	return m.begin(v1alpha1.TaskJoin, step, revision)
}

// join is Stage, with a Reboot if Windows needs one, then Activate, Register, Verify and Release.
func (m *machine) join() bool {
	t := m.s.Task
	if m.leaving || m.Verdict.NameTaken {
		if !m.cancel() {
			return false
		}
		m.s.Join = nil
		return m.finish()
	}
	// A first join follows the pool, which may have been corrected because this very join failed.
	if m.Revisions[m.s.Revision] == nil && t.Revision != m.Verdict.JoinRevision && !m.at(v1alpha1.StepRelease) && m.cancel() {
		t.Revision = m.Verdict.JoinRevision
		return m.goTo(v1alpha1.StepStage)
	}
	if obstacle := m.joinObstacle(); obstacle.Found() && (t.Step == v1alpha1.StepStage || t.Step == v1alpha1.StepActivate) && m.done == "" {
		m.note(obstacle)
		m.cancel()
		return false
	}

	switch t.Step {
	case v1alpha1.StepStage:
		return m.await(v1alpha1.VerbStage) && m.afterStage()
	case v1alpha1.StepReboot, v1alpha1.StepAwaitBoot:
		return m.rebooted() && m.goTo(v1alpha1.StepStage)
	case v1alpha1.StepActivate:
		if m.failed.Code == reason.NotStaged {
			return m.goTo(v1alpha1.StepStage)
		}
		m.s.NodeIP, _ = chooseNodeIP(m.host.Spec, m.s.Facts, m.s.NodeIP)
		if !m.await(v1alpha1.VerbActivate) {
			return false
		}
		m.setDeadline(m.spec.HealthTimeout())
		return m.goTo(v1alpha1.StepRegister)
	case v1alpha1.StepRegister:
		return m.register()
	case v1alpha1.StepVerify:
		return m.awaitReady()
	default:
		if m.node == nil {
			return m.goTo(v1alpha1.StepActivate)
		}
		m.s.Revision = t.Revision
		// The node already serves; this last look records the certificate that it got.
		return m.released() && (m.s.Facts.CertificateExpires != nil || m.failed.Found() || m.await(v1alpha1.VerbProbe)) && m.finish()
	}
}

// joinObstacle lets a node that has served join again whatever the network's settings, since it keeps its revision.
func (m *machine) joinObstacle() reason.Finding {
	if m.Revisions[m.s.Revision] != nil {
		return m.Pool.Fault
	}
	return cmp.Or(m.Pool.Fault, m.Pool.Hold)
}

func (m *machine) afterStage() bool {
	if !m.s.StagedNeedsReboot {
		return m.goTo(v1alpha1.StepActivate)
	}
	m.beginReboot()
	return true
}

// register waits for the kubelet to use its new certificate, and then revokes the token.
func (m *machine) register() bool {
	if m.node != nil && m.leaseRenewed() {
		m.s.Join, m.s.Deferred = nil, nil
		return m.goTo(v1alpha1.StepVerify)
	}
	if !m.overdue() {
		return false
	}
	cause := "the kubelet has not asked for a certificate, or csr-approver has not seen the request"
	if m.s.Join != nil && m.s.Join.SpentBy != "" {
		cause = "the kubelet's certificate request was vouched for"
	}
	m.s.Deferred = &v1alpha1.Retry{
		Verb: v1alpha1.VerbActivate, Reason: reason.NodeNotRegistered, At: metav1.NewMicroTime(m.Now),
		Message: "node " + m.s.NodeName + " did not register within " + m.spec.HealthTimeout().String() + ": " + cause,
	}
	m.s.Join = nil
	return m.goTo(v1alpha1.StepActivate)
}

func (m *machine) awaitReady() bool {
	switch {
	case m.node == nil:
		return m.cancel() && m.goTo(v1alpha1.StepActivate)
	case m.nodeReady() && m.s.Facts.Healthy && !m.cloudTokenDue():
		return m.cancel() && m.goTo(v1alpha1.StepRelease)
	case m.nodeReady() && !m.liveIsStale():
		m.poll() // Services that follow the pod network, such as kube-proxy, start after the activation.
	}
	// The network plugin's image may need the very mirror that was just added.
	if m.liveIsStale() {
		m.run(v1alpha1.VerbActivate, m.s.Task.Revision)
	}
	if m.overdue() {
		m.note(m.notReady())
	}
	return false
}

func (m *machine) notReady() reason.Finding {
	cause := nodes.ReadyCondition(m.node).Message
	if f := m.s.Facts; f != nil && !f.Healthy {
		cause = cmp.Or(f.HealthMessage, cause)
	}
	return reason.NodeNotReady.Findingf("node %s is not Ready: %s", m.s.NodeName, cmp.Or(cause, "it gives no cause"))
}
