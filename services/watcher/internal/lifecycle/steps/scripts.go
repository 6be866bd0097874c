package steps

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/internal/text"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

const (
	scriptsActivity = "running the pool's scripts"
	// minScriptPause comes before the first poll of a phase.
	minScriptPause = 250 * time.Millisecond
)

// Scripts runs, on a drained host, each script that the host reports as pending, with the reboot that it may ask for.
var Scripts = Step{Name: v1alpha1.StepScripts, Activity: scriptsActivity, Cordon: onceContacted, Run: scriptsOnDrainedNode}

// ScriptsOfNewHost does the same while the joining taint keeps workloads away.
var ScriptsOfNewHost = Step{Name: v1alpha1.StepScripts, Activity: scriptsActivity, Cordon: rejoinsDrained, Run: scriptsOfNewHost}

// ScriptActivity names the script that a task is at. It is empty if there is none.
func ScriptActivity(task *v1alpha1.Task) string {
	switch script := task.Script; {
	case script == nil || task.Step != v1alpha1.StepScripts:
		return ""
	case script.Phase == v1alpha1.ScriptRebooting || script.Phase == v1alpha1.ScriptBooting:
		return "rebooting for script " + script.Name
	default:
		return "running script " + script.Name
	}
}

func scriptsOnDrainedNode(v *hostview.View) Result {
	r := runScripts(v)
	if len(r.Operations) == 0 || r.Operations[0].Verb == v1alpha1.VerbProbe {
		return r
	}
	return onDrainedNode(v, r)
}

func rejoinsDrained(v *hostview.View) bool { return v.Contacted && nodes.CordonedByUs(v.Node) }

func scriptsOfNewHost(v *hostview.View) Result {
	switch {
	case v.Node == nil:
		return done() // The next step starts the join over.
	case nodes.Joining(v.Node):
		return runScripts(v)
	case nodes.CordonedByUs(v.Node):
		return scriptsOnDrainedNode(v)
	case v.Status.Revision == "":
		return runScripts(v) // Someone has lifted the taint of a node that has never been put in service.
	}
	return done() // It joins again only for a new certificate, and may have pods.
}

func runScripts(v *hostview.View) Result {
	task := v.Status.Task
	revision := v.Revisions[task.Revision]
	switch {
	case revision == nil || len(revision.Scripts) == 0:
		return done()
	case task.Script != nil && v.AwaitsBoot():
		return rebootForScript(v)
	case v.Status.Facts.Revision != task.Revision:
		return failIfOverdue(v, poll(v)) // A host that has lost its state cannot say what is pending until it is repaired.
	}
	pending := v.Status.Facts.PendingScripts
	next := slices.IndexFunc(revision.Scripts, func(s plan.Script) bool { return slices.Contains(pending, s.HostName()) })
	switch {
	case next >= 0:
		return runScript(v, revision.Scripts[next])
	case task.Script == nil:
		return done()
	}
	return done().recording(func(s *v1alpha1.HostStatus) {
		s.Task.Script = nil
		expectHealth(v, s)
	})
}

func runScript(v *hostview.View, script plan.Script) Result {
	attempt, settings := v.Status.Task.Script, v.Pool.ScriptSettings(script)
	switch {
	case settings.Err != nil:
		r := Result{Cancel: true, Finding: reason.PoolInvalid.Findingf("script %s cannot run: %v", script.Name, settings.Err)}
		if v.Overdue() {
			return r.failing(r.Finding)
		}
		return r
	case attempt == nil || attempt.Name != script.Name:
		begun := v1alpha1.ScriptAttempt{Name: script.Name, ID: v.NewID(), Phase: v1alpha1.ScriptStarting}
		return run(v, v1alpha1.VerbScript).recording(func(s *v1alpha1.HostStatus) {
			s.Task.Script = &begun
			enterScriptPhase(v, s, begun.Phase, v.DeadlineIn(v.Spec.HealthTimeout()))
		})
	case attempt.Phase == v1alpha1.ScriptFailed:
		return Result{}.failing(reason.Finding{Code: reason.ScriptFailed, Message: attempt.Message})
	case v.Succeeded == v1alpha1.VerbScript:
		return afterScriptReport(v, v.DeadlineIn(settings.Timeout+v.Spec.HealthTimeout()))
	case v.Failed.Found() && !wasDraining(v) && activationHasFailed(v):
		return run(v, v1alpha1.VerbScript).failing(v.Failed)
	}
	return run(v, v1alpha1.VerbScript)
}

// afterScriptReport acts on what the host has just said of a script that is still pending. The host enforces its timeout,
// and deadline is for a host that fails to.
func afterScriptReport(v *hostview.View, deadline *metav1.Time) Result {
	attempt, report := v.Status.Task.Script, v.Outcome.GetScript()
	phase := v1alpha1.ScriptRunning
	switch report.GetState() {
	case casementv1.ScriptState_SCRIPT_STATE_FAILED:
		return scriptFailed(v, report.GetMessage())
	case casementv1.ScriptState_SCRIPT_STATE_NEEDS_REBOOT:
		return run(v, v1alpha1.VerbReboot).recording(func(s *v1alpha1.HostStatus) {
			// Each script asks once, so MaxReboots has no loop to end.
			s.Task.BootID, s.Task.Reboots = s.Facts.BootID, max(s.Task.Reboots, 1)
			enterScriptPhase(v, s, v1alpha1.ScriptRebooting, v.DeadlineIn(v.Spec.RebootTimeout()))
		})
	case casementv1.ScriptState_SCRIPT_STATE_WAITING:
		phase = v1alpha1.ScriptWaiting
	}
	r := run(v, v1alpha1.VerbScript)
	r.Pause = v.PollInterval()
	switch {
	case phase != attempt.Phase:
		r.Pause = minScriptPause
		return r.recording(func(s *v1alpha1.HostStatus) { enterScriptPhase(v, s, phase, deadline) })
	case !v.Overdue():
		return r
	case phase == v1alpha1.ScriptWaiting:
		other := text.Line(report.GetMessage(), maxMessage)
		return r.failing(reason.ScriptFailed.Findingf("script %s cannot start, since %s still runs", attempt.Name, other))
	}
	return r.failing(reason.ScriptFailed.Findingf("script %s has not ended long after its timeout", attempt.Name))
}

// scriptFailed keeps the failure, since only a person can know whether the script may be run again.
// The deadline ends, so that a corrected pool can take over from the task.
func scriptFailed(v *hostview.View, how string) Result {
	cause := reason.ScriptFailed.Findingf("script %s %s", v.Status.Task.Script.Name, text.Line(how, maxMessage))
	return Result{}.failing(cause).recording(func(s *v1alpha1.HostStatus) {
		s.Task.Script.Message = cause.Message
		enterScriptPhase(v, s, v1alpha1.ScriptFailed, v.DeadlineIn(0))
	})
}

func rebootForScript(v *hostview.View) Result {
	booting := v.Status.Task.Script.Phase == v1alpha1.ScriptBooting
	switch {
	case booting && requestWasLost(v):
		return run(v, v1alpha1.VerbReboot)
	case booting:
		return countScriptRebootTimeout(v, pollForBoot(v))
	case v.Succeeded == v1alpha1.VerbReboot:
		r := run(v, v1alpha1.VerbProbe)
		r.Pause = minScriptPause
		deadline := v.DeadlineIn(v.Spec.RebootTimeout())
		return r.recording(func(s *v1alpha1.HostStatus) { enterScriptPhase(v, s, v1alpha1.ScriptBooting, deadline) })
	}
	return countScriptRebootTimeout(v, reboot(v))
}

// countScriptRebootTimeout leaves out a join, whose failures halt nothing.
func countScriptRebootTimeout(v *hostview.View, r Result) Result {
	if v.In(v1alpha1.TaskJoin) {
		return r
	}
	return countTimeout(v, r)
}

// enterScriptPhase starts the step's clock again, which paces the polls.
func enterScriptPhase(v *hostview.View, s *v1alpha1.HostStatus, phase v1alpha1.ScriptPhase, deadline *metav1.Time) {
	s.Task.Script.Phase = phase
	s.Task.Deadline = deadline
	s.Task.StepStartedAt = metav1.NewMicroTime(v.Now)
}
