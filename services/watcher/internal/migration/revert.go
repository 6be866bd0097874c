package migration

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/lifecycle/steps"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// Notice says why a request to go back is not acted on while WMCO is stopped.
func Notice(v *hostview.View) reason.Finding {
	if !v.Asked(v1alpha1.ActionRevertMigration) {
		return reason.Finding{}
	}
	return reason.InvalidAction.Findingf("%s waits until WMCO runs, or the host would be adopted again", v1alpha1.ActionRevertMigration)
}

// Preempt applies while WMCO runs. Then nothing is done to a host, but to give it or its node back.
func Preempt(v *hostview.View) (steps.Directive, bool) {
	if !Frozen(v) {
		return steps.Directive{}, false
	}
	running := runsIn(v.WMCO)
	if v.Succeeded != v1alpha1.VerbRevert {
		if d, ok := returnNode(v, running); ok {
			return d, true
		}
	}
	if v.Asked(v1alpha1.ActionRevertMigration) {
		return revert(v, running), true
	}
	return steps.Freeze(running), true
}

// returnNode lifts Casement's cordon from a node that nothing has been done to.
func returnNode(v *hostview.View, why reason.Finding) (steps.Directive, bool) {
	idle := v.Status.Task == nil && v.Status.HostID != "" && Pending(v)
	if idle && nodes.CordonedByUs(v.Node) || moveIsOnlyQueued(v) {
		return steps.GiveBack(v), true
	}
	return steps.GiveBackFrozen(v, why)
}

// moveIsOnlyQueued reports whether the node is drained, but no worker has yet claimed the first try at its move.
func moveIsOnlyQueued(v *hostview.View) bool {
	task, op := v.Status.Task, v.Status.Operation
	return v.At(v1alpha1.StepActivate) && task.Kind.Disruptive() && Pending(v) && v.Status.Retry == nil &&
		op != nil && op.ClaimedAt == nil && !op.CreatedAt.After(task.StepStartedAt.Time)
}

func revert(v *hostview.View, running reason.Finding) steps.Directive {
	handled := func(s *v1alpha1.HostStatus) {
		s.MarkHandled(v.Host, v1alpha1.ActionRevertMigration)
		s.MarkHandled(v.Host, v1alpha1.ActionStartMigration)
	}
	switch s := v.Status; {
	case s.HostID == "" || s.Facts == nil:
		d := steps.Freeze(running)
		d.Record = handled
		return d
	case v.Succeeded == v1alpha1.VerbRevert:
		return steps.Directive{Forget: true, FinalNode: unmarked(v.Node), Result: steps.Result{Finding: running, Record: handled}}
	case s.Facts.Migration == "":
		return steps.Freeze(reason.InvalidAction.Findingf("the host has none of WMCO's files, so it cannot go back to them"))
	}
	if obstacle := revertObstacle(v); obstacle != "" {
		return steps.Freeze(reason.InvalidAction.Findingf(
			"going back to WMCO ends every pod of node %s, so it waits until you have drained it: %s", v.Status.NodeName, obstacle))
	}
	op := steps.Operation{Verb: v1alpha1.VerbRevert, NeedsDrain: revertEndsPods(v)}
	return steps.Directive{Result: steps.Result{Operations: []steps.Operation{op}, Cancel: !v.Running(v1alpha1.VerbRevert)}}
}

// revertEndsPods is true with a task too, since the move may have begun after the facts were taken.
func revertEndsPods(v *hostview.View) bool { return !Pending(v) || v.Status.Task != nil }

// revertObstacle says why the node cannot be taken for drained. It is empty if going back would end no pod.
func revertObstacle(v *hostview.View) string {
	switch {
	case v.Running(v1alpha1.VerbRevert) && v.Status.Operation.ClaimedAt != nil:
		return "" // A revert that has begun is better finished.
	case v.Drained() || !revertEndsPods(v):
		return ""
	case !v.Node.Spec.Unschedulable:
		return "it is not cordoned"
	case !v.PodsKnown:
		return "its pods have not been listed yet"
	}
	return "it still runs " + slices.Min(v.Pods)
}

// unmarked returns the Node without Casement's own labels. A cordon stays, for WMCO to lift.
func unmarked(n *corev1.Node) *corev1.Node {
	if n == nil {
		return nil
	}
	n = n.DeepCopy()
	maps.DeleteFunc(n.Labels, func(key, _ string) bool {
		return strings.HasPrefix(key, "node-restriction.kubernetes.io/casement-") || key == v1alpha1.NodeLabelExporter
	})
	delete(n.Annotations, v1alpha1.NodeAnnotationCordoned)
	delete(n.Annotations, v1alpha1.NodeAnnotationSettings)
	return n
}
