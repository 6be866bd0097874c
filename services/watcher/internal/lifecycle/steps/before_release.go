package steps

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// BeforeRelease runs the pool's hooks for a node that has passed its checks, or that is given back.
var BeforeRelease = Step{Name: v1alpha1.StepBeforeRelease, Activity: "running hooks", Run: beforeRelease}

func beforeRelease(v *hostview.View) Result {
	if v.Node == nil {
		return repeat()
	}
	r := runHooks(v)
	if r.Outcome != Done {
		return r
	}
	// A node that went down during a long hook has not come through its upgrade.
	if v.In(v1alpha1.TaskUpgrade) && v.Status.Task.Hooks != nil && !nodes.Ready(v.Node) {
		if v.Status.Task.Deadline == nil {
			return Result{}.recording(func(s *v1alpha1.HostStatus) { expectHealth(v, s) })
		}
		return failIfOverdue(v, Result{Finding: v.NodeNotReady()})
	}
	return r.recording(func(s *v1alpha1.HostStatus) { s.BeforeReleaseDue = false })
}

// givesBackWithHooks reports whether a node that is given back has been taken out far enough for its beforeRelease hooks to run.
// With no pool, or while WMCO runs, they stay due.
func givesBackWithHooks(v *hostview.View) bool {
	drainBegan := nodes.CordonedByUs(v.Node) && len(v.Spec.Hooks.BeforeRelease) > 0
	return v.Pool != nil && v.WMCO == "" && (v.Status.BeforeReleaseDue || drainBegan)
}
