package lifecycle

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/hostfacts"
	"github.com/casement-project/casement/services/watcher/internal/migration"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
	"github.com/casement-project/casement/services/watcher/internal/preflight"
)

const maxMessage = 1000

// recordOutcome takes in how the current operation ended.
func (r *runner) recordOutcome() {
	v, s := r.view, r.view.Status
	op := s.Operation
	if op == nil || op.ClaimedAt == nil {
		return
	}
	if v.Outcome.GetOperation() != op.ID || int64(v.Outcome.GetSequence()) != s.Sequence {
		if v.Quiet {
			s.Operation = nil // The step asks again, under a new ID.
		}
		return
	}
	s.Operation = nil
	if op.Verb == v1alpha1.VerbProbe {
		r.decision.Probed = true
		v.ProbeWanted = false
	}
	failure := failureOf(op, v.Outcome)
	if op.Verb != v1alpha1.VerbDrain && !r.recordHost(failure.Code) {
		return
	}
	if !failure.Found() {
		r.recordSuccess(op)
		return
	}
	if failure.Code == reason.KeyRotationFailed {
		r.recordSuccessButForRotation(op)
	}
	r.afterFailedOperation(op, failure)
}

// recordSuccessButForRotation keeps the count of failed rotations, so that their back-off grows.
func (r *runner) recordSuccessButForRotation(op *v1alpha1.Operation) {
	last := r.view.Status.Retry
	r.recordSuccess(op)
	if last != nil && last.Reason == reason.KeyRotationFailed {
		r.view.Status.Retry = last
	}
}

func failureOf(op *v1alpha1.Operation, outcome *casementv1.Outcome) reason.Finding {
	f := outcome.GetFailure()
	switch code := reason.Code(f.GetReason()); {
	case f != nil && code.Known():
		return reason.Finding{Code: code, Message: text.Line(f.GetMessage(), maxMessage)}
	case f != nil:
		return reason.Finding{Code: reason.AgentFailed, Message: text.Line(f.GetReason()+": "+f.GetMessage(), maxMessage)}
	case outcome.GetFacts() == nil && op.Verb != v1alpha1.VerbDrain && op.Verb != v1alpha1.VerbReboot:
		return reason.NoResult.Findingf("the host reported no facts")
	}
	return reason.Finding{}
}

// recordHost stores what the host said. It reports false if the host has seen work that the record lacks, as after a restore.
func (r *runner) recordHost(failure reason.Code) bool {
	v, s := r.view, r.view.Status
	r.recordHostKey(failure)
	if v.Outcome.GetFacts() == nil || failure.BarsAccess() {
		return true
	}
	r.recordFacts()
	r.recordLoginKey()
	seen := int64(min(v.Outcome.GetFacts().GetSequence(), 1<<62))
	if seen <= s.Sequence {
		return true
	}
	s.Sequence = seen
	if s.HostID == "" || v.In(v1alpha1.TaskRemove) {
		return true
	}
	s.Retry = nil
	s.StagedRevision = ""
	s.Join = nil
	r.endTask()
	return false
}

func (r *runner) recordHostKey(failure reason.Code) {
	v, s := r.view, r.view.Status
	offered := nodes.Fingerprint(v.Outcome.GetHostKey())
	switch {
	case offered == "":
	case failure == reason.HostKeyChanged:
		s.OfferedHostKey = offered
	case v.Outcome.GetFacts() != nil:
		// The configurator took a key that is not the recorded one, so a user put it in the spec.
		if pinned := nodes.Fingerprint(s.HostKey); pinned != "" && pinned != offered {
			if nodes.Fingerprint(v.Host.Spec.HostKey) != offered {
				return
			}
			s.Trusted = true
		}
		s.HostKey = v.Outcome.GetHostKey()
		s.OfferedHostKey = ""
		if failure.BarsAccess() {
			s.OfferedHostKey = offered
		}
	}
}

func (r *runner) recordFacts() {
	v, s := r.view, r.view.Status
	s.Facts = hostfacts.From(v.Outcome)
	if s.HostID == "" && s.Facts.Revision == "" && v.Pool != nil {
		s.Facts.Preflight = preflight.Check(v.Host.Spec, v.Outcome, v.Pool.Revision, v.ServerVersion)
		migration.CheckProof(v, s.Facts)
	}
	r.decision.Contacted = true
	v.Contacted = true
	v.ProbeWanted = false
	if s.HostID != "" {
		s.Trusted = false
	}
	if !s.Facts.RebootPending {
		s.PatchReboots = 0
	}
}

func (r *runner) recordSuccess(op *v1alpha1.Operation) {
	v, s := r.view, r.view.Status
	v.Succeeded = op.Verb
	if v.Retrying(op.Verb) || v.CannotConnect() && op.Verb != v1alpha1.VerbDrain {
		s.Retry = nil
	}
	if op.Verb == v1alpha1.VerbStage {
		r.countResend(op.Revision)
		s.StagedRevision = op.Revision
		s.StagedNeedsReboot = v.Outcome.GetRebootRequired()
	}
}
