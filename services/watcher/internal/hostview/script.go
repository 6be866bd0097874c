package hostview

import (
	"github.com/casement-project/casement/api/v1alpha1"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// ScriptRuns reports whether one of the pool's scripts is running on the host, and still has time to end.
func (v *View) ScriptRuns() bool {
	if !v.At(v1alpha1.StepScripts) || v.Status.Task.Script == nil || v.Overdue() {
		return false
	}
	if v.Succeeded == v1alpha1.VerbScript {
		return v.Outcome.GetScript().GetState() == casementv1.ScriptState_SCRIPT_STATE_RUNNING
	}
	return v.Status.Task.Script.Phase == v1alpha1.ScriptRunning
}
