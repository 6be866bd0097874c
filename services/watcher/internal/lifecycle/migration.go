package lifecycle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/nodeproof"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

var migrationActivity = map[v1alpha1.Verb]string{
	v1alpha1.VerbSecure: "taking the place of WMCO's daemon",
	v1alpha1.VerbFinish: "deleting WMCO's files",
	v1alpha1.VerbRevert: "restoring WMCO's services",
}

func migrationOf(f *casementv1.Facts) v1alpha1.Migration {
	m := v1alpha1.Migration(f.GetMigration())
	if slices.Contains([]v1alpha1.Migration{v1alpha1.MigrationPending, v1alpha1.MigrationSecured, v1alpha1.MigrationMoved}, m) {
		return m
	}
	return ""
}

// checkProof records which Node a host of WMCO's has shown itself to be. The challenge was the operation's ID.
func (m *machine) checkProof(f *v1alpha1.Facts) {
	checks := m.Outcome.GetFacts().GetChecks()
	node, err := nodeproof.Verify(checks.GetKubeletCertificates(), checks.GetSignature(), m.Outcome.GetOperation(), m.NodeCA, m.Now)
	if f.ProvenNode = node; err != nil {
		f.Preflight = append(f.Preflight, fmt.Sprintf("WMCO configured the host, which cannot show which Node it is: %v", err))
	}
}

// adopt ends the identification of a host that has a Node already. The fleet hands it that Node in the next round.
func (m *machine) adopt() bool {
	n := m.Verdict.Adopts
	m.s.AdoptedNode, m.node = string(n.UID), nil
	m.s.NodeIP, _ = chooseNodeIP(m.host.Spec, m.s.Facts, nodeIP(n))
	m.finish()
	return false
}

// migrate looks after a host that runs WMCO's services. Securing it takes no slot; moving it over is an upgrade.
func (m *machine) migrate() bool {
	pending := m.s.Facts.Migration == v1alpha1.MigrationPending
	if pending || m.liveIsStale() {
		m.run(v1alpha1.VerbSecure, m.Pool.RevisionName())
	}
	switch {
	case pending:
		return false
	case m.node == nil:
		return !m.leaving && m.cancel() && m.beginJoin()
	case m.wanted() != "":
		// A reboot and maintenance both end in a check of Casement's services, so they too wait for the move.
		return m.seekSlot(v1alpha1.TaskUpgrade)
	case nodes.CordonedByUs(m.node):
		return m.cancel() && m.begin(v1alpha1.TaskRestore, v1alpha1.StepRelease, "")
	}
	return m.seekSlot("")
}

// finishMigration has WMCO's files deleted when that is asked for, but only from a node that serves without them.
func (m *machine) finishMigration() {
	switch f := m.s.Facts; {
	case !m.asked(v1alpha1.ActionFinishMigration):
	case f.Migration == "":
		m.handle(v1alpha1.ActionFinishMigration)
	case f.Healthy && nodes.Ready(m.node) && m.s.Failure == nil:
		m.run(v1alpha1.VerbFinish, "")
	}
}

// dropStaleRequests takes off what would otherwise fire by surprise at a later stage.
func (m *machine) dropStaleRequests() {
	s := m.s
	if s.HostID != "" {
		s.LeftToWMCO = false
		m.handle(v1alpha1.ActionStartMigration)
	}
	moveFailed := s.Revision == "" && s.Failure != nil
	if s.HostID == "" || s.Facts == nil || s.Facts.RunsWMCO() || moveFailed || m.asked(v1alpha1.ActionRevertMigration) {
		m.handle(v1alpha1.ActionFinishMigration)
	}
}

// yieldToWMCO reports whether WMCO runs. Then nothing is done to a host, unless a person asks to give it back.
func (m *machine) yieldToWMCO() bool {
	m.dropStaleRequests()
	revert := m.asked(v1alpha1.ActionRevertMigration)
	if m.WMCO == "" {
		if revert {
			m.note(reason.InvalidAction.Findingf("%s waits until WMCO runs, or the host would be adopted again", v1alpha1.ActionRevertMigration))
		}
		return false
	}
	m.s.Wants = ""
	if m.returnNode() || !revert || !m.revert() {
		m.cancel()
		m.note(reason.WMCORunning.Findingf("WMCO runs in namespace %s", m.WMCO))
	}
	m.s.LeftToWMCO = m.s.HostID == ""
	return true
}

// returnNode lifts our cordon from a node that nothing has been done to, and reports whether that is still under way.
func (m *machine) returnNode() bool {
	switch t := m.s.Task; {
	case m.done == v1alpha1.VerbRevert:
		return false
	case t == nil && nodes.CordonedByUs(m.node) && m.s.HostID != "" && m.s.Facts != nil && m.s.Facts.RunsWMCO():
		m.begin(v1alpha1.TaskRestore, v1alpha1.StepRelease, "")
	case t == nil || !t.Kind.Disruptive() && t.Kind != v1alpha1.TaskRemove:
		return false
	case t.Untouched() || m.moveIsOnlyQueued():
		m.giveBack()
	case t.Step != v1alpha1.StepRelease:
		return false
	}
	if !nodes.CordonedByUs(m.node) {
		m.finish()
		return false
	}
	m.Node = m.node.DeepCopy()
	m.Node.Spec.Unschedulable = false
	delete(m.Node.Annotations, v1alpha1.NodeAnnotationCordoned)
	return true
}

// moveIsOnlyQueued reports whether the node is drained, but no worker has yet claimed the first try at its move.
func (m *machine) moveIsOnlyQueued() bool {
	t, op := m.s.Task, m.s.Operation
	return m.at(v1alpha1.StepActivate) && m.s.Facts.RunsWMCO() && m.s.Retry == nil &&
		op != nil && op.ClaimedAt == nil && !op.CreatedAt.After(t.StepStartedAt.Time)
}

// revert reports whether the host is on its way back to WMCO.
func (m *machine) revert() bool {
	switch op := m.s.Operation; {
	case m.s.HostID == "" || m.s.Facts == nil:
		m.handle(v1alpha1.ActionRevertMigration)
		m.handle(v1alpha1.ActionStartMigration)
	case m.done == v1alpha1.VerbRevert:
		m.handle(v1alpha1.ActionRevertMigration)
		m.unmarkNode()
		m.forget()
	case m.s.Facts.Migration == "":
		m.note(reason.InvalidAction.Findingf("the host has none of WMCO's files, so it cannot go back to them"))
	case m.revertObstacle() != "":
		m.note(reason.InvalidAction.Findingf("going back to WMCO ends every pod of node %s, so it waits until you have drained it: %s",
			m.s.NodeName, m.revertObstacle()))
	default:
		if op == nil || op.Verb == v1alpha1.VerbRevert || m.cancel() {
			m.run(v1alpha1.VerbRevert, "")
		}
		return true
	}
	return false
}

// revertObstacle says why the node cannot be taken for drained. It is empty if going back would end no pod.
func (m *machine) revertObstacle() string {
	op := m.s.Operation
	switch {
	case op != nil && op.Verb == v1alpha1.VerbRevert && op.ClaimedAt != nil:
		return "" // A revert that has begun is better finished.
	case m.node == nil || m.s.Facts.RunsWMCO() && m.s.Task == nil:
		return "" // With a task, the move may have begun since the facts were taken.
	case !m.node.Spec.Unschedulable:
		return "it is not cordoned"
	case !m.PodsKnown:
		return "its pods have not been listed yet"
	case len(m.Pods) > 0:
		return "it still runs " + slices.Min(m.Pods)
	}
	return ""
}

// unmarkNode takes Casement's own labels off the Node. A cordon stays, for WMCO to lift.
func (m *machine) unmarkNode() {
	if m.node == nil {
		return
	}
	n := m.node.DeepCopy()
	for key := range n.Labels {
		if strings.HasPrefix(key, "node-restriction.kubernetes.io/casement-") || key == v1alpha1.NodeLabelExporter {
			delete(n.Labels, key)
		}
	}
	delete(n.Annotations, v1alpha1.NodeAnnotationCordoned)
	m.Node, m.NodeFirst = n, true
}
