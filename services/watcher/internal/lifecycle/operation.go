package lifecycle

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

const maxMessage = 1000

// await has a verb carried out, and reports whether it has just succeeded.
func (m *machine) await(verb v1alpha1.Verb) bool {
	if m.done == verb {
		m.done = ""
		return true
	}
	m.run(verb, m.s.Task.Revision)
	return false
}

// run records an operation, unless one is under way or a failed one must wait.
func (m *machine) run(verb v1alpha1.Verb, revision string) {
	m.needed = append(m.needed, verb)
	if m.s.Operation != nil || len(m.needed) > 1 {
		return
	}
	if r := m.s.Retry; r != nil && r.Inputs == m.inputs() && !m.reached(r.At.Time) {
		return
	}
	m.s.Operation = &v1alpha1.Operation{ID: m.NewID(), Verb: verb, Revision: revision, CreatedAt: metav1.NewTime(m.Now)}
}

// cancel drops the operation, unless a worker is changing the host in a way that is better finished.
func (m *machine) cancel() bool {
	if !m.canCancel() {
		return false
	}
	m.s.Operation = nil
	return true
}

func (m *machine) canCancel() bool {
	op := m.s.Operation
	return op == nil || op.ClaimedAt == nil || op.Verb != v1alpha1.VerbActivate && op.Verb != v1alpha1.VerbReboot && op.Verb != v1alpha1.VerbRemove
}

// poll probes again and again, more slowly the longer the step lasts.
func (m *machine) poll() {
	if m.done != "" {
		m.done = ""
		m.s.Retry = &v1alpha1.Retry{Verb: v1alpha1.VerbProbe, At: metav1.NewMicroTime(m.Now.Add(m.pollDelay())), Inputs: m.inputs()}
	}
	m.run(v1alpha1.VerbProbe, "")
}

func (m *machine) pollDelay() time.Duration {
	return min(max(m.Now.Sub(m.s.Task.StepStartedAt.Time)/4, 250*time.Millisecond), 15*time.Second)
}

// inputs digests what a person might change to cure a failure.
func (m *machine) inputs() string {
	var generation int64
	var revision, live string
	if m.Pool != nil && m.Pool.Live != nil {
		generation, revision, live = m.Pool.Pool.Generation, m.Pool.RevisionName(), m.Pool.Live.Hash("")
	}
	sum := sha256.Sum256(fmt.Append(nil, m.host.Generation, generation, revision, live, m.LoginKey))
	return hex.EncodeToString(sum[:4])
}

// absorb takes in how the current operation ended.
func (m *machine) absorb() {
	op, o := m.s.Operation, m.Outcome
	if op == nil {
		return
	}
	if o == nil || op.ClaimedAt == nil || o.GetOperation() != op.ID || int64(o.GetSequence()) != m.s.Sequence {
		if m.Quiet && op.ClaimedAt != nil {
			m.s.Operation = nil // The step asks again, under a new ID.
		}
		return
	}
	m.s.Operation, m.Probed = nil, op.Verb == v1alpha1.VerbProbe
	m.ProbeWanted = m.ProbeWanted && !m.Probed
	failure := m.failureOf(op)
	if op.Verb != v1alpha1.VerbDrain {
		m.absorbHostKey(failure.Code)
	}
	if o.GetFacts() != nil && op.Verb != v1alpha1.VerbDrain && !failure.Code.BarsAccess() && !m.absorbFacts() {
		return
	}
	if !failure.Found() || failure.Code == reason.KeyRotationFailed {
		m.succeed(op)
	}
	if failure.Found() {
		m.fail(op, failure)
	}
}

func (m *machine) failureOf(op *v1alpha1.Operation) reason.Finding {
	f := m.Outcome.GetFailure()
	switch {
	case f != nil && reason.Code(f.GetReason()).Known():
		return reason.Finding{Code: reason.Code(f.GetReason()), Message: text.Line(f.GetMessage(), maxMessage)}
	case f != nil:
		return reason.Finding{Code: reason.AgentFailed, Message: text.Line(f.GetReason()+": "+f.GetMessage(), maxMessage)}
	case m.Outcome.GetFacts() == nil && op.Verb != v1alpha1.VerbDrain && op.Verb != v1alpha1.VerbReboot:
		return reason.NoResult.Findingf("the host reported no facts")
	}
	return reason.Finding{}
}

func (m *machine) absorbHostKey(failure reason.Code) {
	offered := nodes.Fingerprint(m.Outcome.GetHostKey())
	switch {
	case offered == "":
	case failure == reason.HostKeyChanged:
		m.s.OfferedHostKey = offered
	case m.Outcome.GetFacts() != nil:
		// The configurator took a key that is not the recorded one, so a person put it in the spec.
		if pinned := nodes.Fingerprint(m.s.HostKey); pinned != "" && pinned != offered {
			if nodes.Fingerprint(m.host.Spec.HostKey) != offered {
				return
			}
			m.s.Trusted = true
		}
		m.s.HostKey, m.s.OfferedHostKey = m.Outcome.GetHostKey(), ""
		if failure.BarsAccess() {
			m.s.OfferedHostKey = offered
		}
	}
}

// absorbFacts reports false if the host has seen work that the record lacks, as after a restore.
func (m *machine) absorbFacts() bool {
	m.s.Facts = m.facts()
	m.Contacted, m.Work.Contacted, m.ProbeWanted = true, true, false
	if m.s.HostID != "" {
		m.s.Trusted = false
	}
	if !m.s.Facts.RebootPending {
		m.s.PatchReboots = 0
	}
	seen := int64(min(m.Outcome.GetFacts().GetSequence(), 1<<62))
	if seen <= m.s.Sequence {
		return true
	}
	m.s.Sequence = seen
	if m.s.HostID == "" || m.in(v1alpha1.TaskRemove) {
		return true
	}
	m.s.Retry, m.s.StagedRevision, m.s.Join = nil, "", nil
	m.finish()
	return false
}

func (m *machine) succeed(op *v1alpha1.Operation) {
	m.done = op.Verb
	if r := m.s.Retry; r != nil && (r.Verb == op.Verb || r.Reason.BarsAccess() && op.Verb != v1alpha1.VerbDrain) {
		m.s.Retry = nil
	}
	if op.Verb == v1alpha1.VerbStage {
		m.s.StagedRevision, m.s.StagedNeedsReboot = op.Revision, m.Outcome.GetRebootRequired()
	}
	// Two agent versions, or a host that does not keep what it is sent, must not cause a busy loop.
	if (op.Verb == v1alpha1.VerbActivate || op.Verb == v1alpha1.VerbSecure) && m.s.Task == nil && m.liveIsStale() {
		m.s.Retry = &v1alpha1.Retry{Verb: op.Verb, At: metav1.NewMicroTime(m.Now.Add(2 * time.Second)), Inputs: m.inputs()}
	}
}

func (m *machine) fail(op *v1alpha1.Operation, failure reason.Finding) {
	m.failed = failure
	switch failure.Code {
	case reason.Interrupted:
		return
	case reason.NotStaged:
		m.s.StagedRevision = ""
	case reason.WrongHost, reason.ClonedHost, reason.ForeignCluster:
		if (m.s.Trusted || failure.Code == reason.WrongHost && m.mintedInVain()) && !m.leaving {
			m.forget()
			return
		}
	}
	attempts := int32(1)
	if r := m.s.Retry; r != nil && r.Verb == op.Verb {
		attempts += r.Attempts
	}
	delay := min(time.Second<<min(attempts-1, 6), time.Minute)
	if m.expectsSilence() {
		delay = m.pollDelay()
	} else if attempts > 20 {
		delay = 5 * time.Minute // Hosts that are long dead must not keep the workers busy.
	}
	m.s.Retry = &v1alpha1.Retry{
		Verb: op.Verb, Reason: failure.Code, Message: cmp.Or(failure.Message, string(failure.Code)),
		Attempts: attempts, At: metav1.NewMicroTime(m.Now.Add(delay)), Inputs: m.inputs(),
	}
}

// expectsSilence reports whether the host may be in the middle of a boot.
func (m *machine) expectsSilence() bool {
	t := m.s.Task
	return m.inFirstBoot() || t != nil && t.Deadline != nil && m.Now.Before(t.Deadline.Time) &&
		(t.Step == v1alpha1.StepReboot || t.Step == v1alpha1.StepAwaitBoot || t.Kind == v1alpha1.TaskReboot && t.Reboots > 0)
}

// dropNeedlessRetry forgets the failure of something that is no longer wanted.
func (m *machine) dropNeedlessRetry() {
	if r := m.s.Retry; r != nil && !r.Reason.BarsAccess() && !slices.Contains(m.needed, r.Verb) {
		m.s.Retry = nil
		if m.s.Operation == nil && len(m.needed) > 0 {
			m.reached(m.Now.Add(time.Millisecond)) // It was holding something else up.
		}
	}
}
