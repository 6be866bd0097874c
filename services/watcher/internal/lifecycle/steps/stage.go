package steps

import (
	"cmp"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// Stage sends a joining host its files, unless it runs the revision already.
var Stage = Step{Name: v1alpha1.StepStage, Activity: "sending files and preparing the host", Run: stage}

func stage(v *hostview.View) Result {
	if v.Succeeded == v1alpha1.VerbStage {
		return done()
	}
	if obstacle := joinObstacle(v); obstacle.Found() {
		return Result{Cancel: true, Finding: obstacle}
	}
	if v.Status.Facts.Revision == v.Status.Task.Revision && !lostStagedFiles(v) && !v.Running(v1alpha1.VerbStage) {
		return done()
	}
	if awaitsAdmission(v) {
		return Result{Finding: v.Pool.Admission.Refusal}
	}
	return run(v, v1alpha1.VerbStage)
}

// awaitsAdmission leaves a new host untouched until the cluster is known to admit its test pod.
func awaitsAdmission(v *hostview.View) bool {
	begun := v.HasServed() || v.Running(v1alpha1.VerbStage) || v.Retrying(v1alpha1.VerbStage)
	return !begun && !v.Pool.Admission.Granted()
}

// joinObstacle lets a node that has served join again whatever the network's settings, since it keeps its revision.
// No host joins while its old Node is being deleted: the kubelet would take that one over, and lose it with its pods.
func joinObstacle(v *hostview.View) reason.Finding {
	if v.HasServed() {
		return cmp.Or(v.Pool.Fault, nodes.Terminating(v.Node))
	}
	return cmp.Or(v.Pool.Fault, nodes.Terminating(v.Node), v.Pool.Hold)
}

// lostStagedFiles reports whether an activation found files missing, and they have not been sent again yet.
func lostStagedFiles(v *hostview.View) bool {
	s := v.Status
	return v.Retrying(v1alpha1.VerbStage) || s.Retry != nil && s.Retry.Reason == reason.NotStaged && s.StagedRevision != s.Task.Revision
}
