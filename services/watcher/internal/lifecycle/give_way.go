package lifecycle

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle/steps"
)

// downloadsInVain reports whether the host's operation waits for a download, and something else is wanted first,
// as when the pool has been corrected. Such an operation has not touched the host.
func downloadsInVain(v *hostview.View, wanted []steps.Operation) bool {
	if !v.SlowDownload().Found() {
		return false
	}
	op := v.Status.Operation
	return len(wanted) == 0 || wanted[0].Verb != op.Verb || wanted[0].Revision != op.Revision
}

// heldByBackoff reports whether an operation must wait out the last failure or loss. An idle host that answers
// is probed whatever else fails, and gets live changes though its next revision cannot be staged.
func heldByBackoff(v *hostview.View, next steps.Operation) bool {
	retry := v.Status.Retry
	switch {
	case next.Verb == v1alpha1.VerbStage && !v.Reached(v.ResendAt(next.Revision)):
		return true
	case !v.BacksOff(retry):
		return false
	case v.Status.Task != nil || v.CannotConnect() || retry.Verb == next.Verb:
		return true
	}
	return retry.Verb != v1alpha1.VerbStage && next.Verb != v1alpha1.VerbProbe
}
