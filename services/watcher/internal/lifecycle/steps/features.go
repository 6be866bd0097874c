package steps

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// Features enables the pool's new Windows features on a drained host, by staging it again. The first staging leaves them out,
// since it reaches every host at once and while its node serves.
var Features = Step{
	Name: v1alpha1.StepFeatures, Activity: "enabling Windows features", Cordon: untilSwitched, Enter: expectFeatures, Run: enableFeatures,
}

// needsFeatures is also true of a reconfiguration, which brings back a feature that someone has disabled.
func needsFeatures(v *hostview.View) bool {
	task := v.Status.Task
	running := v.Revisions[v.Status.Revision]
	if task.Restart {
		running = nil
	}
	return !switched(v) && v.Revisions[task.Revision].AddsFeature(running)
}

func expectFeatures(v *hostview.View, s *v1alpha1.HostStatus) {
	if needsFeatures(v) {
		expectHealth(v, s)
	}
}

func enableFeatures(v *hostview.View) Result {
	if !needsFeatures(v) || v.Succeeded == v1alpha1.VerbStage {
		return done()
	}
	r := run(v, v1alpha1.VerbStage)
	if !wasDraining(v) && activationHasFailed(v) {
		r = r.failing(v.Failed)
	}
	return onDrainedNode(v, r)
}
