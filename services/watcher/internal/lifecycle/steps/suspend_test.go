package steps

import (
	"testing"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
)

func TestSuspend(t *testing.T) {
	check(t, Suspend, table{
		"due":                 {given(inMaintenance), "run Activate while drained"},
		"the agent was told":  {given(inMaintenance, succeeded(v1alpha1.VerbActivate)), "done"},
		"the end was moved":   {given(inMaintenance, asked(v1alpha1.ActionMaintenance, "3h"), succeeded(v1alpha1.VerbActivate)), "repeat"},
		"a pod has landed":    {given(inMaintenance, withPod), "run Drain"},
		"no longer asked for": {nil, "done"},
	})
}

// inMaintenance lasts until the task's deadline.
func inMaintenance(v *hostview.View) {
	v.Status.Task.Kind = v1alpha1.TaskMaintenance
	asked(v1alpha1.ActionMaintenance, v.Status.Task.Deadline.Format(time.RFC3339))(v)
}
