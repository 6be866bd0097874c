package steps

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// Clean takes Casement off the host. It comes before the Node is deleted, so that no kubelet registers it again.
var Clean = Step{Name: v1alpha1.StepClean, Activity: "cleaning the host", Cordon: mayRemove, Run: clean}

func clean(v *hostview.View) Result {
	switch {
	case v.Succeeded == v1alpha1.VerbRemove:
		return done()
	case !v.Fleet.MayRemove:
		return Result{Cancel: true}
	case v.Asked(v1alpha1.ActionAbandon):
		return done()
	}
	r := run(v, v1alpha1.VerbRemove)
	// Deleting the pod network may cut the connection once.
	// A jump host's failure shows as itself, since it is no reason to abandon the host.
	retry := v.Status.Retry
	if v.CannotConnect() && !retry.Reason.BlamesJumpHost() && (retry.Reason != reason.ConnectionLost || retry.Attempts > 1) {
		r.Finding = reason.RemovalBlocked.Findingf("the host cannot be cleaned (%s): %s", retry.Reason, retry.Message)
	}
	return onDrainedNode(v, r)
}
