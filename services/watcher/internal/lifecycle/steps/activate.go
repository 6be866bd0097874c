package steps

import (
	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// Activate switches a drained host to the task's revision.
var Activate = Step{
	Name: v1alpha1.StepActivate, Activity: "starting services", Cordon: untilSwitched, Enter: expectHealth, Run: activateDrained,
}

// ActivateAfterMaintenance starts what the patching tool left stopped. It restarts nothing, so it needs no drain.
var ActivateAfterMaintenance = Step{
	Name: v1alpha1.StepActivate, Activity: "starting services", Cordon: onceContacted, Enter: expectBoot, Run: activate,
}

// ActivateNewHost starts a joining host's services, with a join token.
var ActivateNewHost = Step{Name: v1alpha1.StepActivate, Activity: "starting services", Cordon: switchesOurNode, Run: activateNewHost}

// maxActivations is how many may end with a dead service, files gone or a setting refused before the deadline is not waited for.
const maxActivations = 3

func expectHealth(v *hostview.View, s *v1alpha1.HostStatus) { s.Task.Deadline = healthDeadline(v) }

// expectBoot allows for a patching tool that has left the host booting.
func expectBoot(v *hostview.View, s *v1alpha1.HostStatus) {
	s.Task.Deadline = v.DeadlineIn(v.Spec.RebootTimeout())
}

func thenExpectHealth(v *hostview.View, r Result) Result {
	if r.Outcome != Done {
		return r
	}
	return r.recording(func(s *v1alpha1.HostStatus) { expectHealth(v, s) })
}

func untilSwitched(v *hostview.View) bool { return v.Contacted && !switched(v) }

// switched reports whether an upgrade's activation would restart nothing that runs, as when its record is a restored one.
// A rollback cannot tell, since the facts may be from before the failed upgrade.
func switched(v *hostview.View) bool {
	task := v.Status.Task
	return task.Kind == v1alpha1.TaskUpgrade && !task.Restart && v.Status.Facts.Revision == task.Revision
}

func activateDrained(v *hostview.View) Result {
	switch {
	case switched(v):
		return activate(v)
	case v.Drained() && wasDraining(v):
		return onDrainedNode(v, run(v, v1alpha1.VerbActivate)).recording(func(s *v1alpha1.HostStatus) { expectHealth(v, s) })
	case wasDraining(v):
		return drainAgain(v)
	}
	return onDrainedNode(v, activate(v))
}

func activate(v *hostview.View) Result {
	r := thenExpectHealth(v, await(v, v1alpha1.VerbActivate))
	if lostStagedFiles(v) && r.Outcome != Done {
		r = run(v, v1alpha1.VerbStage)
		if revision := v.Status.Task.Revision; v.ResendLimitReached(revision) {
			return r.failing(reason.FilesMissing.Findingf("the files of revision %s keep vanishing", revision))
		}
	}
	if activationHasFailed(v) {
		return r.failing(v.Failed)
	}
	return r
}

// activationHasFailed counts only the host's own failures: time spent waiting for a worker, key or jump host is no fault of the revision.
func activationHasFailed(v *hostview.View) bool {
	code := v.Failed.Code
	lasting := code == reason.ServiceFailed || code == reason.NotStaged || code == reason.HostSettingFailed
	if lasting && v.Status.Retry.Attempts >= maxActivations {
		return true
	}
	return v.Failed.Found() && code.Class() != reason.Waiting && v.Overdue() && !v.LacksAccess()
}

func activateNewHost(v *hostview.View) Result {
	if v.Succeeded == v1alpha1.VerbActivate {
		return done()
	}
	if obstacle := joinObstacle(v); obstacle.Found() {
		return Result{Cancel: true, Finding: obstacle}
	}
	if v.Failed.Code == reason.NotStaged {
		return repeat()
	}
	r := run(v, v1alpha1.VerbActivate)
	if switchesOurNode(v) {
		r = onDrainedNode(v, r)
	}
	return r.recording(func(s *v1alpha1.HostStatus) {
		s.NodeIP, _ = nodes.ChooseIP(v.Host.Spec, s.Facts, s.NodeIP)
	})
}

// switchesOurNode reports whether a join would change the revision of a live node that Casement had drained, as when a removal
// that cut an upgrade short is itself turned round. Someone may have uncordoned it since.
func switchesOurNode(v *hostview.View) bool {
	runs := v.Status.Facts.Revision
	return v.Contacted && nodes.CordonedByUs(v.Node) && nodes.Ready(v.Node) && runs != "" && runs != v.Status.Task.Revision
}
