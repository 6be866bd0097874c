package steps

import (
	"cmp"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// Clean takes Casement off the host. It comes before the Node is deleted, so that no kubelet registers it again.
var Clean = Step{Name: v1alpha1.StepClean, Activity: "cleaning the host", Cordon: mayRemove, Run: clean}

// registrationTime is how long a kubelet that has just started may take to register its Node.
const registrationTime = time.Minute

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
	if wait, waits := awaitUnknownNode(v); waits {
		wait.Finding = cmp.Or(r.Finding, wait.Finding)
		return wait
	}
	return onDrainedNode(v, r)
}

// awaitUnknownNode holds back the cleaning of a host whose own Node is gone, while pods may run there under another.
// Unlike Casement's, WMCO's kubelet registers a Node that takes pods at once and does not show whose it is.
func awaitUnknownNode(v *hostview.View) (r Result, waits bool) {
	facts := v.Status.Facts
	mayRegister := v.Node == nil && facts != nil && facts.RunsWMCO()
	switch {
	case !v.CanCancel() || !mayRegister && !v.Fleet.NameTaken:
		return r, false
	case v.CannotConnect():
		r = run(v, v1alpha1.VerbProbe) // A host that comes back has just started its kubelet.
		r.Cancel = !v.Running(v1alpha1.VerbProbe)
		return r, true
	case v.Fleet.NameTaken:
		why := reason.NodeNameTaken.Findingf("a Node named %s exists that Casement may not drain, and its pods may run on this host",
			v.Status.NodeName)
		return Result{Cancel: true, Finding: why}, true
	case facts.KubeletStarted == nil:
		return r, false
	}
	until := facts.KubeletStarted.Add(registrationTime)
	clockIsAhead := facts.KubeletStarted.After(v.Now.Add(registrationTime))
	return Result{Cancel: true, Until: until}, !v.Reached(until) && !clockIsAhead
}
