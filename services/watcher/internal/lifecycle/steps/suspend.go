package steps

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

// Suspend tells the agent to repair nothing until the maintenance ends.
var Suspend = Step{Name: v1alpha1.StepSuspend, Activity: "suspending repairs", Cordon: onceContacted, Run: suspend}

func suspend(v *hostview.View) Result {
	maintenance := v.Maintenance()
	switch {
	case !maintenance.Due:
		return done()
	case endHasMoved(v, maintenance):
		return repeat().recording(func(s *v1alpha1.HostStatus) { s.Task.Deadline = new(metav1.NewTime(maintenance.End)) })
	}
	return onDrainedNode(v, await(v, v1alpha1.VerbActivate))
}

// endHasMoved reports whether the task's deadline, which is what the agent is told, is not the end that is asked for.
func endHasMoved(v *hostview.View, maintenance hostview.Maintenance) bool {
	deadline := v.Status.Task.Deadline
	return deadline == nil || !deadline.Time.Equal(maintenance.End)
}
