package steps

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/text"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/nodes"
)

// evictAndDetach is done when the pods have gone and their volumes have followed.
func evictAndDetach(v *hostview.View) Result {
	evicted := v.Status.Task.DetachDeadline != nil && v.Node.Spec.Unschedulable && len(v.Pods) == 0
	if !evicted {
		if r := evict(v); r.Outcome != Done {
			return r
		}
	}
	if r, waits := awaitDetach(v); waits {
		return r
	}
	return done()
}

// awaitDetach holds a drained node for up to drain.timeout. A volume that is attached when its kubelet stops is not unmounted,
// so its pod cannot start elsewhere. A kubelet that is unreachable already unmounts nothing, and is not waited for.
func awaitDetach(v *hostview.View) (r Result, waits bool) {
	deadline := v.Status.Task.DetachDeadline
	if deadline == nil {
		deadline = v.DeadlineIn(v.Spec.DrainTimeout())
	}
	if len(v.Volumes) == 0 || v.Node == nil || v.Reached(deadline.Time) || nodes.ReadyCondition(v.Node).Status == corev1.ConditionUnknown {
		return Result{}, false
	}
	volumes := text.Line(strings.Join(v.Volumes, ", "), maxMessage/2)
	r = Result{Cancel: true, Until: deadline.Time}
	r.Finding = reason.AwaitingVolumeDetach.Findingf("these volumes are still attached to node %s: %s", v.Node.Name, volumes)
	return r.recording(func(s *v1alpha1.HostStatus) { s.Task.DetachDeadline = deadline }), true
}

// forgetDetach gives the volumes of pods that are evicted later a wait of their own.
func forgetDetach(s *v1alpha1.HostStatus) { s.Task.DetachDeadline = nil }
