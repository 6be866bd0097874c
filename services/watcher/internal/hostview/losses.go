package hostview

import (
	"strings"
	"time"

	"github.com/casement-project/casement/api/v1alpha1/reason"
)

const (
	// maxResends is how often in a row a host is sent what it keeps losing, before resendRest must pass.
	maxResends = 5
	resendRest = time.Hour
)

// Resends counts how often in a row the host has been sent a revision again. A rest, or a change that may be a cure, ends the run.
func (v *View) Resends(revision string) int32 {
	sent := v.Status.Resent
	if sent == nil || sent.Revision != revision || v.Reached(sent.At.Add(resendRest)) || sent.Inputs != v.RetryInputs() {
		return 0
	}
	return sent.Count
}

// ResendLimitReached reports whether the host has lost a revision's files too often to be sent them soon.
func (v *View) ResendLimitReached(revision string) bool { return v.Resends(revision) >= maxResends }

// ResendAt is when the host may be sent a revision again. It is zero if there is nothing to wait out.
func (v *View) ResendAt(revision string) time.Time {
	switch count := v.Resends(revision); {
	case count == 0:
		return time.Time{}
	case count < maxResends:
		return v.Status.Resent.At.Add(time.Second << count)
	}
	return v.Status.Resent.At.Add(resendRest)
}

// LostFiles names the binaries that the host runs without, or that its task keeps finding gone.
func (v *View) LostFiles() reason.Finding {
	s := v.Status
	switch {
	case s.Task != nil && s.Retry != nil && s.Retry.Reason == reason.NotStaged && v.Resends(s.Task.Revision) > 0:
		return v.afterResends(s.Task.Revision, reason.FilesMissing.Findingf("%s", s.Retry.Message))
	case len(s.Facts.MissingFiles) > 0 && (s.Task == nil || !s.Facts.Healthy):
		found := reason.FilesMissing.Findingf("the host has lost %s", strings.Join(s.Facts.MissingFiles, ", "))
		return v.afterResends(s.Facts.Revision, found)
	}
	return reason.Finding{}
}

// LostState says that the agent has lost its state, and what keeps that from being rebuilt.
func (v *View) LostState() reason.Finding {
	s := v.Status
	if !s.Facts.StateLost {
		return reason.Finding{}
	}
	found := reason.StateLost.Findingf("the agent's state.json is damaged or gone")
	switch {
	case s.Retry != nil && s.Retry.Reason == reason.RevisionMismatch:
		found.Message += ", and cannot be rebuilt while the node serves: " + s.Retry.Message
	case s.Task == nil && !v.HasServed():
		found.Message += ", and the cluster has no record of the revision that the host runs"
	}
	return v.afterResends(s.Revision, found)
}

func (v *View) afterResends(revision string, found reason.Finding) reason.Finding {
	if !v.ResendLimitReached(revision) {
		return found
	}
	return found.Code.Findingf("%s; it has been repaired %d times in a row, so the next try is at %s",
		found.Message, maxResends, v.ResendAt(revision).UTC().Format(time.RFC3339))
}
